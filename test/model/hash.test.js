import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { playHistories } from './histories.js';
import { World } from './world.js';

/** To remove a hash's last field removes the hash, which counts as an emptying. So one that is excluded stays. */
const KEPT = 'kept';

/** The entries are compressed fields of one hash, and Redis says which of them changed. */
class HashWorld extends World {
  features() {
    return { redis: { hash: this.prefix, exclude: KEPT, format: 'php', compression: 'gzip' } };
  }

  async start() {
    await this.redis.config('SET', 'notify-keyspace-events', 'KAS');
    await super.start();
  }

  write(ids, n) {
    if (n === undefined) return this.redis.hdel(this.prefix, ids);
    const value = gzipSync(`a:1:{s:1:"n";i:${n};}`);
    return this.redis.hset(this.prefix, KEPT, '', ...ids.flatMap((id) => [id, value]));
  }

  clear() {
    return this.redis.del(this.prefix);
  }
}

test('with the fields of one hash as its entries, the brake holds and the index ends as the hash', async () => {
  expect(await playHistories({ World: HashWorld, examples: [], runs: 20 })).toEqual(
    expect.arrayContaining(['flushed ids', 'takeover without a gap']),
  );
}, 900_000);
