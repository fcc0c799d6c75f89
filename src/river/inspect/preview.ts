import type { Outcome, Reading } from '../../document/entry.ts';
import { makeAtMost } from '../../document/results.ts';
import type { Grid } from '../../grid-listener/grid.ts';
import { chunks } from '../../support/batches.ts';
import { timings } from '../../support/timings.ts';
import { define, targetNamed } from '../definition/definition.ts';
import { renderFor } from '../definition/render-for.ts';
import { restoreSecrets } from '../definition/secrets.ts';
import { checkSteps } from '../registry/preparation.ts';
import type { ReadingServices } from '../sync/services.ts';
import { openSource } from '../sync/source/open-source.ts';
import { requireGrid } from '../sync/source/source.ts';
import { DocumentDisplay, showEntry } from './display.ts';
import { PreviewTarget } from './preview-target.ts';

/** A preview stops looking for more matches after this many keys. */
const MAX_SCANNED_KEYS = 10_000;
const TEXTS_PER_STEP = 3;
const IDS_AT_ONCE = 50;

type ShownOutcome = ReturnType<DocumentDisplay['outcome']>;
export type PreviewEntry = ShownOutcome & {
  id: string;
  entry: unknown;
  outputs: (ShownOutcome & { index: string | undefined })[];
};

export interface PreviewOptions {
  /** How many entries to show, and how many to look for failures in. */
  size: number;
  sample: number;
  /** The river that the document is meant for, and the document that it has now, if any. */
  name?: string;
  stored?: unknown;
  signal?: AbortSignal;
}

async function* distinctIds(grid: Grid, seen: Set<string>, atOnce: number): AsyncGenerator<string[]> {
  for await (const page of grid.scan()) {
    const fresh = page.filter((id) => !seen.has(id));
    // An empty one lets the caller look at the time.
    yield* fresh.length > 0 ? chunks(fresh, atOnce) : [[]];
  }
}

/** A document that an edit is to mend may no longer pass. */
function definitionBefore(name: string, stored: unknown) {
  try {
    return stored === undefined ? undefined : define(name, stored);
  } catch {
    return undefined;
  }
}

/** Keeps the first entries of each kind. */
class Selection {
  failed = 0;
  readonly lists = {
    failing: [] as PreviewEntry[],
    kept: [] as PreviewEntry[],
    leftOut: [] as PreviewEntry[],
  };
  private readonly display = new DocumentDisplay();
  private readonly targets: PreviewTarget[];
  private readonly size: number;

  constructor(targets: PreviewTarget[], size: number) {
    this.targets = targets;
    this.size = size;
  }

  get isFull(): boolean {
    return this.lists.failing.length + this.lists.kept.length >= this.size;
  }

  /** Failures first, and one document that works beside them. */
  get entries(): PreviewEntry[] {
    const { failing, kept, leftOut } = this.lists;
    const room = Math.max(1, this.size - Math.min(1, kept.length));
    return [...failing.slice(0, room), ...kept, ...leftOut].slice(0, this.size);
  }

  /** `outcomes` has one for each target. */
  add(reading: Reading, outcomes: Outcome[]): void {
    const fails = outcomes.some(({ action }) => action === 'fail');
    const list =
      this.lists[fails ? 'failing' : outcomes.some(({ action }) => action === 'index') ? 'kept' : 'leftOut'];
    if (fails) this.failed++;
    if (list.length === this.size) return;
    const [main, ...others] = this.targets.map(({ definition: { index } }, at) =>
      this.display.outcome(outcomes[at] as Outcome, index.ids),
    );
    const outputs = others.map((shown, at) => ({
      index: this.targets[at + 1]?.definition.index.index,
      ...shown,
    }));
    list.push({ id: reading.id, entry: showEntry(reading), ...(main as ShownOutcome), outputs });
  }
}

/** What a river document would make of real entries. It writes nothing. */
export async function preview(
  services: ReadingServices,
  document: unknown,
  { size, sample, name = 'preview', stored, signal }: PreviewOptions,
) {
  const definition = define(name, stored === undefined ? document : restoreSecrets(document, stored));
  const source = openSource(definition, services.gridContext);
  const grid = requireGrid(source, '_preview');
  await checkSteps(definition, services);
  const results = {
    forEmbed: () => makeAtMost(TEXTS_PER_STEP),
    forModule: () => makeAtMost(Infinity),
    embed: services.models.embed,
  };
  const targets = definition.targets.map(
    (target) => new PreviewTarget(target, renderFor(source, target, services.userCode, results)),
  );
  // A cached module is one that costs, so it gets no wider sample than is shown.
  const isCostly = definition.targets.some(({ pipeline }) => pipeline.some(({ cache }) => cache));
  const before = definitionBefore(name, stored);
  await Promise.all(
    targets.map((target) =>
      target.findMapping(services, before && targetNamed(before, target.definition.index.index)),
    ),
  );
  const [began, seen, selection] = [performance.now(), new Set<string>(), new Selection(targets, size)];
  try {
    for await (const ids of distinctIds(grid, seen, isCostly ? size : IDS_AT_ONCE)) {
      signal?.throwIfAborted();
      for (const id of ids) seen.add(id);
      for await (const readings of ids.length > 0 ? grid.read(ids) : []) {
        const outcomes = targets.map((target) => target.outcomesOf(readings));
        for (const reading of readings)
          selection.add(reading, await Promise.all(outcomes.map(async (each) => (await each.next()).value)));
      }
      if (seen.size >= (selection.isFull ? (isCostly ? size : sample) : MAX_SCANNED_KEYS)) break;
      if (performance.now() - began > timings.previewScanTimeoutMs) break;
    }
  } finally {
    await source.close();
  }
  const warnings = targets.flatMap((target, at) =>
    target.warnings(at === 0 ? 'the index' : JSON.stringify(target.definition.index.index)),
  );
  const { failed, entries } = selection;
  return { read: seen.size, failed, entries, warnings: [...definition.warnings, ...warnings] };
}
