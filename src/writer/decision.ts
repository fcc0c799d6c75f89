import type { ChangeMap } from '../change-map/change-map.ts';
import type { Claim } from '../change-map/claims.ts';
import type { Outcome, Render } from '../document/entry.ts';
import type { ReadBudget } from '../support/read-budget.ts';

export type Decision =
  /** `isRequested`: the application pushed this very change, so a delete bypasses the delete guard. */
  | (Outcome & { isRequested?: true })
  /** The id needs nothing. */
  | { id: string; action: 'leave' }
  /** It is too early to tell. */
  | { id: string; action: 'postpone' };

/** What a writer needs of a river's source. */
export interface WriterSource {
  /** Decides what to do about each id of a claim on this map, in chunks that it reserves in `budget`. */
  decide(claim: Claim, map: ChangeMap, render: Render, budget: ReadBudget): AsyncIterable<Decision[]>;
}
