import { readFileSync } from 'node:fs';
import { deflateSync } from 'node:zlib';
import { Cluster } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { Budget } from '../../src/discovery/budget.ts';
import { startCluster } from '../servers/redis-cluster.js';
import { range, startRig } from '../support/rig.js';

const CARS = JSON.parse(readFileSync('node_modules/vega-datasets/data/cars.json', 'utf8'));
/** As Python's str writes each value. */
const asTexts = (object) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, value ?? 'None']));

async function discovered(rig, body) {
  if (!rig.api) await rig.sidecar();
  const reply = await rig.api.request('POST', '/_discover', body);
  expect(reply.status, JSON.stringify(reply.body)).toBe(200);
  return {
    ...reply.body,
    by: Object.fromEntries(reply.body.families.map((family) => [family.keys, family])),
  };
}

const typesOf = ({ fields }) => Object.fromEntries(fields.map(({ path, type }) => [path, type]));
const found = async (rig, q) => (await rig.ok('GET', `/_search?${new URLSearchParams({ q })}`)).total;

async function register(rig, { river }) {
  expect((await rig.ok('PUT', '/_meta', river)).warnings).toEqual([]);
  await rig.flush();
  expect([await rig.failures(), (await rig.status()).warnings]).toEqual([{}, []]);
}

test('real cars beside many other keys give a river whose searches are right, for few reads and no write', async () => {
  const rig = await startRig();
  await Promise.all(CARS.map((car, n) => rig.redis.hset(`car:${n}`, asTexts(car))));
  await rig.redis.mset(
    range(30_000).flatMap((n) => [`geo:us:zip:${n}`, `{"zip":"${String(n).padStart(5, '0')}"}`]),
  );
  await rig.redis.acl('SETUSER', 'reader', 'on', '>secret', '~*', '+@read', '+@connection', '+info', '+role');
  await rig.sidecar();
  await rig.redis.config('RESETSTAT');
  const { by, ...reply } = await discovered(rig, { redis: { username: 'reader', password: 'secret' } });
  const statistics = await rig.redis.info('commandstats');
  expect(Number(/cmdstat_type:calls=(\d+)/.exec(statistics)[1])).toBeLessThan(3000);
  expect(statistics).not.toContain('cmdstat_keys');
  expect(reply).toMatchObject({
    scanned: 30_000 + CARS.length,
    complete: true,
    warnings: [expect.stringContaining('***')],
  });
  expect(JSON.stringify(reply)).not.toContain('"secret"');
  expect(by['geo:us:zip:*']).toMatchObject({
    count: 30_000,
    format: 'json',
    sampled: 500,
    fields: [{ type: 'text' }],
  });

  const cars = (await discovered(rig)).by['car:*'];
  expect(cars).toMatchObject({ name: 'car', count: CARS.length, type: 'hash', format: null });
  expect(typesOf(cars)).toMatchObject({
    Name: 'text',
    Miles_per_Gallon: 'float',
    Horsepower: 'integer',
    Year: 'date',
  });
  expect(cars.guesses).toContain('In "Horsepower", "None" is taken for no value');
  await register(rig, cars);
  expect(await found(rig, 'Miles_per_Gallon:>9')).toBe(CARS.filter((car) => car.Miles_per_Gallon > 9).length);
  expect(await found(rig, 'Year:<1971-01-01 ford')).toBe(
    CARS.filter(({ Year, Name }) => Year < '1971' && /^ford/.test(Name)).length,
  );
  expect((await rig.call('GET', '/_search?q=Horsepower:(')).body.error).toMatchObject({
    type: 'invalid_query',
  });
});

