import { Wakeup } from '../support/waiting.ts';

/** After a mark of this many ids the next waits a little. */
const BURST = { ids: 100, waitMs: 10 };
/** More than a writer takes, so that it cannot run out of ids during a wait. */
const IDS_PER_MS = 50;
const LONGEST_WAIT_MS = 2000;

/**
 * Lets a burst coalesce in the listener, where that costs Redis nothing. An id that is marked behind a backlog would
 * wait anyway, so the longer the backlog, the later the next mark. A barrier marks everything at once.
 */
export class MarkPace {
  /** How many ids the writers had yet to claim at the last mark. */
  backlog = 0;
  private readonly wakeup = new Wakeup();
  readonly hurry = this.wakeup.notify;

  /** After a mark of so many ids. */
  async rest(ids: number): Promise<void> {
    if (ids < BURST.ids) return;
    const behind = Number.isFinite(this.backlog) ? this.backlog : 0;
    await this.wakeup.wait(Math.min(LONGEST_WAIT_MS, Math.max(BURST.waitMs, behind / IDS_PER_MS)));
  }
}
