import type { ProblemTracker } from '../support/problem-tracker.ts';
import { backoffMs } from '../support/waiting.ts';
import type { Batch } from './batch.ts';

const ATTEMPTS_BEFORE_REPORTING = 3;
/** One attempt that takes so long to fail is no passing error. */
const SLOW_FAILURE_MS = 5000;
const MIN_DEFERRED_RETRY_MS = 250;

type BatchResult = Pick<Batch, 'claim' | 'settlement' | 'stuck'> & { deferredCount?: number };

/**
 * Tells an outage from a passing error by following one id that was held up. While that id keeps failing there is
 * a problem, however many others get through; once it is written, there is none.
 */
export class Retries {
  /** No new batch starts before this time. */
  resumeAt = 0;
  private trackedId: string | undefined;
  private attempts = 0;
  private failedBatches = 0;
  /** Whether the last batch had ids that wait for a model or a cached module. */
  private hasDeferredIds = false;
  private readonly problems: ProblemTracker;

  constructor(problems: ProblemTracker) {
    this.problems = problems;
  }

  get any(): boolean {
    return this.trackedId !== undefined || this.hasDeferredIds;
  }

  get retryMs(): number {
    return Math.round(Math.max(backoffMs(this.attempts), this.hasDeferredIds ? MIN_DEFERRED_RETRY_MS : 0));
  }

  note({ claim, settlement, stuck, deferredCount = 0 }: BatchResult, tookMs = 0): void {
    const allFailed = stuck !== undefined && settlement.retry.length === claim.ids.length;
    // New changes that wait for a model cause no backoff, since the changes behind them may need no model.
    const needsBackoff = deferredCount === claim.ids.length ? !claim.hasNewChanges : allFailed;
    this.hasDeferredIds = deferredCount > 0;
    this.failedBatches = needsBackoff ? this.failedBatches + 1 : 0;
    this.resumeAt = needsBackoff ? performance.now() + backoffMs(this.failedBatches - 1) : 0;
    if (!allFailed && this.trackedId !== undefined && !claim.ids.includes(this.trackedId)) return;
    const again = stuck !== undefined && settlement.retry.includes(this.trackedId as string);
    this.attempts = again || allFailed ? this.attempts + 1 : Number(stuck !== undefined);
    if (!again) this.trackedId = stuck?.id;
    if (!stuck) this.problems.clear();
    else if (
      this.attempts >= ATTEMPTS_BEFORE_REPORTING ||
      settlement.unanswered.length > 0 ||
      tookMs >= SLOW_FAILURE_MS
    )
      this.problems.set(stuck.problem);
  }
}
