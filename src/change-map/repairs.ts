import type { ChangeMap } from './change-map.ts';
import type { ReconcileCause } from './gap-cause.ts';
import type { LeaderToken } from './leader-token.ts';
import type { MapState } from './map-state.ts';
import { markInTurn, type Partitions } from './partitions.ts';

/** What a reconcile leaves in a target's maps. */
export interface Repair {
  cause: ReconcileCause;
  heldDeletes: number;
  routedCopies: number;
  sourceIsEmpty: boolean;
  /** For each map, the barrier up to which it counted the withheld deletes. */
  countedUpTo: number[];
}

/** The reconciler's side of a target's maps, for one term. Its calls reject with Fenced once there is a later leader. */
export class Repairs {
  private readonly first: ChangeMap;
  private readonly partitions: Partitions;
  private readonly token: LeaderToken;

  constructor(partitions: Partitions, token: LeaderToken) {
    this.partitions = partitions;
    this.token = token;
    this.first = partitions.maps[0] as ChangeMap;
  }

  /** Before something that the token cannot fence. */
  async checkToken(): Promise<void> {
    await this.token.run(this.first, 'lead');
  }

  async readCheckpoint(): Promise<string | undefined> {
    return (await this.token.run<[string | null]>(this.first, 'checkpoint', ['']))[0] ?? undefined;
  }

  async saveCheckpoint(json: string): Promise<void> {
    await this.token.run(this.first, 'checkpoint', [json]);
  }

  async noteGapRecorded(gap: number): Promise<void> {
    await this.token.run(this.first, 'gapRecorded', [gap]);
  }

  /** Marks orphans that were counted after the maps were in these states. False if the grid was emptied since. */
  async allowDeletes(ids: string[], states: MapState[], signal: AbortSignal): Promise<boolean> {
    const { partitions, token } = this;
    const results = partitions.split(ids, String).map(([map, group]) => {
      const markArgs = { emptiedAt: states[partitions.maps.indexOf(map)]?.emptiedAt, leader: token };
      return markInTurn(map, 'allowed', group, signal, markArgs);
    });
    return (await Promise.all(results)).every(Boolean);
  }

  /**
   * Closes the gaps of the states that the reconcile began with, and drops its checkpoint. What concerns the whole
   * target is kept in its first map, which goes first so that no `_flush` misses it.
   */
  async closeGaps(atStart: MapState[], repair: Repair): Promise<void> {
    for (const [at, map] of this.partitions.maps.entries()) {
      const { gap, unlistedFailures, unrecheckedAt, followUpAt, now, epoch, emptiedAt } = atStart[
        at
      ] as MapState;
      const { heldDeletes, routedCopies } = at === 0 ? repair : { heldDeletes: 0, routedCopies: 0 };
      // The map of a first load is new, not lost, so it needs no follow-up.
      const isRechecked = now >= followUpAt || (repair.cause === 'load' && unrecheckedAt === epoch);
      await this.token.run(map, 'repaired', [
        gap,
        heldDeletes,
        unlistedFailures,
        isRechecked ? unrecheckedAt : 0,
        repair.countedUpTo[at] as number,
        routedCopies,
        repair.cause,
        Number(repair.sourceIsEmpty),
        Number(repair.heldDeletes > 0),
        emptiedAt,
      ]);
    }
  }
}
