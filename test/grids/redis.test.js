import * as fc from 'fast-check';
import { Redis } from 'ioredis';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { compileGlob } from '../../src/support/glob.ts';
import { ENTRY_OVERHEAD_BYTES } from '../../src/support/read-budget.ts';
import { redisServer, startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import { listenTo, readAll, scanAll } from './conformance.js';

const [server, shared] = await Promise.all([startRedis(), redisServer()]);
const [client, sharedClient] = [new Redis(server.url), new Redis(shared.url)];
afterAll(() => Promise.all([client.disconnect(), sharedClient.disconnect(), server.kill(), shared.stop()]));

function open(settings) {
  const grid = redisGrid.open(redisGrid.settings.parse({ url: server.url, ...settings }), {
    namespace: 'test',
  });
  onTestFinished(() => grid.close());
  return grid;
}

test('globs match as they do in Redis', async () => {
  const text = (alphabet, maxLength) =>
    fc.string({ unit: fc.constantFrom(...alphabet), minLength: 1, maxLength });
  const keys = [...new Set(await fc.sample(text('ab-]^*\\é', 4), { seed: 1, numRuns: 300 }))];
  await client.flushall();
  await client.mset(keys.flatMap((key) => [key, '']));
  await fc.assert(
    fc.asyncProperty(text('ab-[]^*?\\', 7), async (glob) => {
      expect(keys.filter(compileGlob(glob)).sort()).toEqual((await client.keys(glob)).sort());
    }),
    { seed: 2, numRuns: 1500 },
  );
});

test('several globs, also overlapping ones, are scanned and heard, less the excluded keys', async () => {
  await client.flushall();
  const grid = open({ keys: ['a:*', 'a:b:*', 'c?,x'], exclude: ['*:lock'] });
  const heard = await listenTo(grid);
  onTestFinished(() => heard.feed.close());
  await client.mset(['a:1', 'a:b:1', 'c1,x', 'c1,y', 'a:lock', 'd'].flatMap((key) => [key, '{}']));
  await heard.feed.barrier();
  expect(heard.ids).toEqual(new Set(['a:1', 'a:b:1', 'c1,x']));
  expect(await scanAll(grid)).toEqual(heard.ids);
});

test('reading keeps no key from being evicted', { tags: 'newer-redis' }, async () => {
  await client.set('idle:string', '{}');
  await client.hset('idle:hash', 'a', 'b');
  const idleTimes = () =>
    Promise.all(['idle:string', 'idle:hash'].map((key) => client.object('IDLETIME', key)));
  await until(async () => Math.min(...(await idleTimes())) >= 2);
  const readings = await readAll(open({ keys: 'idle:*' }), ['idle:string', 'idle:hash']);
  expect(readings.map(({ state }) => state)).toEqual(['present', 'present']);
  expect(Math.min(...(await idleTimes()))).toBeGreaterThanOrEqual(2);
});

test('a key that keeps changing its type is never read as absent', async () => {
  const grid = open({ keys: 'flip' });
  await client.set('flip', '{}');
  for (let round = 0; round < 300; round++) {
    const flip =
      round % 2 ? client.set('flip', '{}') : client.multi().del('flip').hset('flip', 'a', 'b').exec();
    const [[{ state }]] = await Promise.all([readAll(grid, ['flip']), flip]);
    expect(state).toBe('present');
  }
});

test('large values come in chunks of bounded size', async () => {
  const ids = Array.from({ length: 12 }, (_, n) => `large:${n}`);
  for (const id of ids) await client.setrange(id, 2 ** 20 - 1 - ENTRY_OVERHEAD_BYTES, 'x');
  const sizes = [];
  for await (const chunk of open({ keys: 'large:*' }).read(ids)) sizes.push(chunk.length);
  expect(sizes).toEqual([4, 4, 4]);
});

test.each([
  ['localhost', { addresses: [{ host: 'localhost', port: 6379 }], db: 0 }],
  [
    ' rediss://:p%40ss@[::1]:6380/2/ ',
    { addresses: [{ host: '::1', port: 6380 }], db: 2, password: 'p@ss', tls: {} },
  ],
  [
    'redis+sentinel://a,b:1/main/3',
    { addresses: [{ port: 26_379 }, { port: 1 }], db: 3, sentinel: { masterName: 'main' } },
  ],
])('the URL %j is understood', (url, endpoint) => {
  expect(parseRedisUrl(url)).toMatchObject(endpoint);
});

// The module is optional: this runs where the shared server has it.
if ((await sharedClient.command('INFO', 'JSON.GET'))[0]) {
  test('a RedisJSON key is heard and read with exact integers', async () => {
    const id = uniqueName('json');
    const grid = open({ keys: id, url: shared.url });
    const heard = await listenTo(grid);
    onTestFinished(() => Promise.all([heard.feed.close(), sharedClient.del(id)]));
    await sharedClient.call('JSON.SET', id, '$', '{"n":9007199254740993}');
    await until(() => heard.ids.has(id));
    expect(await readAll(grid, [id])).toEqual([
      { id, state: 'present', value: { kind: 'json', bytes: Buffer.from('{"n":9007199254740993}') } },
    ]);
  });
}
