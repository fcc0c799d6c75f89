import { randomUUID } from 'node:crypto';
import { getAdmissionDelayMs } from './admission.ts';
import { type IdChange, mergeOps, type Op } from './change.ts';
import type { ChangeMap, Lane, MarkOptions } from './change-map.ts';
import type { LeaderToken } from './leader-token.ts';

/** What V8 allocates for one queued id, without its characters. */
const ENTRY_BYTES = 130;
const MIN_OFFER_SIZE = 50;
const MAX_OFFER_SIZE = 1000;

/**
 * The ids that a leading listener has heard, and that one change map's memory budget has refused. They enter the map
 * in order of arrival, each with the seq of its refusal, so a `_flush` waits for the earlier ones only.
 */
export class AdmissionQueue {
  /** In insertion order, which is also the order of `since`. */
  private entries = new Map<string, { op: Op; since: number }>();
  private bytes = 0;
  /** Changes when entries are removed without being marked, which record-queued.lua turns into a gap. */
  private queueId = randomUUID();
  /** Whether the map may have a record of this listener's queued ids. */
  private isRecorded = false;
  private offerSize = MIN_OFFER_SIZE;
  private admittedAt = 0;
  private readonly map: ChangeMap;

  constructor(map: ChangeMap) {
    this.map = map;
  }

  /** The time until `markOldest` should be called again, or Infinity if the queue is empty. */
  get retryDelayMs(): number {
    return this.entries.size > 0 ? getAdmissionDelayMs(performance.now() - this.admittedAt) : Infinity;
  }

  /**
   * Marks `changes`, and queues those that the map refuses, unless `signal` has aborted by then. Behind queued ids,
   * only ids that are already pending are marked. Ids beyond the queue's limit are dropped and stored as a gap.
   */
  async markOrEnqueue(lane: Lane, changes: IdChange[], signal: AbortSignal, options?: MarkOptions) {
    const coalesceOnly = this.entries.size > 0;
    const result = await this.map.markChanges(lane, changes, { ...options, coalesceOnly });
    if (signal.aborted || this.enqueue(result.refused, result.seq)) return result;
    await this.map.raiseGap('overflow');
    return { ...result, full: true };
  }

  /** Marks as many of the oldest ids as the map admits. Returns whether the marks were outdated, as `mark` does. */
  async markOldest(): Promise<boolean> {
    const { entries } = this;
    const oldest = entries.entries().take(this.offerSize).toArray();
    if (!oldest[0]) return false;
    const { since } = oldest[0][1];
    const allChanges = oldest.map(([id, { op }]): IdChange => [id, op]);
    let [admittedCount, outdated] = [0, false];
    // mark.lua admits ids op by op in a fixed order. In one call, newer ids of another op could starve the oldest id.
    for (const changes of Map.groupBy(allChanges, ([, op]) => op).values()) {
      const result = await this.map.markChanges('live', changes, { since });
      outdated ||= result.outdated;
      if (entries !== this.entries) return outdated;
      const refusedIds = new Set(result.refused.map(([id]) => id));
      for (const [id] of changes)
        if (!refusedIds.has(id) && entries.delete(id)) this.bytes -= ENTRY_BYTES + id.length;
      admittedCount += changes.length - refusedIds.size;
      if (refusedIds.size > 0) break;
    }
    if (admittedCount > 0) this.admittedAt = performance.now();
    this.offerSize = Math.min(
      MAX_OFFER_SIZE,
      Math.max(MIN_OFFER_SIZE, 2 * admittedCount, this.offerSize >> 1),
    );
    return outdated;
  }

  /** Stores the queue's size and age in the map. A barrier may be answered only after this. */
  async recordInMap(token: LeaderToken): Promise<void> {
    const { size } = this.entries;
    if (size === 0 && !this.isRecorded) return;
    this.isRecorded = true;
    const { queueId } = this;
    await token.run(this.map, 'recordQueued', [
      queueId,
      size,
      this.entries.values().next().value?.since ?? 0,
    ]);
    this.isRecorded = size > 0;
  }

  /** Empties the queue, and returns its changes. If the map has a record of them, that record becomes a gap. */
  takeAll(): IdChange[] {
    const changes = Array.from(this.entries, ([id, { op }]): IdChange => [id, op]);
    this.entries = new Map();
    this.bytes = 0;
    this.queueId = randomUUID();
    return changes;
  }

  /** Returns false if some were dropped. Those are the newest, which no running `_flush` waits for. */
  private enqueue(changes: IdChange[], since: number): boolean {
    if (this.entries.size === 0) this.admittedAt = performance.now();
    const maxBytes = this.map.scripts.memoryBudget.queuedBytesPerMap;
    let isComplete = true;
    for (const [id, op] of changes) {
      const entry = this.entries.get(id);
      if (entry) entry.op = mergeOps(entry.op, op);
      else if (this.bytes >= maxBytes) isComplete = false;
      else {
        this.entries.set(id, { op, since });
        this.bytes += ENTRY_BYTES + id.length;
      }
    }
    return isComplete;
  }
}