test('what should not be indexed is named, and no secret is shown or indexed', async () => {
  const rig = await startRig();
  const { redis } = rig;
  const profile = JSON.stringify({ city: 'Oslo', apiKey: 'hidden' });
  for (const n of range(3)) {
    await redis.hset(`user:${n}`, {
      name: 'Ann',
      password: 'hidden',
      note: '$2b$hidden',
      profile,
      vector: Buffer.of(0xff),
    });
    await redis.set(`order:${n}`, JSON.stringify({ user_id: n, quantity: n }));
    await redis.mset(
      `lock:${n}`,
      '{}',
      `ratelimit:10.0.0.${n}`,
      1,
      `views:${n}`,
      n,
      `mail:${n}`,
      'eyJhidden-hidden.hiddenhidden.x',
    );
  }
  await redis.mset('session:hidden', '{"user":"hidden"}', Buffer.from('aced0005740001', 'hex'), '{}');
  await redis.rpush('emails', 'hidden');
  await redis.mset('page:1', '\x04\x08{hidden', 'link:1', '{"url":"https://a/?access_token=hidden"}');
  await redis.hset('kryo', Buffer.of(3, 0xe1), 'hidden');
  await redis.hset('raw:1', 'a', Buffer.of(0xff));
  const { by, families } = await discovered(rig);
  expect(JSON.stringify(families)).not.toContain('hidden');
  expect(
    Object.fromEntries(families.map(({ keys, river, reason }) => [keys, river ? 'river' : reason])),
  ).toEqual({
    'user:*': 'river',
    'order:*': 'river',
    'session:*': expect.stringContaining('sessions'),
    'lock:*': expect.stringContaining('locks'),
    'ratelimit:*': expect.stringContaining('rate limiters'),
    'views:*': expect.stringContaining('counters'),
    'mail:*': expect.stringContaining('secret'),
    'link:*': expect.stringContaining('secret'),
    'page:*': expect.stringContaining('No sampled value'),
    'raw:*': expect.stringContaining('raw bytes'),
    kryo: expect.stringContaining('Kryo'),
    emails: expect.stringContaining('queues'),
    '(no text)': expect.stringContaining('StringRedisSerializer'),
  });
  expect(typesOf(by['user:*'])).toMatchObject({
    password: 'secret',
    note: 'secret',
    'profile.apiKey': 'secret',
    vector: 'binary',
  });
  await register(rig, by['order:*']);
  expect((await rig.indexed())['order:1']).toEqual({
    user_id: 1,
    quantity: 1,
    user: { name: 'Ann', profile: { city: 'Oslo' } },
  });
});

test('in a Cluster, it finds formats, compression, lookups and Spring entities, and keeps families apart', async () => {
  const server = await startCluster();
  onTestFinished(server.stop);
  const rig = await startRig({ server: { ...server, client: new Cluster([server.url]) } });
  const { redis } = rig;
  for (const code of ['SFO', 'LAX', 'SEA'])
    await redis.set(`airport:${code}`, deflateSync(`a:1:{s:3:"lat";s:4:"37.6";}`));
  for (const n of range(6)) {
    await redis.set(
      `flight:${n}`,
      JSON.stringify({ '@class': 'air.Flight', origin: n % 2 ? 'SFO' : 'LAX', seats: ['java.lang.Long', n] }),
    );
    await redis.set(`flight:${n}:note`, 'late');
    await redis.hset(`book:${n}`, { _class: 'a.Book', 'tags.[0]': 'x', pages: n });
  }
  await redis.set('flight:count', 6);
  const { by } = await discovered(rig);
  expect(by['airport:*']).toMatchObject({ format: 'php', compression: 'zlib' });
  expect(by['flight:*:note'].river.redis).toEqual({ keys: 'flight:*:note', format: 'text' });
  expect([by['book:*'].river.redis.preset, typesOf(by['book:*'])]).toEqual([
    'spring-data',
    { pages: 'integer', tags: 'text' },
  ]);
  await register(rig, by['flight:*']);
  expect(await rig.count()).toBe(6);
  expect((await rig.indexed())['flight:1']).toEqual({
    origin: 'SFO',
    seats: 1,
    origin_airport: { lat: 37.6 },
  });
});

