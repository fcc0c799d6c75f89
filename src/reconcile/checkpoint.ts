import type { ReconcileCause } from '../change-map/gap-cause.ts';
import { hasOpenGap, isSameIn, type MapState } from '../change-map/map-state.ts';
import type { Repairs } from '../change-map/repairs.ts';
import type { ScanCursor } from '../grid-listener/grid.ts';
import type { WalkState } from './index-walk.ts';
import type { OrphanCount } from './orphan-count.ts';

const FORMAT = 1;
/** A longer list of orphans is not stored, and the next holder finds them again by a walk. */
const STORED_ORPHANS = 1000;

/** How far a pass has come, with its tallies. A step that is absent has not begun. */
export interface PassState {
  compare?: { walk: WalkState; compared: number; orphans: OrphanCount };
  scan?: { cursor: ScanCursor; keys: number; done: boolean };
  /** For each map, the barrier up to which the pass counts withheld deletes. */
  countedUpTo?: number[];
  recount?: { walk: WalkState; orphans: OrphanCount };
  /** `left`: how many more of the counted orphans may be deleted. */
  removal?: { walk: WalkState; left: number };
  /** The grid may have been emptied since `compare` counted its orphans. */
  orphansAreOutdated?: boolean;
}

interface Stored {
  format: typeof FORMAT;
  revision: number;
  cause: ReconcileCause;
  /** The maps as they were when the pass began. It closes the gaps of these, and no later ones. */
  atStart: MapState[];
  /** The latest emptying that the tallies take into account, for each map. */
  emptiedAt: number[];
  /** The token of the leader that stored it. */
  leader: number;
  state: PassState;
}

/** Any of these changes when the pass's work is void, or when another pass has ended. */
const IDENTITY = ['epoch', 'indexUuid', 'voidingGap', 'reconciledAt'] as const;

const replacer = (key: string, value: unknown) =>
  key === 'ids' && Array.isArray(value) && value.length > STORED_ORPHANS ? undefined : value;
/** JSON has no Infinity, and a checkpoint no null. */
const reviver = (_key: string, value: unknown) => value ?? Infinity;

/** One pass's place in the state store, so that the next leader goes on where this one stops. */
export class Checkpoint {
  private readonly repairs: Repairs;
  private readonly stored: Stored;
  readonly isResumed: boolean;

  private constructor(repairs: Repairs, stored: Stored, isResumed: boolean) {
    this.repairs = repairs;
    this.stored = stored;
    this.isResumed = isResumed;
  }

  /**
   * Takes up the pass stored as `json` if it is still of use, and otherwise begins one for `cause`. `states` are the maps now.
   * `mayResumeOwn`: whether one that failed in this same term may be taken up.
   */
  static open(
    repairs: Repairs,
    json: string | undefined,
    now: { states: MapState[]; revision: number; cause: ReconcileCause; mayResumeOwn: boolean },
  ): Checkpoint {
    const { states, revision, cause, mayResumeOwn } = now;
    const current = { emptiedAt: states.map(({ emptiedAt }) => emptiedAt), leader: states[0]?.leader ?? 0 };
    const stored: Stored | undefined = json && JSON.parse(json, reviver);
    const isOfUse =
      stored?.format === FORMAT &&
      stored.revision === revision &&
      isSameIn(IDENTITY, stored.atStart, states) &&
      (mayResumeOwn || stored.leader !== current.leader) &&
      // A pass that would close no gap gives way to one that does.
      (stored.atStart.some(hasOpenGap) || !states.some(hasOpenGap));
    if (!isOfUse)
      return new Checkpoint(
        repairs,
        { format: FORMAT, revision, cause, atStart: states, ...current, state: {} },
        false,
      );
    // A time without a feed counts as an emptying. The places stay good, but no orphan goes by an earlier count.
    const { compare, scan } = stored.state;
    const wasEmptied = stored.emptiedAt.join() !== current.emptiedAt.join();
    const state = wasEmptied ? { compare, scan, orphansAreOutdated: true } : stored.state;
    return new Checkpoint(repairs, { ...stored, ...current, state }, true);
  }

  get cause(): ReconcileCause {
    return this.stored.cause;
  }

  get atStart(): MapState[] {
    return this.stored.atStart;
  }

  get state(): PassState {
    return this.stored.state;
  }

  /** Only once the marks for all that `state` calls done are stored. */
  readonly save = (): Promise<void> => this.repairs.saveCheckpoint(JSON.stringify(this.stored, replacer));
}
