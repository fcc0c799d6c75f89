import { Cluster } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { define } from '../../src/river/definition/definition.ts';
import { OLD_REDIS, startRedis } from '../servers/redis.js';
import { startCluster } from '../servers/redis-cluster.js';
import { writeRedissonMaps } from '../servers/serializers.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const SUBKEYS = ['--notify-keyspace-events', 'KAS'];
const HASH = 'all [*]';
const section = (more) => ({ redis: { keys: undefined, hash: HASH, ...more } });
const fill = (redis, numbers, value) =>
  redis.hset(
    HASH,
    Object.entries(documentsOf(numbers, value)).flatMap(([id, each]) => [id, JSON.stringify(each)]),
  );

test.each([
  ['the setting can be read', []],
  ['only a test write can show it', ['-config']],
])('where Redis names the field and %s, a change costs no pass', async (_, rules) => {
  const rig = await startRig({ redisArgs: SUBKEYS });
  const { redis } = rig;
  await fill(redis, range(3000));
  await redis.acl('SETUSER', 'reader', 'on', '>secret', '~*', '&*', '+@all', ...rules);
  await rig.start(section({ exclude: 'p:9?', username: 'reader', password: 'secret' }));
  expect([await rig.count(), await rig.status()]).toMatchObject([2990, { feed: 'subkeys', warnings: [] }]);
  await redis.config('RESETSTAT');

  await redis.hset(
    HASH,
    'p:1',
    '{"n":-1}',
    'a|1:b,é',
    '{"n":-2}',
    'p:90',
    '{"n":-3}',
    'bad',
    '{',
    Buffer.of(0xff),
    '{}',
  );
  await redis.hdel(HASH, 'p:2', 'p:3');
  await redis.call('HPEXPIRE', HASH, 1, 'FIELDS', 1, 'p:4');
  await redis.expire(HASH, 3600);
  await until(async () => !(await redis.hexists(HASH, 'p:4')));
  await rig.flush();
  expect([await rig.count(), await rig.count({ range: { n: { lt: 0 } } })]).toEqual([2988, 2]);
  expect(Object.values(await rig.failures()).sort()).toEqual([
    expect.stringMatching(/JSON/),
    expect.stringMatching(/not UTF-8/),
  ]);
  expect(await redis.info('commandstats')).not.toMatch(/cmdstat_hscan/);
});

test.each([
  ['subkeys', SUBKEYS],
  ['tracking', []],
])(
  'on the %s feed, a deleted hash meets the brake, and a replaced one is followed',
  async (feed, redisArgs) => {
    const rig = await startRig({ redisArgs });
    await fill(rig.redis, range(300));
    await rig.start(section());
    expect((await rig.status()).feed).toBe(feed);
    await rig.redis.rename(HASH, 'aside');
    await until(async () => (await rig.status()).heldDeletes === 300);
    expect(await rig.count()).toBe(300);
    await rig.redis.hset('aside', 'p:0', '{"n":-1}');
    await rig.redis.hdel('aside', 'p:299');
    await rig.redis.rename('aside', HASH);
    await rig.reaches({ ...documentsOf(range(299)), 'p:0': { n: -1 } });
    await rig.redis.set(HASH, 'text');
    await rig.problem(/is no hash/);
    expect(await rig.count()).toBe(299);
  },
);

test('where Redis cannot name the field, changes arrive by passes, also under steady writes, and status says so', async () => {
  const grid = await startRedis({ version: OLD_REDIS });
  onTestFinished(grid.kill);
  const { redis } = await startRig({ server: grid });
  const rig = await startRig();
  await fill(redis, range(300));
  await rig.start(section({ url: grid.url }));
  expect((await rig.status()).warnings).toEqual([expect.stringContaining('each change costs a pass')]);
  await redis.hdel(HASH, 'p:299');
  await rig.reaches(documentsOf(range(299)));

  let written = 0;
  const timer = setInterval(() => fill(redis, [0], () => ({ n: ++written })), 20);
  onTestFinished(() => clearInterval(timer));
  await fill(redis, [299]);
  await rig.flush();
  clearInterval(timer);
  expect(await rig.count()).toBe(300);
});

test('in a Cluster, with a lookup by the field', async () => {
  const server = await startCluster({ args: SUBKEYS });
  onTestFinished(server.stop);
  const rig = await startRig({ server: { ...server, client: new Cluster([server.url]) } });
  await fill(rig.redis, [1]);
  await rig.start({ ...section(), pipeline: [{ lookup: { key: 'likes:${$1}', into: 'likes' } }] });
  await fill(rig.redis, [2]);
  await rig.redis.incr('likes:p:1');
  await rig.flush();
  expect([await rig.indexed(), (await rig.status()).feed]).toEqual([
    { 'p:1': { n: 1, likes: 1 }, 'p:2': { n: 2 } },
    'subkeys',
  ]);
});

test('the maps that Redisson writes are discovered, and indexed under their own keys', async () => {
  const rig = await startRig({ redisArgs: SUBKEYS });
  await writeRedissonMaps(rig.server.url);
  await rig.sidecar();
  const { families } = (await rig.api.request('POST', '/_discover')).body;
  const keys = ['a "é" 😀\x1f', '7', '9007199254740993'];
  for (const [hash, ids] of Object.entries({
    text: ['a'],
    java: keys,
    json: keys,
    cache: [...keys, 'lasting'],
  })) {
    const { river } = families.find((family) => family.keys === hash);
    expect(river.redis).toEqual({
      hash,
      format: hash === 'java' ? 'java' : 'jackson',
      ...(hash !== 'text' && { preset: 'redisson' }),
    });
    await rig.ok('PUT', '/_meta', river);
    await rig.flush();
    expect(await rig.indexed(), hash).toEqual(Object.fromEntries(ids.map((id) => [id, { n: 1 }])));
  }
  await rig.redis.hdel('cache', '"lasting"');
  await rig.redis.hset('cache', '"7"', '{}');
  await rig.flush();
  expect([await rig.count(), await rig.failures()]).toEqual([
    3,
    { 7: expect.stringContaining('Several fields') },
  ]);
});

test.each([
  [{ keys: 'p:*' }, /redis.hash is .*either keys or the fields/],
  [{ hash: undefined }, /redis.keys is missing/],
  [{ hash: undefined, keys: 'p:*', preset: 'redisson' }, /redis.preset .*"hash"/],
  [{ preset: 'spring-data' }, /redis.preset .*"keys"/],
  [{ hash: 'x:{_gr:a}:meta' }, /river's own keys/],
])('%j is refused', (more, reason) => {
  expect(() => define('a', { type: 'redis', ...section(more) })).toThrow(reason);
});
