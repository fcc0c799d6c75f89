import type { NumberCast } from '../document/numeric-text.ts';
import { fieldsOf } from '../redis/dial.ts';
import type { GapCause, ReconcileCause } from './gap-cause.ts';

/** Every change from before `seq` was drawn is marked, or covered by a stored gap. */
export interface Watermark {
  seq: number;
  /** A digest of the primaries that its leader knew, of the grid and of the state store. */
  topology: string;
}

/** Times and sequence numbers are microseconds by the state store's clock. */
export interface MapState {
  now: number;
  /** Changes when the map was lost and made anew. */
  epoch: number;
  pending: number;
  /** Those of them that are in the scan lane or a direct batch. */
  found: number;
  inFlight: boolean;
  /** The least `since` of all unconfirmed ids, and of those outside the scan lane. Infinity if there are none. */
  oldest: number;
  oldestLive: number;
  /** The same for the ids whose deletes the brake withheld. They wait for a reconcile, not for the writer. */
  oldestWithheld: number;
  /** When the memory budget last refused an id, a document or a failure, or 0. */
  budgetExhaustedAt: number;
  /** The map's memory budget at that time. */
  budgetBytes: number;
  /** Those of the pending ids that wait in the listener's memory. */
  queuedCount: number;
  /** The latest time at which an id may have been changing without a record in the map or in the log of `watch`. */
  unloggedAt: number;
  listedFailures: number;
  unlistedFailures: number;
  /** Whether ids that keep failing have lately stayed pending, because the failure list is full. */
  hasUnlistable: boolean;
  gap: number;
  gapCause: GapCause | undefined;
  /** In a target's first map, the last gap that is in the river's history. */
  recordedGap: number;
  /** The last gap that a `_flush` under way must start over for. */
  disruptiveGap: number;
  /** The last gap after which a reconcile must start from the beginning. */
  voidingGap: number;
  /** The last gap that was raised because a shard of the index lost its history. */
  historyLossGap: number;
  repaired: number;
  /** When the grid was last emptied, or may have been. */
  emptiedAt: number;
  /** The delete guard protects documents: that emptying has not been counted yet, or deletes are held. */
  isProtecting: boolean;
  heldDeletes: number;
  /** An edit of the river caused the hold, and no reconcile has ended since a later edit, which may have reverted it. */
  isHoldOutdated: boolean;
  /** How many of the held deletes the user has released for the next reconcile. */
  releasedDeletes: number;
  /** Documents that someone wrote with a routing, and that the river's writes therefore miss. */
  routedCopies: number;
  /** The type of each field that was sent numbers which that type cannot hold. */
  truncatedFields: Record<string, string>;
  /** The cast of each field whose numbers are indexed as text. */
  numericTexts: Map<string, NumberCast>;
  reconciledAt: number;
  reconcileCause: ReconcileCause | undefined;
  /** The last reconcile found no entry, and no change was marked since. */
  sourceIsEmpty: boolean;
  /** When requests last went unanswered whose ids are not in the recheck list, or 0. */
  unrecheckedAt: number;
  /** When a reconcile must stand in for their recheck, or Infinity. */
  followUpAt: number;
  indexUuid: string | undefined;
  /** The highest token of a leading listener. */
  leader: number;
  watermark: Watermark;
}

/** The reply of inspect.lua. */
export interface Inspection extends Pick<MapState, 'pending' | 'found' | 'inFlight' | 'listedFailures'> {
  now: string;
  meta: string[];
  oldest?: string;
  oldestLive?: string;
  oldestWithheld?: string;
}

export function mapStateOf(reply: Inspection): MapState {
  const meta = fieldsOf(reply.meta) as Map<string, string>;
  const number = (name: string) => Number(meta.get(name) ?? 0);
  // The grid may have been emptied since the user looked, and the release was not for that.
  const isReleased = number('released') > Math.max(number('repaired'), number('emptiedAt'));
  return {
    now: Number(reply.now),
    epoch: number('epoch'),
    pending: reply.pending,
    found: reply.found,
    inFlight: reply.inFlight,
    oldest: Number(reply.oldest ?? Infinity),
    oldestLive: Number(reply.oldestLive ?? Infinity),
    oldestWithheld: Number(reply.oldestWithheld ?? Infinity),
    budgetExhaustedAt: number('budgetExhaustedAt'),
    budgetBytes: number('budgetBytes'),
    queuedCount: number('queuedCount'),
    unloggedAt: number('unloggedAt'),
    listedFailures: reply.listedFailures,
    unlistedFailures: number('unlisted'),
    hasUnlistable: reply.pending > 0 && number('unlistableUntil') > Number(reply.now),
    gap: number('gap'),
    gapCause: meta.get('gapCause') as GapCause | undefined,
    recordedGap: number('recordedGap'),
    disruptiveGap: number('disruptiveGap'),
    voidingGap: number('voidingGap'),
    historyLossGap: number('historyLossGap'),
    repaired: number('repaired'),
    emptiedAt: number('emptiedAt'),
    isProtecting: number('protectedVersion') >= 0,
    heldDeletes: number('held'),
    isHoldOutdated:
      number('held') > 0 && number('heldByEdit') === 1 && number('countedRevision') !== number('revision'),
    releasedDeletes: isReleased ? number('releasedDeletes') : 0,
    routedCopies: number('routedCopies'),
    truncatedFields: JSON.parse(meta.get('truncatedFields') ?? '{}'),
    numericTexts: new Map(
      Object.entries<string>(JSON.parse(meta.get('numericTexts') ?? '{}')).map(([path, cast]) => [
        path,
        JSON.parse(cast),
      ]),
    ),
    reconciledAt: number('reconciledAt'),
    reconcileCause: meta.get('reconcileCause') as ReconcileCause | undefined,
    sourceIsEmpty: number('sourceIsEmpty') === 1,
    unrecheckedAt: number('unrecheckedAt'),
    followUpAt: (number('unrecheckedAt') || Infinity) + number('recheckMs') * 1000,
    indexUuid: meta.get('indexUuid'),
    leader: number('leader'),
    watermark: { seq: number('watermark'), topology: meta.get('watermarkTopology') ?? '' },
  };
}

/** Compares two looks at the same maps. */
export const isSameIn = (fields: readonly (keyof MapState)[], before: MapState[], after: MapState[]) =>
  fields.every((field) => after.every((state, at) => state[field] === before[at]?.[field]));

export const hasOpenGap = ({ gap, repaired }: MapState) => gap > repaired;

/** Whether the grid has been counted since it was last emptied, and nothing was held. Give a target's first map. */
export const isPastEmptying = ({ heldDeletes, emptiedAt, repaired }: MapState) =>
  heldDeletes === 0 && emptiedAt < repaired;

export const owesReconcile = (states: MapState[]) =>
  states.some((state) => hasOpenGap(state) || state.oldestWithheld < Infinity);

export const failuresIn = (states: MapState[]) =>
  states.reduce((sum, state) => sum + state.listedFailures + state.unlistedFailures, 0);
