import { Cluster, Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { relatedNameIn } from '../../src/change-map/change.ts';
import { currentOutcomes } from '../../src/grid-listener/current-outcomes.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { define } from '../../src/river/definition/definition.ts';
import { renderFor } from '../../src/river/definition/render-for.ts';
import { openSource } from '../../src/river/sync/source/open-source.ts';
import { show } from '../document/rendering.js';
import { startRedis } from '../servers/redis.js';
import { startCluster } from '../servers/redis-topologies.js';
import { until } from '../support/until.js';

const args = ['--notify-keyspace-events', 'KA'];
const range = (count) => Array.from({ length: count }, (_, at) => at);

describe.each([
  ['a lone Redis', () => startRedis({ args }), (url) => new Redis(url)],
  ['a Cluster', () => startCluster({ args, replicas: 0 }), (url) => new Cluster([url])],
])('lookups on %s', (_, start, connect) => {
  let server;
  let redis;
  beforeAll(async () => {
    server = await start();
    redis = connect(server.url);
  });
  afterAll(async () => {
    redis.disconnect();
    await server.stop();
  });

  function open(steps, section) {
    const pipeline = steps.map((step) => (step.key ? { lookup: step } : step));
    const definition = define('r', { type: 'redis', redis: { keys: 'p:*', ...section }, pipeline });
    const source = openSource(definition, { defaultRedis: parseRedisUrl(server.url), namespace: 'n' });
    onTestFinished(() => source.close());
    return source;
  }

  async function partsOf(entries, ...steps) {
    const source = open(steps);
    const ids = entries.map((_, at) => `p:${at}`);
    await Promise.all(entries.map((entry, at) => redis.set(ids[at], JSON.stringify(entry))));
    const parts = [];
    const render = renderFor(source, source.definition.targets[0]);
    for await (const outcomes of currentOutcomes(source.grid, render, ids)) parts.push(outcomes);
    return parts;
  }
  const outcomesOf = async (...all) => (await partsOf(...all)).flat();
  const joined = async (entry, ...steps) => show((await outcomesOf([entry], ...steps))[0]);
  const valueAt = (key, more) => joined({}, { key, into: 'v', ...more });

  test('each type becomes its value', async () => {
    await Promise.all([
      redis.hset('v:hash', { z: '1', a: 'é' }),
      redis.set('v:json', '{"n":9007199254740993,"x":2.0}'),
      redis.incrby('v:counter', 17),
      redis.set('v:text', 'San Francisco'),
      redis.set('v:empty', ''),
      redis.sadd('v:set', 'b', '10', 'a"\n', '語'),
      redis.rpush('v:list', 'b', 'a', 'b'),
      redis.zadd('v:zset', 0.1, 'x', -3, 'y', 'inf', 'z'),
    ]);
    const cases = [
      ['hash', '{"a":"é","z":"1"}'],
      ['hash', '{"z":"1"}', { include: ['z'] }],
      ['hash', '"1"', { member: 'z' }],
      ['json', '{"n":9007199254740993,"x":2.0}'],
      ['counter', '17'],
      ['counter', '"17"', { format: 'text' }],
      ['text', '"San Francisco"'],
      ['empty', '""'],
      ['set', '["10","a\\"\\n","b","語"]'],
      ['list', '["b","a","b"]'],
      ['zset', '["y","x","z"]'],
      ['zset', '0.1', { member: 'x' }],
    ];
    for (const [type, value, more] of cases) expect(await valueAt(`v:${type}`, more)).toBe(`{"v":${value}}`);
    for (const type of ['hash', 'zset', 'none'])
      expect(await valueAt(`v:${type}`, { member: 'no' })).toBe('{}');
    expect(await valueAt('v:zset', { member: 'z' })).toMatch(/^fail: .*score is inf/);
    expect(await valueAt('v:set', { member: 'a' })).toMatch(/^fail: .*"v:set".*needs a hash or a sorted set/);
  });

  test('a value that cannot be read is a failure, and no absence', async () => {
    await Promise.all([
      redis.set('bad:json', '{"a":'),
      redis.set('bad:bytes', Buffer.from([0x81, 0xa1, 0x61, 0x01])),
      redis.sadd('bad:set', Buffer.from([0xff])),
      redis.xadd('bad:stream', '*', 'a', '1'),
      redis.rpush('bad:long', range(100_001)),
    ]);
    const reasons = {
      json: /as JSON/,
      bytes: /lookup's "format"/,
      set: /not UTF-8/,
      stream: /no string/,
      long: /100001 members/,
    };
    for (const [name, reason] of Object.entries(reasons)) {
      const outcome = await valueAt(`bad:${name}`, { required: true });
      expect(outcome).toMatch(`fail: Pipeline step 1 (lookup) failed: the related key "bad:${name}"`);
      expect(outcome).toMatch(reason);
    }
    expect(await valueAt('bad:bytes', { format: 'msgpack' })).toBe('{"v":{"a":1}}');
  });

  test('lists, missing keys and lookups that feed each other', async () => {
    await Promise.all([
      redis.hset('a:1', { city: 'x' }),
      redis.hset('a:2', { city: 'y' }),
      redis.set('c:x', '"X"'),
    ]);
    const byA = { key: 'a:${a}', into: 'a' };
    expect(await joined({ a: 1 }, byA, { key: 'c:${a.city}', into: 'a.name' })).toBe(
      '{"a":{"city":"x","name":"X"}}',
    );
    expect(await joined({ a: [2, 9, null, 2] }, byA)).toBe('{"a":[{"city":"y"},{"city":"y"}]}');
    expect(await joined({ a: [] }, { ...byA, required: true })).toBe('{"a":[]}');
    for (const a of [9, null, undefined]) expect(await joined({ a, n: 1 }, byA)).toBe('{"n":1}');
    for (const a of [9, [1, 9], undefined])
      expect(await joined({ a }, { ...byA, required: true })).toBe('delete: unjoined');
    expect(await joined({ a: {} }, byA)).toMatch(/^fail: .*\$\{a\} is an object/);
    const lines = { kind: 'a', lines: [{ a: 1 }, { a: 9 }] };
    expect(await joined(lines, { key: 'a:${lines.a}', into: 'all' }, { include: ['all'] })).toBe(
      '{"all":[{"city":"x"}]}',
    );
    expect(await joined(lines, { key: '${kind}:${lines.a}', into: 'lines.it' }, { include: ['lines'] })).toBe(
      '{"lines":[{"a":1,"it":{"city":"x"}},{"a":9}]}',
    );
  });

  test('a later step changes only its own document, and every outcome names the keys that were tried', async () => {
    await redis.hset('a:1', { city: 'x' });
    const steps = [
      { key: 'a:${a}', into: 'it', required: true },
      { rename: { 'it.city': 'city' } },
      { filter: 'n is null' },
      { cast: { bad: 'number' } },
    ];
    const outcomes = await outcomesOf(
      [{ a: 1 }, { a: 1 }, { a: 1, n: 1 }, { a: 1, bad: 'x' }, { a: 9 }],
      ...steps,
    );
    expect(outcomes.slice(0, 2).map(({ source }) => JSON.parse(source).city)).toEqual(['x', 'x']);
    expect(outcomes.map(({ action, related: [{ key, state }] }) => `${action} ${key} ${state}`)).toEqual([
      'index a:1 present',
      'index a:1 present',
      'delete a:1 present',
      'fail a:1 present',
      'delete a:9 absent',
    ]);
  });

  test("an entry's text is no glob, and cannot name the river's own keys", async () => {
    await Promise.all([redis.set('a:1', '1'), redis.set('n:{_gr:x}:meta', '1')]);
    const byRef = { key: '${ref}', into: 'v' };
    expect(await joined({ ref: 'a:*' }, byRef)).toBe('{"ref":"a:*"}');
    for (const more of [{}, { member: 'm' }])
      expect(await joined({ ref: 'n:{_gr:x}:meta' }, { ...byRef, ...more })).toMatch(
        /^fail: .*river's own keys/,
      );
    await redis.del('a:1');
  });

  test('past a limit the entry fails alone, and large joins are made a few at a time', async () => {
    await Promise.all(range(3).map((n) => redis.set(`big:${n}`, 'x'.repeat(6 * 2 ** 20))));
    const entries = [
      [0],
      [1],
      [2],
      [0],
      [0, 1, 2],
      [0, 0, 0],
      range(1001),
      range(1000).fill('no'),
      ['k'.repeat(1021)],
    ];
    const parts = await partsOf(
      entries.map((b) => ({ b })),
      { key: 'big:${b}', into: 'b' },
    );
    expect(parts.flat().map(({ action, reason }) => reason ?? action)).toEqual([
      ...range(4).fill('index'),
      ...[/16 MiB/, /16 MiB/, /more than 1000 related keys/, /index/, /1025 bytes/].map((each) =>
        expect.stringMatching(each),
      ),
    ]);
    for (const part of parts)
      expect(part.filter(({ source }) => source?.length > 1e6).length).toBeLessThan(3);
  });

  test.each(['tracking', 'keyspace'])(
    'the %s feed hears related keys of every type, and no others',
    async (feed) => {
      const heard = new Set();
      const changed = (...change) => heard.add(relatedNameIn(change) ?? `entry ${change[0]}`);
      const source = open(
        [
          { key: `${feed}[\${a}]`, into: 'a' },
          { key: 'p:${boss}', into: 'b' },
        ],
        { feed },
      );
      const subscription = await source.subscribe({ changed, gap() {}, lost() {} });
      onTestFinished(() => subscription.close());
      const key = (name) => `${feed}[{t}${name}]`;
      const hearing = async (write, ...expected) => {
        heard.clear();
        await write();
        await subscription.barrier();
        expect([...heard].sort()).toEqual(expected);
      };
      await hearing(() => redis.sadd(key(1), 'a'), key(1));
      await hearing(() => redis.rpush(key(2), 'a'), key(2));
      await hearing(() => redis.zadd(key(3), 1, 'a'), key(3));
      await hearing(() => redis.rename(key(1), key(4)), key(1), key(4));
      await hearing(() => redis.set('p:1', '{}'), 'entry p:1', 'p:1');
      await hearing(() => redis.set(`${feed}[1]x`, '1'));
      await hearing(
        () => redis.pexpire(key(2), 1).then(() => until(async () => !(await redis.exists(key(2))))),
        key(2),
      );
    },
  );
});

test.each([
  ['that it reads', [], /needs "Kg\$hxelsz"/],
  ['that it has to try', ['--rename-command', 'CONFIG', ''], /lets no list, set, sorted set events through/],
])('a keyspace setting %s is refused for lookups if it leaves collections out', async (_, more, reason) => {
  const server = await startRedis({ args: ['--notify-keyspace-events', 'Kg$hxe', ...more] });
  onTestFinished(server.kill);
  const subscribe = (pipeline) => {
    const definition = define('r', { type: 'redis', redis: { keys: 'p:*', feed: 'keyspace' }, pipeline });
    const source = openSource(definition, { defaultRedis: parseRedisUrl(server.url), namespace: 'n' });
    return source
      .subscribe({ changed() {}, gap() {}, lost() {} })
      .then((feed) => feed.close())
      .finally(() => source.close());
  };
  await subscribe([]);
  await expect(subscribe([{ lookup: { key: 'tags:${$1}', into: 'tags' } }])).rejects.toThrow(reason);
});
