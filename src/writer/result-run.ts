import type { Result } from '../document/results.ts';
import { timings } from '../support/timings.ts';
import { Wakeup } from '../support/waiting.ts';

/** Requests to the result index have their own timeout, so a wait for them is renewed at this interval. */
const MAX_WAIT_MS = 60_000;

/** The lookup of a set of keys in the result index, and the computation of those that are missing. */
export class ResultRun {
  /** The failures so far, and the results that the result index holds. */
  readonly results = new Map<string, Result>();
  /** Rejects if the result index fails. */
  readonly completion: Promise<void>;
  /** The number of inputs that the lookup did not find. */
  missingCount = 0;
  /** When the computation last made progress. Undefined during the lookup, and once the computation has ended. */
  progressAt: number | undefined;
  /** Whether a caller has stopped waiting for this run. */
  isDetached = false;
  private isComplete = false;
  private readonly waiters = new Set<Wakeup>();

  constructor(execute: (run: ResultRun) => Promise<void>) {
    this.completion = execute(this);
    const markComplete = () => {
      this.isComplete = true;
      this.notifyWaiters();
    };
    this.completion.then(markComplete, markComplete);
  }

  startComputation(missingCount: number, progressAt: number): void {
    this.missingCount = missingCount;
    this.progressAt = progressAt;
    this.notifyWaiters();
  }

  /**
   * Returns true when the run is complete, or false when its computation has made no progress for
   * `timings.resultStallMs`. The run continues in that case.
   */
  async waitForCompletion(): Promise<boolean> {
    const wakeup = new Wakeup();
    this.waiters.add(wakeup);
    while (!this.isComplete) {
      const remainingMs = (this.progressAt ?? Infinity) + timings.resultStallMs - performance.now();
      if (remainingMs <= 0) break;
      await wakeup.wait(Math.min(remainingMs, MAX_WAIT_MS));
    }
    this.waiters.delete(wakeup);
    if (this.isComplete) await this.completion;
    else this.isDetached = true;
    return this.isComplete;
  }

  private notifyWaiters(): void {
    for (const wakeup of this.waiters) wakeup.notify();
  }
}
