import type { Cluster, Redis } from 'ioredis';
import { Script } from '../redis/script.ts';

const APPEND = new Script(new URL('append-bus-log.lua', import.meta.url));
const READ = new Script(new URL('read-bus-log.lua', import.meta.url));

/**
 * Carries the bus's messages to sidecars that cannot subscribe, since Redis refuses SUBSCRIBE while it is out of
 * memory. It is a short log that those sidecars poll, and that is written only while it has a reader.
 */
export class BusLog {
  private hasReader = false;
  private cursor = '0';
  private readonly key: string;

  constructor(key: string) {
    this.key = key;
  }

  /** Learns whether any sidecar of the group reads the log. */
  async checkForReader(redis: Redis | Cluster): Promise<void> {
    this.hasReader = (await redis.exists(this.key)) === 1;
  }

  async append(redis: Redis | Cluster, message: string): Promise<void> {
    if (this.hasReader) await APPEND.run(redis, [this.key], [message]);
  }

  /** Returns the messages since the previous call, oldest first. */
  async readMessages(redis: Redis | Cluster): Promise<string[]> {
    const reply = await READ.run<string[]>(redis, [this.key], [this.cursor]);
    this.hasReader = true;
    this.cursor = reply.at(-1) ?? this.cursor;
    return reply.filter((_, index) => index % 2 === 0);
  }
}
