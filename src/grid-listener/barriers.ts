import { randomUUID } from 'node:crypto';
import type { Bus } from '../state-store/bus.ts';
import { Topic } from '../state-store/topic.ts';
import { ProblemError } from '../support/problem.ts';
import { backoffMs, ScopedAbortController, Wakeup } from '../support/waiting.ts';

const RESEND_MS = 500;
const TIMEOUT_MS = 15_000;

/**
 * What the listener must have done when it answers.
 * - `emptyings`: stored every earlier emptying of the grid.
 * - `changes`: marked every earlier change too, as far as its feed can tell.
 * - `watermark`: also published a watermark, if its feed has a barrier.
 * - `flush`: marked every earlier change, checked the indices, and stored a gap if the feed has no barrier.
 */
export type BarrierKind = 'emptyings' | 'changes' | 'watermark' | 'flush';

/** Questions to the leading listener, on whichever sidecar, and its answers. */
export class Barriers {
  private readonly questions: Topic;
  private readonly bus: Bus;
  /** Aborts when that revision stops running here. */
  private readonly stopped: AbortSignal;

  constructor(bus: Bus, { scope, revision }: { scope: string; revision: number }, stopped: AbortSignal) {
    this.bus = bus;
    this.stopped = stopped;
    // With the revision, so that a listener that still runs an older document cannot answer.
    this.questions = new Topic(bus, `barrier ${scope} ${revision}`);
  }

  /** Resends the request until the listener responds. */
  async pass(kind: BarrierKind, signal: AbortSignal): Promise<void> {
    const replyTopic = randomUUID();
    const replied = new Wakeup();
    using listening = new ScopedAbortController();
    let hasResponse = false;
    this.bus.on(
      replyTopic,
      () => {
        hasResponse = true;
        replied.notify();
      },
      listening.signal,
    );
    for (let attempt = 0; !hasResponse; attempt++) {
      signal.throwIfAborted();
      this.stopped.throwIfAborted();
      this.questions.tell(`${replyTopic} ${kind}`);
      await replied.wait(backoffMs(attempt, RESEND_MS));
    }
  }

  /** Like `pass`, for work that cannot wait long. `consequence` says what a silent listener prevents. */
  passInTime(kind: BarrierKind, consequence: string): Promise<void> {
    return this.pass(kind, AbortSignal.timeout(TIMEOUT_MS)).catch(() => {
      throw new ProblemError(`The listener does not answer, so ${consequence}`, 'See _status and /readyz.');
    });
  }

  /** A barrier that fails gets no answer: its sender asks again, perhaps of another listener. */
  answer(pass: (kind: BarrierKind) => Promise<void>, signal: AbortSignal): void {
    const underWay = new Set<string>();
    this.questions.on((payload) => {
      const [replyTopic = '', kind] = payload.split(' ');
      if (underWay.has(replyTopic)) return;
      underWay.add(replyTopic);
      pass(kind as BarrierKind)
        .then(
          () => this.bus.tell(replyTopic),
          () => {},
        )
        .finally(() => underWay.delete(replyTopic));
    }, signal);
  }
}
