import { problemOf } from '../support/problem.ts';
import type { ProblemTracker } from '../support/problem-tracker.ts';
import { backoffMs, pause } from '../support/waiting.ts';

/** A feed that works this long and then drops is routine. One that keeps dropping sooner is a problem. */
const STABLE_MS = 6000;
const DROPS_BEFORE_REPORTING = 3;

/** Repeats `holdFeed`, with backoff. That resolves with the error that ended a feed, and rejects if it got none. */
export async function keepSubscribed(
  holdFeed: () => Promise<Error | undefined>,
  problems: ProblemTracker,
  signal: AbortSignal,
): Promise<void> {
  for (let attempt = 0; !signal.aborted; attempt++) {
    try {
      const began = performance.now();
      const error = await holdFeed();
      if (performance.now() - began > STABLE_MS) attempt = 0;
      if (error && attempt > DROPS_BEFORE_REPORTING) throw error;
    } catch (error) {
      if (!signal.aborted)
        problems.set(
          problemOf(error, "The grid's changes cannot be heard", 'Check the grid and its address.'),
        );
    }
    await pause(backoffMs(attempt), signal);
  }
}
