import PQueue from 'p-queue';
import { Refusal } from './refusal.ts';

/** Costly calls run a few at a time. Some more may wait, and the rest are refused. */
export class CallLimit {
  private readonly queue: PQueue;
  /** Their name in the refusal, such as `_verify`. */
  private readonly what: string;
  private readonly limits: { atOnce: number; mostWaiting: number };

  constructor(what: string, limits = { atOnce: 2, mostWaiting: 30 }) {
    this.what = what;
    this.limits = limits;
    this.queue = new PQueue({ concurrency: limits.atOnce });
  }

  async run<T>(call: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const { atOnce, mostWaiting } = this.limits;
    if (this.queue.size >= mostWaiting) {
      throw new Refusal(
        429,
        'too_many_calls',
        `${atOnce} calls of ${this.what} are running on this sidecar and ${mostWaiting} are waiting, which is the limit. Try again when they have ended.`,
      );
    }
    // Not the queue's own `signal`, which would free the place of a call that is still running.
    return this.queue.add(() => {
      signal.throwIfAborted();
      return call();
    });
  }
}
