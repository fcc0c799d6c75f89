import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { parseJson } from '../../src/document/json.ts';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const LONG_KEY = `p:${'ß'.repeat(256)}`;
const ODD_KEY = 'p:{"x"}/ü\\%2F?#\n';
const set = (key, value) => ['SET', key, value];

const SCENES = {
  'JSON strings and hashes': {
    river: { redis: { exclude: '*:tmp' }, index: { mappings: { properties: { weight: { type: 'long' } } } } },
    commands: [
      set('p:wide', '{"serial":9223372036854775807}'),
      set('p:notepad', '\uFEFF{\r\n\t"note": "two\\nlines"\r\n}\r\n'),
      set('p:victim', '{"weight":3}'),
      set('p:smuggler', '{"weight":4}\n{"delete":{"_id":"p:victim"}}\n'),
      set(ODD_KEY, '{"weight":5}'),
      set('p:\uFFFDe9', '{"weight":6}'),
      set(LONG_KEY, '{"weight":7}'),
      set(Buffer.from('p:\xff', 'latin1'), '{"weight":8}'),
      set('p:torn', '{"weight":'),
      set('p:words', 'just words'),
      set('p:list', '[1]'),
      set('p:pickled', Buffer.from('80049503000000000000007d942e', 'hex')),
      set('p:heavy', '{"weight":"very"}'),
      set('p:mongo', '{"_id":"507f","weight":9}'),
      set('p:deep', `${'{"a":'.repeat(5000)}1${'}'.repeat(5000)}`),
      ['SETRANGE', 'p:huge', 17 * 2 ** 20, 'x'],
      ['HSET', 'p:hash', 'postcode', '00501', '__proto__', 'plain'],
      set('p:victim:tmp', 'ignored'),
      ['SADD', 'p:members', 'a'],
      ['XADD', 'p:events', '*', 'a', 'b'],
    ],
    indexed: {
      'p:wide': { serial: 9223372036854775807n },
      'p:notepad': { note: 'two\nlines' },
      'p:victim': { weight: 3 },
      [ODD_KEY]: { weight: 5 },
      'p:\uFFFDe9': { weight: 6 },
      'p:hash': JSON.parse('{"postcode":"00501","__proto__":"plain"}'),
    },
    failed: {
      'p:smuggler': /JSON/,
      [LONG_KEY]: /512/,
      'p:\uFFFDff': /UTF-8/,
      'p:torn': /JSON/,
      'p:words': /format/,
      'p:list': /not a JSON object/,
      'p:pickled': /format/,
      'p:heavy': /weight/,
      'p:mongo': /_id/,
      'p:deep': /deep/,
      'p:huge': /size limit/,
    },
  },
  'a pipeline': {
    river: { pipeline: [{ rename: { _id: 'mongo_id' } }, { cast: { cost: 'number', sold: 'boolean' } }] },
    commands: [
      set('p:1', '{"_id":"507f","serial":-9007199254740995}'),
      ['HSET', 'p:2', 'cost', '12.25', 'postcode', '00501', 'sold', 'false'],
      ['HSET', 'p:3', 'cost', '12,25'],
    ],
    indexed: {
      'p:1': { mongo_id: '507f', serial: -9007199254740995n },
      'p:2': { cost: 12.25, postcode: '00501', sold: false },
    },
    failed: { 'p:3': /cost/ },
  },
  text: {
    river: { redis: { format: 'text' } },
    commands: [set('p:1', 'just "words"\n')],
    indexed: { 'p:1': { value: 'just "words"\n' } },
  },
  MessagePack: {
    river: { redis: { format: 'msgpack' } },
    commands: [set('p:1', Buffer.from('81a16e07', 'hex'))],
    indexed: { 'p:1': { n: 7 } },
  },
  'Spring Data': {
    river: { redis: { preset: 'spring-data' } },
    commands: [
      ['HSET', 'p:7', '_class', 'library.Book', 'authors.[0]', 'Ada', 'authors.[1]', 'Bo', 'shelf.row', '4'],
      ['HSET', 'p:7:phantom', 'title', 'copy'],
      ['SADD', 'p:7:idx', 'p:title:x'],
    ],
    indexed: { 'p:7': { authors: ['Ada', 'Bo'], shelf: { row: '4' } } },
  },
};

async function exactDocuments({ name }) {
  const reply = await fetch(`${process.env.GRID_RIVER_TEST_ELASTICSEARCH}/${name}/_search?size=100`);
  return Object.fromEntries(
    parseJson(await reply.text()).hits.hits.map(({ _id, _source }) => [_id, _source]),
  );
}

