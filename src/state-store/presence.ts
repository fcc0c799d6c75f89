import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Cluster, Redis } from 'ioredis';
import { fieldsOf, isDenial } from '../redis/dial.ts';
import { pause, untilNextBeat } from '../support/waiting.ts';

const CHECK_MS = 200;
/** Whoever cares about a sidecar asks again more often than this. */
const FORGET_MS = 5000;

interface Watched {
  state: 'unseen' | 'connected' | 'gone';
  askedAt: number;
}

/**
 * Lets sidecars see that another has lost its connection to the state store, as when its process dies. Each
 * subscribes to a channel of its own, and the others count that channel's subscribers.
 */
export class Presence extends EventEmitter<{ gone: [] }> {
  /** New for each connection. Undefined while there is none, or if the server refuses the channel. */
  id: string | undefined;
  private observer: Redis | Cluster | undefined;
  private readonly watched = new Map<string, Watched>();
  private isChecking = false;
  private readonly channelOf: (id: string) => string;

  constructor(channelOf: (id: string) => string) {
    super();
    this.channelOf = channelOf;
    this.setMaxListeners(0);
  }

  /** `observer` is another connection to the subscriber's server. */
  async join(subscriber: Redis, observer: Redis | Cluster): Promise<void> {
    const id = randomUUID();
    this.observer = observer;
    this.id = await subscriber.subscribe(this.channelOf(id)).then(
      () => id,
      () => undefined,
    );
  }

  leave(): void {
    this.id = undefined;
    this.observer = undefined;
    this.watched.clear();
  }

  /** Has `gone` emitted when that connection closes. */
  watch(id: string): void {
    if (!this.observer) return;
    const watched = this.watched.get(id) ?? { state: 'unseen' };
    this.watched.set(id, Object.assign(watched, { askedAt: performance.now() }));
    if (!this.isChecking) void this.keepChecking();
  }

  /** Only a connection that was seen can be gone: a proxy may count no subscribers, or only some. */
  isGone(id: string): boolean {
    return this.watched.get(id)?.state === 'gone';
  }

  private async keepChecking(): Promise<void> {
    this.isChecking = true;
    while (this.observer && this.watched.size > 0) {
      await this.check(this.observer);
      await pause(untilNextBeat(CHECK_MS), undefined, { ref: false });
      for (const [id, { askedAt }] of this.watched)
        if (performance.now() - askedAt > FORGET_MS) this.watched.delete(id);
    }
    this.isChecking = false;
  }

  private async check(observer: Redis | Cluster): Promise<void> {
    const asked = [...this.watched];
    try {
      const counts = fieldsOf(
        await observer.call('PUBSUB', 'NUMSUB', ...asked.map(([id]) => this.channelOf(id))),
      );
      for (const [id, watched] of asked) {
        if (counts.get(this.channelOf(id))) watched.state = 'connected';
        else if (watched.state === 'connected') {
          watched.state = 'gone';
          this.emit('gone');
        }
      }
    } catch (error) {
      // Leases then run out by themselves, and the server's log is spared a refusal five times a second.
      if (isDenial(error) && this.observer === observer) this.observer = undefined;
    }
  }
}
