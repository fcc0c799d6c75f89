import type { ReconcileCause } from '../change-map/gap-cause.ts';
import { hasOpenGap, type MapState, owesReconcile } from '../change-map/map-state.ts';
import { timings } from '../support/timings.ts';

/** Once an entry has changed they are counted sooner, but a busy grid spends only a small share of its time on that. */
const RECOUNT_AFTER_CHANGE = { ms: 1000, mostMs: 5000, mostPasses: 20 };

/** When one target's next reconcile is due, and why. */
export class Schedule {
  /** Counts in a row that found no entry back. */
  private holds = 0;
  private lastPass = { events: 0, tookMs: 0 };
  private readonly everyMs: number;
  private readonly listener: { events: number };

  constructor(everyMs: number, listener: { events: number }) {
    this.everyMs = everyMs;
    this.listener = listener;
  }

  next(states: MapState[]): { cause: ReconcileCause; dueInMs: number } {
    const { now, reconciledAt, heldDeletes } = states[0] as MapState;
    // During a hold each delete of a protected document is deferred, and waits for the next recount.
    if (heldDeletes > 0 ? states.some(hasOpenGap) : owesReconcile(states))
      return { cause: states.find(hasOpenGap)?.gapCause ?? 'withheld', dueInMs: 0 };
    const times: [ReconcileCause, number][] = [
      ['schedule', reconciledAt + this.everyMs * 1000],
      ['hold', heldDeletes > 0 ? reconciledAt + this.recountAfterMs() * 1000 : Infinity],
      ['recheck', Math.min(...states.map(({ followUpAt }) => followUpAt))],
    ];
    const [cause, dueAt] = times.reduce((first, each) => (each[1] < first[1] ? each : first));
    return { cause, dueInMs: (dueAt - now) / 1000 };
  }

  /** Call the result when the pass has ended. */
  timePass(): (held: { before: number; after: number }) => void {
    const [began, { events }] = [performance.now(), this.listener];
    return ({ before, after }) => {
      this.holds = before > 0 && after >= before ? this.holds + 1 : 0;
      this.lastPass = { events, tookMs: performance.now() - began };
    };
  }

  private recountAfterMs(): number {
    const { events, tookMs } = this.lastPass;
    if (this.listener.events === events) return timings.firstRecountMs * 2 ** this.holds;
    const { ms, mostMs, mostPasses } = RECOUNT_AFTER_CHANGE;
    const growth = 2 ** this.holds;
    return Math.max(Math.min(ms * growth, mostMs), tookMs * Math.min(2 * growth, mostPasses));
  }
}