describe.each(Object.entries(SCENES))('%s', (_title, { river, commands, indexed, failed = {} }) => {
  test.each(['on the first load', 'live'])('%s', async (when) => {
    const rig = await startRig();
    if (when === 'live') await rig.start(river);
    for (const command of commands) await rig.redis.call(...command);
    await rig.start(river);
    expect(await exactDocuments(rig)).toEqual(indexed);
    const reasons = Object.entries(failed).map(([id, reason]) => [id, expect.stringMatching(reason)]);
    expect(await rig.failures()).toEqual(Object.fromEntries(reasons));
    expect(await rig.ok('POST', '/_verify')).toMatchObject({
      missing: 0,
      stale: 0,
      orphaned: 0,
      failed: reasons.length,
    });

    await rig.redis.del(commands.map(([, key]) => key));
    await rig.flush();
    expect(await rig.indexed()).toEqual({});
    expect(await rig.failures()).toEqual({});
  });
});

test('a failed entry keeps its last document, and leaves the list when it is mended', async () => {
  const rig = await startRig();
  await rig.fill([1]);
  await rig.start();
  await rig.redis.set('p:1', 'broken');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 'p:1': { n: 1 } });
  expect(await rig.ok('GET', '/_failures')).toMatchObject({
    total: 1,
    failures: [{ id: 'p:1', timestamp: expect.any(Number) }],
  });
  await rig.fill([1], () => ({ n: 2 }));
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 'p:1': { n: 2 } });
  expect((await rig.status()).failures).toBe(0);
});

test('the failure list is capped and paged, and its excess is counted', async () => {
  const rig = await startRig();
  await rig.redis.mset(range(10_050).flatMap((n) => [`p:${n}`, 'x']));
  await rig.start();
  const pages = await Promise.all([0, 9990].map((from) => rig.ok('GET', `/_failures?from=${from}&size=20`)));
  expect(pages.map(({ total, unlisted, failures }) => [total, unlisted, failures.length])).toEqual([
    [10_050, 50, 20],
    [10_050, 50, 10],
  ]);
  await rig.ok('POST', '/_failures/_retry');
  await rig.flush();
  expect((await rig.status()).failures).toBe(10_050);
  await rig.remove(range(10_050));
  await rig.ok('POST', '/_reconcile');
  await rig.flush();
  expect((await rig.status()).failures).toBe(0);
});

test('too many field names are named as such, and an exclude mends it', async () => {
  const rig = await startRig();
  await rig.fill(range(50), (n) => ({
    n,
    extras: Object.fromEntries(range(40).map((at) => [`f${n}_${at}`, at])),
  }));
  await rig.start();
  const reasons = Object.values(await rig.failures());
  expect(reasons.length).toBeGreaterThan(0);
  for (const reason of reasons) expect(reason).toMatch(/Limit of total fields/);
  await rig.put({ pipeline: [{ exclude: ['extras'] }] });
  await rig.ok('POST', '/_failures/_retry');
  await rig.flush();
  expect(Object.keys(await rig.indexed())).toHaveLength(50);
  expect(await rig.failures()).toEqual({});
});

test('a huge hash is refused without being read, however often it changes, and other keys flow', async () => {
  const rig = await startRig();
  await rig.start();
  for (const part of range(20)) await rig.redis.hset('staging', range(100_000, part * 100_000));
  await rig.redis.rename('staging', 'p:huge');
  for (const n of range(20)) {
    await rig.redis.hset('p:huge', n, 'again');
    await rig.fill([n]);
  }
  await rig.flush();
  expect(await rig.failures()).toEqual({
    'p:huge': expect.stringMatching(/fields; the size limit is 100000/),
  });
  expect(Object.keys(await rig.indexed())).toHaveLength(20);
  const bytesSent = Number(/total_net_output_bytes:(\d+)/.exec(await rig.redis.info('stats'))[1]);
  expect(bytesSent).toBeLessThan(2_000_000);
});

test("Spring Data's delete-then-write saves never make the document vanish", async () => {
  const rig = await startRig();
  await rig.redis.hset('p:1', 'save', 0);
  await rig.start({ redis: { preset: 'spring-data' } });
  for (const save of range(200, 1)) {
    await rig.redis.del('p:1');
    // The pause is the application's, between the two halves of a save.
    await sleep(5);
    await rig.redis.hset('p:1', 'save', save);
  }
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 'p:1': { save: '200' } });
  expect((await rig.status()).counters.deleted).toBe(0);
  await rig.redis.del('p:1');
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
  await until(async () => (await rig.status()).counters.deleted === 1);
});

test('with Spring Data, a key that is forever between saves does not hold up _flush', async () => {
  const rig = await startRig();
  await rig.start({ redis: { preset: 'spring-data' } });
  const flicker = () => rig.redis.multi().hset('p:1', 'a', 'b').del('p:1').exec();
  await flicker();
  const timer = setInterval(flicker, 50);
  await rig.flush().finally(() => clearInterval(timer));
  expect(await rig.indexed()).toEqual({});
});
