import type { Partitions } from '../change-map/partitions.ts';
import { recordedNames } from '../document/lookup/relations.ts';
import type { Barriers } from '../grid-listener/barriers.ts';
import type { SourceFidelity } from '../search-index/index-facts.ts';
import { chunks } from '../support/batches.ts';
import { Comparison, judgeIds, routedIds, type Sides } from './compare.ts';
import {
  addReport,
  countDifference,
  type Difference,
  emptyReport,
  type VerifyReport,
} from './verify-report.ts';

const IDS_PER_CHECK = 1000;

export interface VerifyParts extends Sides {
  partitions: Partitions;
  fidelity: SourceFidelity;
  hasSeveralShards: boolean;
  barriers: Barriers;
}

/** Both sides of some ids as they are now. `checked` counts the entries that should have a document. */
async function look(parts: VerifyParts, ids: string[]) {
  const suspects = new Map<string, { kind: Difference; version: number | undefined; related: string[] }>();
  let checked = 0;
  for await (const { outcome, stored, verdict } of judgeIds(parts, ids, parts.fidelity)) {
    if (outcome.action !== 'delete') checked++;
    if (verdict === 'right' || verdict === 'present') continue;
    suspects.set(outcome.id, {
      kind: verdict === 'unwanted' ? 'orphaned' : verdict,
      version: stored?.version,
      related: recordedNames(outcome),
    });
  }
  return { checked, suspects };
}

/**
 * A change on its way is no difference. So a difference counts only if a second look finds it again, and neither the id
 * nor a related key had a request from before that look until a barrier after it.
 * Versions alone cannot tell: an entry may go and come
 * back around each look, and a missing document has none.
 */
export async function verifyIds(parts: VerifyParts, ids: string[]): Promise<VerifyReport> {
  const report = emptyReport();
  const first = await look(
    parts,
    [...new Set(ids)].filter((id) => parts.grid.covers(id)),
  );
  report.checked = first.checked;
  if (first.suspects.size === 0) return report;
  const suspects = [...first.suspects.keys()];
  const lookUp = await parts.partitions.watch(suspects);
  const related = new Set([...first.suspects.values()].flatMap((suspect) => suspect.related));
  const lookUpRelated = await parts.partitions.watchRelated([...related]);
  const second = await look(parts, suspects);
  if (second.suspects.size === 0) return report;
  await parts.barriers.passInTime('changes', 'a difference cannot be told from a change on its way');
  const changingRelated = new Set(
    (await lookUpRelated()).filter(({ changing }) => changing).map(({ id }) => id),
  );
  for (const { id, failure, changing } of await lookUp()) {
    const [before, after] = [first.suspects.get(id), second.suspects.get(id)];
    if (!after) continue;
    if (failure) countDifference(report, 'failed', id);
    else if (changing || after.kind !== before?.kind || after.version !== before.version) report.pending++;
    else if (before.related.some((name) => changingRelated.has(name))) report.pending++;
    else countDifference(report, after.kind, id);
  }
  return report;
}

/** A copy that was written with a routing stands for no entry, and a look-up by id does not find it. */
export async function verifyRouting(parts: VerifyParts): Promise<VerifyReport> {
  const report = emptyReport();
  if (parts.hasSeveralShards)
    for await (const ids of routedIds(parts)) for (const id of ids) countDifference(report, 'orphaned', id);
  return report;
}

export async function verifyAll(parts: VerifyParts, signal: AbortSignal): Promise<VerifyReport> {
  await parts.documents.refresh();
  return Comparison.run(parts, parts.fidelity, async (comparison) => {
    const report = await verifyRouting(parts);
    const examine = async (ids: string[]) => {
      signal.throwIfAborted();
      for (const chunk of chunks(ids, IDS_PER_CHECK)) addReport(report, await verifyIds(parts, chunk));
    };
    for await (const { right, present, ...differing } of comparison.walkIndex()) {
      report.checked += right.length + present.length;
      await examine(Object.values(differing).flat());
    }
    for await (const { lacking } of comparison.scanGrid()) await examine(lacking);
    return report;
  });
}
