import { judge } from '../../reconcile/verdict.ts';
import type { Generation } from '../sync/generation.ts';
import type { Source } from '../sync/source/source.ts';
import type { Target } from '../sync/target.ts';
import { DocumentDisplay, showEntry } from './display.ts';

/** No release of the river is older. */
const EARLIEST_WRITE_MS = Date.UTC(2020, 0);
/** How far the state store's clock may be ahead of this one. */
const CLOCK_SKEW_MS = 3_600_000;

/** The river's versions are times in microseconds. Others count from 1, or are times in another unit. */
function writeTimeOf(version = 0): number | null {
  const ms = Math.floor(version / 1000);
  return ms >= EARLIEST_WRITE_MS && ms <= Date.now() + CLOCK_SKEW_MS ? ms : null;
}

async function explainTarget(source: Source, target: Target, id: string) {
  const { reading, whyNone } = await source.readOne(id, target.partitions);
  const [outcome] = reading ? await target.render([reading]) : [];
  const stored = (await target.index.documents.get([id])).get(id);
  const [known] = await target.partitions.lookUp([id]);
  const facts = await target.index.describe();
  const fidelity = facts && (await target.index.auxiliaries.fidelityOf(facts));
  const verdict = outcome && fidelity ? (await judge([outcome], () => stored, fidelity))[0]?.verdict : null;
  return {
    index: target.name,
    entry: showEntry(reading),
    entryExists: reading ? reading.state !== 'absent' || reading.skipped === true : null,
    ...(outcome
      ? new DocumentDisplay().outcome(outcome, target.index.spec.ids)
      : { action: 'none', document: null, reason: whyNone, documentId: null, routing: null, related: [] }),
    ...(outcome?.lacksResult && outcome.action === 'fail' && { action: 'none' }),
    indexed: new DocumentDisplay().source(stored?.source),
    indexedRoutings: stored?.routings ?? [],
    version: stored?.version ?? null,
    writtenAt: writeTimeOf(stored?.version),
    verdict: verdict === 'present' ? 'right' : verdict,
    pending: known?.request ?? null,
    failure: known?.failure ?? null,
  };
}

/** One id's whole way: the entry, the document that it makes, what the index holds, and what is pending or failed. */
export async function explain({ source, targets }: Pick<Generation, 'source' | 'targets'>, text: string) {
  const id = source.resolve(text).key ?? text;
  const [main, ...outputs] = await Promise.all(targets.map((target) => explainTarget(source, target, id)));
  return { id, ...main, outputs };
}
