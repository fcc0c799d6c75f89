import type { Counters } from '../../counters/counters.ts';
import type { History } from '../../history/history.ts';
import type { StoredResults } from '../../writer/stored-results.ts';
import type { Definition } from '../definition/definition.ts';

/** What a running generation needs to know of its river, which the registry may change at any time. */
export interface ParentRiver {
  readonly name: string;
  readonly counters: Counters;
  readonly results: StoredResults;
  readonly history: Pick<History, 'record'>;
  /** As last read. `current` is the generation that users search. */
  readonly record: {
    updated: number;
    paused: boolean;
    current: { id: string };
    rebuild?: { swapping: boolean };
  };
  readonly current: { definition: Definition };
  /** Catches up with the registry, or carries on as it is while that cannot be reached. */
  refreshIfPossible(): Promise<void>;
  /** Catches up with the registry. Rejects if that cannot be reached, or the river is gone. */
  refresh(): Promise<void>;
  /** The maps are ahead of the record as it was at `updated`. */
  advanceRevision(updated: number): Promise<void>;
}
