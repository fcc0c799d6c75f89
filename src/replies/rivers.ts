import { z } from 'zod';
import { acknowledgement, count, epochMs } from './common.ts';

export const registration = acknowledgement('created', 'updated', 'unchanged').extend({
  warnings: z.array(z.string()),
});
export type Registration = z.output<typeof registration>;

export const plan = z.object({
  name: z.string(),
  change: z
    .enum(['none', 'in_place', 'partly_in_place', 'rebuild'])
    .describe(
      'in_place: _meta takes it. partly_in_place: it does, and some of it waits for a _reindex. rebuild: only _reindex does',
    ),
  reason: z.string().nullable().describe('Why it takes a rebuild'),
  warnings: z.array(z.string()).describe('Those that _meta would give'),
});
export type Plan = z.output<typeof plan>;

/** Not the schema of requests: a stored document may be one that this release would refuse. */
export const storedRiver = z
  .looseObject({ type: z.string() })
  .describe('The river document as it was registered (see River), with *** in place of each secret');

export const flushReply = acknowledgement('flushed').extend({
  failures: count().describe(
    'Entries that cannot be indexed, once for each index. Search may not show their changes',
  ),
});

export const changesReply = z.object({
  accepted: count().describe('The requests in the body'),
  superseded: count().describe('Those of them that were dropped, because their id has a newer request'),
});

export const reconcileReply = acknowledgement('reconciling').extend({
  releasedDeletes: count().describe('The held deletes that allow_deletes released, in all indices'),
});
export type ReconcileReply = z.output<typeof reconcileReply>;

export const retryReply = z.object({ retried: count().describe('Failed entries that will be read again') });
export type RetryReply = z.output<typeof retryReply>;

export const pruneReply = z.object({
  name: z.string(),
  removed: count().describe('Older generations that were deleted'),
});

export const riverEvent = z.object({
  timestamp: epochMs("When it last happened, by the state store's clock"),
  node: z.string().describe('The sidecar that recorded it'),
  kind: z.enum(['takeover', 'gap', 'reconcile', 'hold', 'problem', 'rebuild', 'river']),
  message: z.string(),
  index: z.string().optional().describe('The target, if it concerns one'),
  cause: z.string().optional().describe('For a gap or a reconcile, the word that status counts it under'),
  count: count().optional().describe('How often it happened, if repeats were merged'),
  firstTimestamp: epochMs('When the first of the merged repeats happened').optional(),
});
export type RiverEvent = z.output<typeof riverEvent>;

export const riverHistory = z.object({ events: z.array(riverEvent).describe('Newest first') });
export type RiverHistory = z.output<typeof riverHistory>;

export const embedReply = z.object({ vector: z.array(z.number()), model: z.string() });
