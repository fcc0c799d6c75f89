import { GAP_CAUSES, RECONCILE_CAUSES } from '../change-map/gap-cause.ts';
import type { RiverState, RiverStatus, TargetStatus } from '../replies/status.ts';
import type { Family, Sample } from './family.ts';

const STATES: RiverState[] = ['paused', 'blocked', 'starting', 'loading', 'reconciling', 'live'];
/** Reported from zero, since Prometheus sees no increase in a counter's first sample. */
const byCause = (causes: readonly string[], counts: Record<string, number>) =>
  [...new Set([...causes, ...Object.keys(counts)])].map((cause): Sample => [counts[cause] ?? 0, { cause }]);

function perIndex(read: (target: TargetStatus) => number | null) {
  return ({ targets }: RiverStatus) =>
    targets.flatMap((target): Sample[] => {
      const value = read(target);
      return value === null ? [] : [[value, { index: target.index }]];
    });
}

/** Known even of a river whose document this sidecar cannot run. */
export const STATE_FAMILY: Family<RiverStatus> = [
  'grid_river_state',
  '1 for the state that the river is in, 0 for the others.',
  (status) => STATES.map((state) => [Number(state === status.state), { state }]),
];

/** Read from the state store, and so the same on every sidecar of a group. */
export const RIVER_FAMILIES: Family<RiverStatus>[] = [
  [
    'grid_river_lag_seconds',
    'Age of the oldest live change that the index has not confirmed.',
    perIndex(({ lagMs }) => lagMs / 1000),
  ],
  ['grid_river_pending_changes', 'Ids that the index has not confirmed.', perIndex(({ pending }) => pending)],
  ['grid_river_failed_entries', 'Entries that cannot be indexed.', perIndex(({ failures }) => failures)],
  [
    'grid_river_held_deletes',
    'Deletes that the brake holds back.',
    perIndex(({ heldDeletes }) => heldDeletes),
  ],
  [
    'grid_river_last_reconcile_timestamp_seconds',
    'When the index was last compared with the grid.',
    perIndex(({ reconciledAt }) => reconciledAt && reconciledAt / 1000),
  ],
  [
    'grid_river_vacant_leases',
    'Leases that no sidecar holds.',
    ({ listener, targets }) => [
      [Number(listener === null), { role: 'listener' }],
      [targets.flatMap(({ writers }) => writers).filter((node) => node === null).length, { role: 'writer' }],
    ],
  ],
  [
    'grid_river_rebuild_state',
    '1 for the state of a running reindex or rollback, 0 for the others.',
    ({ rebuild }) => (rebuild ? STATES.map((state) => [Number(state === rebuild.state), { state }]) : []),
  ],
  ['grid_river_warnings', "Warnings in the river's status.", ({ warnings }) => [[warnings.length]]],
  [
    'grid_river_events_total',
    'Changes heard from the grid or pushed.',
    ({ counters }) => [[counters.events]],
  ],
  [
    'grid_river_coalesced_events_total',
    'Changes merged into one that was waiting for the same id.',
    ({ counters }) => [[counters.coalesced]],
  ],
  [
    'grid_river_writes_total',
    'Writes that the index confirmed.',
    ({ counters }) => [
      [counters.indexed, { op: 'index' }],
      [counters.deleted, { op: 'delete' }],
    ],
  ],
  [
    'grid_river_skipped_entries_total',
    'Reads of keys whose type makes no document.',
    ({ counters }) => [[counters.skipped]],
  ],
  [
    'grid_river_embedded_texts_total',
    'Texts that a model embedded for a writer.',
    ({ counters }) => [[counters.embedded]],
  ],
  [
    'grid_river_reused_texts_total',
    'Texts whose vector a writer had without asking the model.',
    ({ counters }) => [[counters.reused]],
  ],
  [
    'grid_river_gaps_total',
    'Reconciles that ran because the feed might have missed something.',
    ({ gaps }) => byCause(GAP_CAUSES, gaps),
  ],
  [
    'grid_river_reconciles_total',
    'Reconciles that ended, by why they ran.',
    ({ reconciles }) => byCause(RECONCILE_CAUSES, reconciles),
  ],
  [
    'grid_river_scheduled_checks_total',
    'Reconciles that ran by the schedule.',
    ({ counters }) => [[counters.scheduledChecks]],
  ],
];
