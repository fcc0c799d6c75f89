import { lacksKey, type Outcome } from '../document/entry.ts';

/** An entry that makes no document, with the reason. The delete guard decides whether its document is deleted. */
export type PlannedDelete = Pick<Extract<Outcome, { action: 'delete' }>, 'id' | 'why' | 'results'>;

/**
 * Whether only an event for this id explains the delete. That includes an entry that is dropped after a cached step:
 * a reconcile marks it as stale while its result is missing, and so has not counted it.
 */
export const needsOwnEvent = ({ why, results }: PlannedDelete) =>
  why === 'absent' || (why === 'filtered' && results !== undefined);

/** An outcome that was rendered without a cached result is not final, unless a key is missing. */
export const isPlannedDelete = (outcome: Outcome): outcome is Extract<Outcome, { action: 'delete' }> =>
  outcome.action === 'delete' && (!outcome.lacksResult || lacksKey(outcome));
