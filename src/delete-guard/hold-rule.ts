const FEWEST_HELD = 100;

export interface Tally {
  orphans: number;
  documents: number;
  keys: number;
}

export interface HoldRule {
  maxDeleteShare: number;
  /** The river names other entries than when the index was last in step. */
  sourceIsNew: boolean;
  /** Deletes are held already. */
  isHolding: boolean;
  /** How many of them the user has released. */
  releasedDeletes: number;
}

export const exceedsShare = (orphans: number, documents: number, maxDeleteShare: number) =>
  orphans >= FEWEST_HELD && orphans > maxDeleteShare * documents;

/** Whether so many documents have lost their entries that an accident is likelier than an intention. */
export function shouldHold({ orphans, documents, keys }: Tally, rule: HoldRule): boolean {
  const { maxDeleteShare, sourceIsNew, isHolding, releasedDeletes } = rule;
  // Where no feed tells of an emptying, one that follows a release shows as orphans beyond it.
  if (releasedDeletes > 0)
    return exceedsShare(orphans - releasedDeletes, documents - releasedDeletes, maxDeleteShare);
  if (sourceIsNew && (keys === 0 || isHolding)) return orphans > 0;
  // A hold is not weighed against the index again, or new entries would dilute it.
  return exceedsShare(orphans, documents, isHolding ? 0 : maxDeleteShare);
}
