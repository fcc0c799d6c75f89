import { setMaxListeners } from 'node:events';
import { Script } from '../redis/script.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { timings } from '../support/timings.ts';
import { pause, untilNextBeat, Wakeup } from '../support/waiting.ts';

const RENEW = new Script(new URL('renew.lua', import.meta.url));
const RELEASE = new Script(new URL('release.lua', import.meta.url));

/** One unbroken holding of a lease, under one token. */
export class Term {
  /** Whether it ends because another node asked for the lease. */
  handedOver = false;
  private readonly ending = new AbortController();
  private readonly wakeup = new Wakeup();
  private validUntil: number;
  private readonly overlapEndsAt: number;
  private released = false;
  private readonly store: StateStore;
  private readonly key: string;
  readonly token: string;
  private readonly report: () => object;

  constructor(
    store: StateStore,
    key: string,
    token: string,
    /** `overlapMs`: it was taken early, and its last holder may trust it for so much longer. */
    { askedAt, overlapMs }: { askedAt: number; overlapMs: number },
    report: () => object,
  ) {
    this.store = store;
    this.key = key;
    this.token = token;
    this.report = report;
    setMaxListeners(0, this.signal);
    this.validUntil = askedAt + timings.leaseMs;
    this.overlapEndsAt = performance.now() + overlapMs;
  }

  /** Aborts when the holder should wind down. The lease may still be valid meanwhile. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** By the monotonic clock, from before the last renewal was sent: a frozen holder wakes to false. */
  get valid(): boolean {
    return performance.now() < this.validUntil;
  }

  readonly end = (): void => this.ending.abort(new Error('the lease ended'));

  readonly lose = (): void => {
    this.validUntil = 0;
    this.end();
  };

  /** Publishes the report now, not at the next renewal. */
  readonly announce = this.wakeup.notify;

  /** Rejects unless the state store still has this token. */
  async confirm(): Promise<void> {
    if ((await this.store.use((redis) => redis.hget(this.key, 'token'))) !== this.token) this.lose();
    if (!this.valid) throw new Error('the lease ended');
  }

  /** For work that no token fences: waits until no earlier holder can believe that it has the lease. */
  async outwaitOverlap(): Promise<void> {
    await pause(Math.max(0, this.overlapEndsAt - performance.now()), this.signal);
    this.signal.throwIfAborted();
  }

  async keepRenewed(): Promise<void> {
    while (!this.released && this.validUntil > 0) {
      const askedAt = performance.now();
      const reply = await this.renew().catch(() => 'unknown');
      if (reply === 'lost' || (reply === 'unknown' && !this.valid)) return this.lose();
      if (reply !== 'unknown' && this.validUntil > 0) this.validUntil = askedAt + timings.leaseMs;
      if (reply === 'wanted') {
        this.handedOver = true;
        this.end();
      }
      await this.wakeup.wait(untilNextBeat(timings.leaseRenewalMs));
    }
  }

  private async renew(): Promise<unknown> {
    const evictsExpiringKeys = await this.store.memoryBudget.checkEvictsExpiringKeys();
    const args = [this.token, timings.leaseMs, JSON.stringify(this.report()), Number(evictsExpiringKeys)];
    return this.store.run(RENEW, [this.key], args);
  }

  async release(): Promise<void> {
    this.released = true;
    this.lose();
    this.wakeup.notify();
    await this.store.run(RELEASE, [this.key], [this.token]).catch(() => {});
  }
}
