import { AdmissionQueue } from './admission-queue.ts';
import { type IdChange, relatedChange } from './change.ts';
import type { ChangeMap, Lane } from './change-map.ts';
import type { GapCause } from './gap-cause.ts';
import type { LeaderToken } from './leader-token.ts';
import type { MapState, Watermark } from './map-state.ts';
import type { Partitions } from './partitions.ts';

/** The change maps of all targets that one listener feeds. The main target comes first. */
export class GenerationMaps {
  readonly all: ChangeMap[];
  private readonly first: ChangeMap;
  private readonly targets: Partitions[];
  /** One for each map, so that a blocked index delays no other. */
  private readonly queues: Map<ChangeMap, AdmissionQueue>;

  constructor(targets: Partitions[]) {
    this.targets = targets;
    this.all = targets.flatMap(({ maps }) => maps);
    this.queues = new Map(this.all.map((map) => [map, new AdmissionQueue(map)]));
    this.first = this.all[0] as ChangeMap;
  }

  /** Brings the maps to their revision, and pauses or resumes them. */
  async open(river: { updated: number; paused: boolean }): Promise<void> {
    await Promise.all(this.all.map((map) => map.scripts.open(river).then(() => map.work.tell())));
  }

  inspect(): Promise<MapState[]> {
    return Promise.all(this.all.map((map) => map.inspect()));
  }

  /**
   * Marks the listener's changes, or queues them until `signal` aborts. `coalesced` is counted in the main target
   * alone, since all get the same changes. `waiting` is of the shortest lane.
   */
  async markLive(changes: IdChange[], signal: AbortSignal) {
    const byTarget = await this.markOrEnqueue('live', changes, signal);
    const results = byTarget.flat();
    return {
      coalesced: (byTarget[0] ?? []).reduce((sum, { coalesced }) => sum + coalesced, 0),
      overflowed: results.some(({ full }) => full),
      outdated: results.some(({ outdated }) => outdated),
      waiting: Math.min(...results.map(({ waiting }) => waiting)),
    };
  }

  /** Marks or queues what a standby remembered. Returns false if some changes were dropped. */
  async markBacklog(changes: IdChange[], signal: AbortSignal): Promise<boolean> {
    return (await this.markOrEnqueue('scan', changes, signal)).flat().every(({ full }) => !full);
  }

  /** The time until `markQueued` should be called again, or Infinity if no id is queued. */
  get queuedRetryDelayMs(): number {
    return Math.min(...this.queues.values().map(({ retryDelayMs }) => retryDelayMs));
  }

  /** Offers each map its oldest queued ids. Returns whether any marks were outdated by an emptying. */
  async markQueued(): Promise<boolean> {
    return (await Promise.all(this.queues.values().map((queue) => queue.markOldest()))).includes(true);
  }

  async recordQueued(token: LeaderToken): Promise<void> {
    await Promise.all(this.queues.values().map((queue) => queue.recordInMap(token)));
  }

  /** Removes all queued ids, and returns them as the listener's changes. */
  takeQueued(): IdChange[] {
    return [...this.queues].flatMap(([map, queue]) => {
      const isRelated = this.targets.some(({ relatedMap }) => relatedMap === map);
      return isRelated ? queue.takeAll().map(([name]) => relatedChange(name)) : queue.takeAll();
    });
  }

  /** Returns the results of each target's maps. */
  private markOrEnqueue(lane: Lane, changes: IdChange[], signal: AbortSignal) {
    const markGroup = ([map, group]: [ChangeMap, IdChange[]]) =>
      (this.queues.get(map) as AdmissionQueue).markOrEnqueue(lane, group, signal, {
        scanLaneCap: map.scripts.owner.cap / 2,
      });
    return Promise.all(
      this.targets.map((target) => Promise.all(target.splitChanges(changes).map(markGroup))),
    );
  }

  /** The next number of the one sequence that watermarks are drawn from. */
  draw(): Promise<number> {
    return this.first.drawTime();
  }

  async publishWatermark({ seq, topology }: Watermark, token: LeaderToken): Promise<void> {
    await token.run(this.first, 'watermark', [seq, topology]);
  }

  async readWatermark(): Promise<Watermark> {
    return (await this.first.inspect()).watermark;
  }

  /** Learns of the grid's latest emptying, which is now if `isNew`. */
  async syncEmptying(isNew: boolean): Promise<void> {
    await Promise.all(this.all.map((map) => map.syncEmptying(isNew)));
  }

  /** Returns the number of held deletes that it released. */
  async raiseGap(cause: GapCause, releaseDeletes = false): Promise<number> {
    const counts = await Promise.all(
      this.targets.map((partitions) => partitions.raiseGap(cause, releaseDeletes)),
    );
    return counts.reduce((sum, count) => sum + count);
  }
}
