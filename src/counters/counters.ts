import { Script } from '../redis/script.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { chunks } from '../support/batches.ts';
import { Tally } from './tally.ts';

const ADD = new Script(new URL('add.lua', import.meta.url));
const ADD_STAGED = new Script(new URL('add-staged.lua', import.meta.url));
const WRITE_BEHIND_MS = 1000;
const COUNTERS_PER_READ = 5000;

/** Named sums, counted in memory and written behind to one shard per counting party. Readers add the shards up. */
export class Counters {
  private unwritten = new Tally();
  private timer: NodeJS.Timeout | undefined;
  private readonly shardsKey: string;
  private readonly shardKey: string;
  private readonly store: StateStore;

  constructor(store: StateStore, scope: string, shard: string, name = 'counters') {
    this.store = store;
    this.shardsKey = store.key(scope, name);
    this.shardKey = store.key(scope, `${name}:${shard}`);
  }

  increment(name: string, by = 1): void {
    if (by === 0) return;
    this.unwritten.add(name, by);
    this.writeLater();
  }

  /** A write that fails is dropped, not repeated: it may have been applied, and would then count twice. */
  async write(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.store.problem) return this.unwritten.size > 0 ? this.writeLater() : undefined;
    for (const batch of this.unwritten.take())
      await this.store.run(ADD, [this.shardsKey, this.shardKey], batch);
  }

  /** For amounts that must count exactly once: adds the batches whose keys a list in the same scope names. */
  async addStaged(listKey: string): Promise<void> {
    while (await this.store.run(ADD_STAGED, [this.shardsKey, this.shardKey, listKey]));
  }

  /** The sums of all counters, or of any `limit` of them. */
  read(limit = Number.POSITIVE_INFINITY): Promise<Map<string, number>> {
    return this.store.use(async (redis) => {
      const sums = new Map<string, number>();
      const shards = await redis.smembers(this.shardsKey);
      for (const shard of shards) {
        for (let cursor = ''; cursor !== '0' && sums.size < limit;) {
          const [next, fields] = await redis.hscan(shard, cursor || '0', 'COUNT', COUNTERS_PER_READ);
          for (let at = 0; at < fields.length && sums.size < limit; at += 2)
            sums.set(fields[at] as string, 0);
          cursor = next;
        }
      }
      for (const names of chunks([...sums.keys()], COUNTERS_PER_READ)) {
        const amounts = await Promise.all(shards.map((shard) => redis.hmget(shard, ...names)));
        for (const [at, name] of names.entries()) {
          sums.set(
            name,
            amounts.reduce((sum, shard) => sum + Number(shard[at]), 0),
          );
        }
      }
      return sums;
    });
  }

  async remove(): Promise<void> {
    this.unwritten = new Tally();
    await this.store.use(async (redis) =>
      redis.unlink(this.shardsKey, ...(await redis.smembers(this.shardsKey))),
    );
  }

  private writeLater(): void {
    this.timer ??= setTimeout(() => this.write().catch(() => {}), WRITE_BEHIND_MS).unref();
  }
}
