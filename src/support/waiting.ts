import { setTimeout as sleep } from 'node:timers/promises';
import { timings } from './timings.ts';

/** Waits for the time to pass or the signal to abort, whichever is first. */
export function pause(ms: number, signal?: AbortSignal, { ref = true } = {}): Promise<void> {
  return sleep(ms, undefined, { signal, ref }).catch(() => {});
}

/** Doubles from 50 ms, with jitter so that sidecars do not retry in step. */
export function backoffMs(attempt: number, maxMs = timings.maxBackoffMs): number {
  return Math.min(maxMs, 50 * 2 ** attempt) * (0.5 + Math.random() / 2);
}

/** Aborts when the scope of its `using` declaration ends, which stops the work that was started there. */
export class ScopedAbortController extends AbortController {
  [Symbol.dispose](): void {
    this.abort();
  }
}

/** Wakes one waiting loop. A notification while the loop is busy is kept for its next wait, so none is missed. */
export class Wakeup {
  private notified = false;
  private wake: (() => void) | undefined;

  readonly notify = (): void => {
    this.notified = true;
    this.wake?.();
  };

  async wait(maxMs: number): Promise<void> {
    if (!this.notified) {
      const { promise, resolve } = Promise.withResolvers<void>();
      this.wake = resolve;
      const timer = setTimeout(resolve, maxMs);
      await promise;
      clearTimeout(timer);
      this.wake = undefined;
    }
    this.notified = false;
  }
}

/**
 * Lets callers share runs of a task. Each gets the result of a run that began after its call,
 * and runs never overlap. They start at least `intervalMs` apart.
 */
export function shareRuns<T>(task: () => Promise<T>, intervalMs = 0): () => Promise<T> {
  let previous: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  let interval: Promise<void> | undefined;
  return () => {
    if (!next) {
      next = previous.then(() => {
        next = undefined;
        if (intervalMs > 0) interval = pause(intervalMs);
        return task();
      });
      previous = next.catch(() => {}).then(() => interval);
    }
    return next;
  };
}

/** The promise's result, or the signal's reason if that comes first. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Checks until the condition holds, quickly at first. Rejects when the signal aborts. */
export async function pollUntil(condition: () => Promise<boolean>, signal: AbortSignal): Promise<void> {
  for (let delay = 2; !(await condition()); delay = Math.min(25, delay * 1.5)) {
    await pause(delay, signal);
    signal.throwIfAborted();
  }
}

/** Milliseconds to the next multiple of the period, so that the routine work of all rivers shares a wake-up. */
export function untilNextBeat(periodMs: number): number {
  const left = periodMs - (performance.now() % periodMs);
  // Timers may fire a little early; that is the same period, not the next.
  return left < 5 ? left + periodMs : left;
}

/** Spaces work out to a number of units a second. */
export class RateLimit {
  private nextAt = 0;
  private readonly perSecond: number;

  constructor(perSecond: number) {
    this.perSecond = perSecond;
  }

  spend(units: number): void {
    this.nextAt = Math.max(this.nextAt, performance.now()) + (units * 1000) / this.perSecond;
  }

  /** How long until more may be spent. */
  get leftMs(): number {
    return this.nextAt - performance.now();
  }
}

/** Repeats the task, backing off, until it succeeds or the signal aborts. */
export async function keepTrying(task: () => Promise<void>, signal: AbortSignal): Promise<void> {
  for (let attempt = 0; !signal.aborted; attempt++) {
    try {
      return await task();
    } catch {
      await pause(backoffMs(attempt), signal);
    }
  }
}
