import { z } from 'zod';
import { count, epochMs, problem } from './common.ts';

export const riverState = z
  .enum(['paused', 'blocked', 'starting', 'loading', 'reconciling', 'live'])
  .describe('The first that applies. blocked: there is a problem. starting: no listener has a working feed');
export type RiverState = z.output<typeof riverState>;

export const reconcileProgress = z
  .object({
    compared: count().describe('Documents of the index compared with the grid so far'),
    documents: count().describe('Documents of the index to compare'),
    scanned: count().describe('Keys of the grid looked up in the index so far'),
    firstLoad: z.boolean(),
    routine: z.boolean().describe('It is a scheduled check, and no gap is open'),
    cause: z.string().describe('Why it runs'),
    resumed: z.boolean().describe('It went on from a checkpoint'),
  })
  .describe('How far a running load or reconcile has come');

const work = {
  pending: count().describe('Ids that the index has not confirmed yet'),
  found: count().describe('Those of them that a reconcile or a takeover found, and that have no lag'),
  lagMs: count().describe('How long the oldest pending change has waited'),
  failures: count().describe('Entries that cannot be indexed'),
  heldDeletes: count().describe('Deletes that the brake holds'),
  problem: problem.nullable(),
  progress: reconcileProgress.nullable(),
};

export const targetStatus = z.object({
  index: z.string(),
  writers: z.array(z.string().nullable()).describe("The node id that holds each partition's lease"),
  ...work,
  reconciledAt: epochMs('When its last reconcile ended').nullable(),
  reconcileCause: z.string().nullable().describe('Why its last reconcile ran'),
});
export type TargetStatus = z.output<typeof targetStatus>;

const generation = z.object({
  state: riverState,
  listener: z.string().nullable().describe("The node id that holds the listener's lease"),
  writers: z.array(z.string()).describe('The node id of each partition that has a writer'),
  feed: z.string().nullable().describe('How changes arrive'),
  scanAgeMs: count()
    .nullable()
    .describe('On the scan feed, how long ago the last scan ended. What it read first is older'),
  ...work,
  warnings: z.array(z.string()).describe('Things to look at, which do not stop the river'),
  targets: z.array(targetStatus).describe('The main index, then each output'),
});
export type GenerationStatus = z.output<typeof generation>;

const rebuildKind = z.enum(['reindex', 'rollback']);

export const rebuildStatus = z
  .object({
    kind: rebuildKind,
    revision: z.int().describe('Tells it from any other rebuild, for _swap'),
    expected: count().nullable().describe('How many documents search had when a reindex began'),
    ...generation.shape,
  })
  .describe('A running rebuild');
export type RebuildStatus = z.output<typeof rebuildStatus>;

export const riverStatus = z.object({
  name: z.string(),
  type: z.string().nullable().describe("The river document's type; null if the document cannot be read"),
  ...generation.shape,
  counters: z
    .object({
      events: count().describe('Changes heard or pushed'),
      coalesced: count().describe('Changes that merged with another to the same id'),
      indexed: count(),
      deleted: count(),
      skipped: count().describe('Keys of a type that makes no document'),
      scheduledChecks: count().describe('Reconciles that followed no gap'),
      embedded: count().describe('Texts that a model embedded for a writer'),
      reused: count().describe('Texts whose vector a writer had without asking the model'),
    })
    .describe('Totals since the river was registered'),
  gaps: z.record(z.string(), count()).describe('Reconciles that followed a gap, by its cause'),
  reconciles: z.record(z.string(), count()).describe('Reconciles, by why they ran'),
  rebuild: rebuildStatus.nullable(),
  lastRebuild: z
    .object({
      kind: rebuildKind,
      outcome: z.enum(['swapped', 'cancelled']),
      endedAt: epochMs('When it ended'),
    })
    .nullable(),
  previous: count().describe('Older generations kept for a rollback'),
});
export type RiverStatus = z.output<typeof riverStatus>;

export const riverList = z.object({ rivers: z.array(riverStatus) });
export type RiverList = z.output<typeof riverList>;