test('fields that the index would refuse or misread are renamed, cast or left unsearched', async () => {
  const rig = await startRig();
  const counts = (n) => Object.fromEntries(range(60, 60 * n).map((key) => [key, 1]));
  await rig.redis.set(
    'p:0',
    `{"":1,"No.":2,"_id":3,"a":1,"a.b":2,"n":15,"zip":"00501","ratio":NaN,"mixed":1,"day":"2024-01-01","counts":${JSON.stringify(counts(0))}}`,
  );
  await rig.redis.set(
    'p:1',
    JSON.stringify({
      n: 15.5,
      zip: '90210',
      ratio: 0.5,
      mixed: { a: 1 },
      day: 'soon',
      sex: 'None',
      counts: counts(1),
    }),
  );
  const family = (await discovered(rig)).by['p:*'];
  expect(typesOf(family)).toMatchObject({
    unnamed: 'integer',
    No: 'integer',
    source_id: 'integer',
    n: 'float',
    zip: 'text',
    day: 'text',
  });
  await register(rig, family);
  expect([await found(rig, 'n:>15'), await found(rig, 'zip:00501'), await found(rig, 'ratio:*')]).toEqual([
    1, 1, 1,
  ]);
  expect((await rig.indexed())['p:1']).toMatchObject({ sex: null, mixed: { a: 1 } });
});

test('keys with words for ids are one family if their fields are the same, and not otherwise', async () => {
  const rig = await startRig();
  const word = (n) => `${'abcdefghijkl'[n % 12]}x`;
  for (const n of range(240)) {
    await rig.redis.hset(`user:${word(n)}.${word(Math.floor(n / 12))}@example.org`, { name: 'Ann', age: n });
    await rig.redis.hset(`city:${word(n)}:${n}`, { name: 'Oslo', zip: 10_000 + n });
    await rig.redis.hset(`app:${word(n)}:${n}:data`, { [word(n)]: 1, id: n });
    await rig.redis.set(`post.${n}${['', '.lock', '.views'][n % 3]}`, n % 3 ? n : '{"title":"a"}');
  }
  await rig.redis.mset('post.count', 80, 'post.next', 81);
  const { by, families } = await discovered(rig);
  const counts = families
    .filter(({ river, keys }) => river && !keys.startsWith('app:'))
    .map(({ keys, count }) => [keys, count]);
  expect(Object.fromEntries(counts)).toEqual({ 'user:*': 144, 'city:*:*': 240, 'post.*': 80 });
  expect([
    families.filter(({ keys }) => keys.startsWith('app:')).length,
    typesOf(by['city:*:*']).zip,
  ]).toEqual([12, 'text']);
  await register(rig, by['post.*']);
  expect(await rig.count()).toBe(80);
});

test('a river takes every value of its own sample', async () => {
  const rig = await startRig();
  const values = [
    '{"at":{"a":1},"sex":"f","day":[2024,3,31]}',
    '{"at":"","sex":NaN,"day":[2024,3,31,9,5]}',
    '{"at":"N/A"}',
  ];
  await rig.redis.mset(values.flatMap((value, n) => [`p:${n}`, value]));
  await register(rig, (await discovered(rig)).by['p:*']);
  expect(await rig.indexed()).toEqual({
    'p:0': { at: { a: 1 }, sex: 'f', day: '2024-03-31' },
    'p:1': { at: null, sex: null, day: '2024-03-31T09:05:00' },
    'p:2': { at: null },
  });
});

test('a large hash is paged, never read whole', async () => {
  const rig = await startRig();
  await rig.redis.hset(
    'stock',
    range(5000).flatMap((n) => [n, `{"n":${n}}`]),
  );
  expect((await discovered(rig)).by.stock).toMatchObject({
    count: 5000,
    sampled: 500,
    river: { redis: { hash: 'stock' } },
  });
  expect(await rig.redis.info('commandstats')).toMatch(/cmdstat_hscan:calls=1,/);
});

test('a scan stops after a million keys', async () => {
  async function* pages() {
    for (const _ of range(2000)) yield range(1000);
  }
  let seen = 0;
  expect(await new Budget(new AbortController().signal).scan(pages(), () => seen++)).toBe(false);
  expect(seen).toBeLessThan(1_002_000);
});

test('an empty Redis has no family, and a wrong body is refused', async () => {
  const rig = await startRig();
  expect((await discovered(rig, {})).families).toEqual([]);
  for (const [body, reason] of [
    [[], /must be empty, or an object/],
    [{ type: 'push' }, /type must be one of redis/],
    [{ redis: { host: 'a' } }, /redis.host is not a known key/],
  ])
    expect((await rig.api.request('POST', '/_discover', body)).body.error.reason).toMatch(reason);
});
