import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';

const ENTRY_COUNT = 1500;

test('a load of large values evicts few entries from a full cache', async () => {
  // Redis allocates a latency histogram at the first use of each command, which is large beside this data.
  const fixture = await startRig({
    redisArgs: ['--maxmemory-policy', 'allkeys-lru', '--latency-tracking', 'no'],
  });
  await fixture.start({ redis: { keys: 'other:*' } });
  for (const n of range(ENTRY_COUNT)) await fixture.fill([n], () => ({ text: ' '.repeat(7000) }));
  const usedBytes = Number(/used_memory:(\d+)/.exec(await fixture.redis.info('memory'))[1]);
  await fixture.redis.config('SET', 'maxmemory', usedBytes);
  await fixture.api.close();
  fixture.api = await fixture.sidecar();
  await fixture.start();
  expect((await fixture.redis.keys('p:*')).length).toBeGreaterThan(0.88 * ENTRY_COUNT);
});
