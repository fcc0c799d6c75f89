import { randomUUID } from 'node:crypto';
import calculateSlot from 'cluster-key-slot';
import type { Redis } from 'ioredis';
import type { RedisLink } from '../../redis/link.ts';
import { stateKey, stateKeyPrefix } from '../../redis/state-keys.ts';
import type { Primary } from '../../redis/topology.ts';

function owns({ slots }: Primary, key: string): boolean {
  const slot = calculateSlot(key);
  return slots.some((range) => {
    const [first, last = first] = range.split('-').map(Number) as [number, number?];
    return slot >= first && slot <= last;
  });
}

/** A short-lived key of the river's own, written to see whether a subscriber hears of it. */
export class Probe {
  readonly prefix: string;
  readonly key: string;
  /** A Cluster's primary without slots takes no write, so it cannot be tried. */
  readonly isPossible: boolean;
  private heard = 0;
  private readonly subscriber: Redis;

  constructor(namespace: string, { mode }: RedisLink, primary: Primary, subscriber: Redis) {
    this.subscriber = subscriber;
    this.prefix = stateKeyPrefix(namespace, 'probe');
    this.isPossible = mode !== 'cluster' || primary.slots.length > 0;
    const name = randomUUID();
    let tag = 0;
    do this.key = stateKey(namespace, `probe${tag++}`, name);
    while (primary.slots.length > 0 && !owns(primary, this.key));
  }

  notice(id: string): void {
    if (id === this.key) this.heard++;
  }

  /** How many events a write caused, or undefined if the server does not take it. */
  async eventsOf(write: () => Promise<unknown>): Promise<number | undefined> {
    if (!this.isPossible) return undefined;
    const before = this.heard;
    try {
      await write();
    } catch (error) {
      if (/^(NOPERM|ERR|READONLY|OOM|MISCONF|NOREPLICAS|MOVED|ASK)/.test((error as Error).message))
        return undefined;
      throw error;
    }
    await this.subscriber.ping();
    return this.heard - before;
  }
}
