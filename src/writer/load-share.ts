import type { Claim } from '../change-map/claims.ts';

/** How long after a live change more of them are expected. */
const LIVE_MS = 3000;
/** The search server cannot put a live change before a request that it has begun, so it should end about this soon. */
const SHORT_BATCH_MS = 80;
const FEWEST_IDS = 50;

/** Keeps a load or a reconcile from delaying live changes. While there are none, it has all the room. */
export class LoadShare {
  private live = { at: -Infinity, ids: 0 };
  private shortBatch = 500;
  private quickestMs = Infinity;

  get meetsLiveChanges(): boolean {
    return performance.now() - this.live.at < LIVE_MS;
  }

  /** As many as the live changes take, so that a burst of those cannot starve it. */
  get mostIds(): number {
    return this.meetsLiveChanges ? Math.max(this.shortBatch, this.live.ids) : Infinity;
  }

  claimed({ live }: Claim): void {
    if (live > 0) this.live = { at: performance.now(), ids: live };
  }

  /** Most of a distant server's time is the way there, and smaller batches would win nothing. */
  written({ ids, live }: Claim, tookMs: number): void {
    this.quickestMs = Math.min(tookMs, this.quickestMs + 1);
    const found = ids.length - live;
    if (!this.meetsLiveChanges || found <= live || found < FEWEST_IDS) return;
    const fitting = (ids.length * (SHORT_BATCH_MS + this.quickestMs)) / tookMs;
    this.shortBatch = Math.round(Math.max(FEWEST_IDS, (Math.min(this.shortBatch, 2 * found) + fitting) / 2));
  }
}
