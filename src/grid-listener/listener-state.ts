import type { GapCause } from '../change-map/gap-cause.ts';
import type { Feed } from './grid.ts';

/**
 * - `disconnected`: there is no feed. A leader stores nothing meanwhile, so that no change falls between a gap
 *   and the next feed.
 * - `standby`: it hears changes, and keeps them until the leader has marked them. One that owes no gap has the
 *   proof that it missed nothing, and takes over without a reconcile.
 * - `recovering`: it leads, and owes the maps a gap or an emptying.
 * - `ready`: it leads, and every change is marked, about to be, or covered by a stored gap.
 */
export type Phase = 'disconnected' | 'standby' | 'recovering' | 'ready';

/**
 * Where the grid's latest emptying is known. Time without a feed counts as one.
 * - `owed`: only here.
 * - `stored`: in the maps, but this term has not read its number yet.
 * - `synced`: in the maps, and this term's marks carry its number.
 */
export type Emptying = 'owed' | 'stored' | 'synced';

/** An object, so that storing one gap cannot settle a later one of the same cause. */
export interface OwedGap {
  readonly cause: GapCause;
  /** All that it stands for. They are stored too, since some void a reconcile's checkpoint. */
  readonly causes: ReadonlySet<GapCause>;
}

/**
 * A listener's state. Each method is one transition, and nothing else changes it.
 *
 *     disconnected --connected--> standby --promoted--> recovering --emptyingSynced, gapStored--> ready
 *     standby --gapCoveredByLeader--> standby with the proof --promoted--> ready
 *     standby with the proof --missedChanges--> standby
 *     ready --missedChanges, emptied--> recovering
 *     recovering, ready --demoted--> standby
 *     any --disconnected--> disconnected
 *
 * The lease may come or go while it is disconnected. Whoever leads when the feed is back is recovering.
 */
export class ListenerState {
  #feed: Feed | undefined;
  #isLeader = false;
  #emptying: Emptying = 'owed';
  #owedGap: OwedGap | undefined;
  #sinceEmptying = new AbortController();

  get phase(): Phase {
    if (!this.#feed) return 'disconnected';
    if (!this.#isLeader) return 'standby';
    return this.#owedGap || this.#emptying === 'owed' ? 'recovering' : 'ready';
  }

  get feed(): Feed | undefined {
    return this.#feed;
  }

  get isLeader(): boolean {
    return this.#isLeader;
  }

  get emptying(): Emptying {
    return this.#emptying;
  }

  get owedGap(): OwedGap | undefined {
    return this.#owedGap;
  }

  /** Aborts when the grid is emptied or the feed is lost. Only ids heard since then may be marked as announced. */
  get sinceEmptying(): AbortSignal {
    return this.#sinceEmptying.signal;
  }

  connected(feed: Feed): void {
    this.#feed = feed;
    this.missedChanges('reconnect');
  }

  disconnected(): void {
    this.#feed = undefined;
    this.#sinceEmptying.abort();
  }

  promoted(): void {
    this.#isLeader = true;
    if (this.#emptying === 'synced') this.#emptying = 'stored';
    // Without a barrier a standby settles no gap, so its causes may be days old and must void no checkpoint.
    if (this.#feed && !this.#feed.barrier) this.#owedGap = undefined;
    // Nor can anybody know what the last leader had yet to hear.
    if (this.#owedGap || !this.#feed?.barrier) this.#owe('takeover', 'takeover');
  }

  demoted(): void {
    this.#isLeader = false;
  }

  /** A leader's first cause stands, unless it is an overflow, which a `_flush` need not start over for. */
  missedChanges(cause: GapCause): void {
    const first = this.#isLeader ? this.#owedGap?.cause : undefined;
    this.#owe(cause, first && first !== 'overflow' ? first : cause);
  }

  /** Gives whether that was the last gap owed. */
  gapStored(gap: OwedGap): boolean {
    if (gap !== this.#owedGap) return false;
    this.#owedGap = undefined;
    return true;
  }

  /** A leader has marked or covered every change from before a time at which this standby already owed `gap`. */
  gapCoveredByLeader(gap: OwedGap): void {
    if (this.phase === 'standby' && this.gapStored(gap)) this.emptyingStoredByLeader(this.sinceEmptying);
  }

  /** The grid was emptied, or may have been. */
  emptied(): void {
    this.#sinceEmptying.abort();
    this.#sinceEmptying = new AbortController();
    this.#emptying = 'owed';
  }

  /** `since` is `sinceEmptying` from before the maps were asked: an emptying after that is still owed. */
  emptyingSynced(since: AbortSignal): void {
    if (!since.aborted) this.#emptying = 'synced';
  }

  /** The leader, on another sidecar, has stored every emptying that this standby could know of. */
  emptyingStoredByLeader(since: AbortSignal): void {
    if (!since.aborted && this.#emptying === 'owed') this.#emptying = 'stored';
  }

  #owe(cause: GapCause, namedAs: GapCause): void {
    this.#owedGap = { cause: namedAs, causes: new Set(this.#owedGap?.causes).add(cause) };
  }
}
