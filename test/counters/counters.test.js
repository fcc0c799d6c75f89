import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Counters } from '../../src/counters/counters.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { startRedis } from '../servers/redis.js';
import { until } from '../support/until.js';

let server;
let store;
beforeAll(async () => {
  server = await startRedis();
  store = new StateStore(parseRedisUrl(server.url), 'test', pino({ enabled: false }));
  await until(() => !store.problem);
});
afterAll(() => {
  store.close();
  return server.stop();
});

const sums = async (scope, limit) =>
  Object.fromEntries(await new Counters(store, scope, 'reader').read(limit));

test('counts are written behind unasked, and a successor adds to what its predecessor wrote', async () => {
  const first = new Counters(store, 'takeover', 'first');
  first.increment('events', 2);
  expect(await sums('takeover')).toEqual({});
  await until(async () => (await sums('takeover')).events);

  const second = new Counters(store, 'takeover', 'second');
  second.increment('events');
  second.increment('share', -0.25);
  await second.write();
  expect(await sums('takeover')).toEqual({ events: 3, share: -0.25 });

  await second.remove();
  expect(await store.use((redis) => redis.keys('*takeover*'))).toEqual([]);
});

test('a limited read gives whole sums', async () => {
  for (const shard of ['a', 'b']) {
    const counters = new Counters(store, 'many', shard);
    for (let n = 0; n < 12_000; n++) counters.increment(`n${n}`);
    await counters.write();
  }
  expect(Object.values(await sums('many'))).toEqual(Array(12_000).fill(2));
  expect(Object.values(await sums('many', 10))).toEqual(Array(10).fill(2));
});

test('staged batches count once, however many parties add them', async () => {
  const list = store.key('staged', 'list');
  for (let n = 0; n < 20; n++) {
    const batch = store.key('staged', `batch:${n}`);
    await store.use((redis) => redis.multi().set(batch, '["n","1"]').rpush(list, batch).exec());
  }
  await Promise.all(['a', 'b'].map((shard) => new Counters(store, 'staged', shard).addStaged(list)));
  expect(await sums('staged')).toEqual({ n: 20 });
});

test('what is counted while Redis is down is written afterwards', async () => {
  const counters = new Counters(store, 'outage', 'only');
  await server.kill();
  await until(() => store.problem);
  counters.increment('events');
  await counters.write();
  await server.restart();
  await until(async () => (await sums('outage')).events === 1);
});
