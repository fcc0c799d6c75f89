import { expect, test } from 'vitest';
import { actionsOf } from '../support/bulk-faults.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';
import { airport, flights, named, required, tags } from './flights.js';

const CLEAN = { missing: 0, stale: 0, orphaned: 0, failed: 0 };
const isLineageWrite = (request) => isBulk(request) && request.path.includes('-lineage-');

/** Holds the first request that `matches` picks, from now on, until `release` is called. */
function holdFirst(rig, matches) {
  const hold = { isHeld: false };
  const released = new Promise((release) => Object.assign(hold, { release }));
  rig.proxy.intercept(async (request, forward) => {
    if (hold.isHeld || !matches(request)) return forward();
    hold.isHeld = true;
    return released.then(() => forward());
  });
  return hold;
}

test('each kind of change of a related key reaches its dependents in every partition and output', async () => {
  const rig = await startRig();
  const { redis } = rig;
  const output = `${rig.name}.out`;
  await rig.fill(range(6), (n) => ({ a: n % 2 }));
  const country = { lookup: { key: 'c:${from.c}', into: 'country' } };
  await rig.start({
    index: { partitions: 3 },
    pipeline: [airport, country, tags],
    outputs: [{ index: { index: output }, pipeline: [airport] }, { index: { index: `${rig.name}.plain` } }],
  });
  const reconciledAt = await rig.reconciledAt();
  const shows = async (change, byAirport, more = {}) => {
    await change;
    await rig.flush();
    const all = documentsOf(range(6), (n) => ({ a: n % 2, ...byAirport[n % 2], ...more[n] }));
    expect(await rig.indexed()).toEqual(all);
    expect(await rig.indexed(output)).toEqual(
      documentsOf(range(6), (n) => ({ a: n % 2, from: byAirport[n % 2]?.from })),
    );
  };
  const from = { c: 'us' };
  await shows(redis.hset('a:0', from), [{ from }]);
  await shows(redis.set('c:us', 'USA'), [{ from, country: 'USA' }]);
  await shows(redis.rename('a:0', 'a:1'), [{}, { from, country: 'USA' }]);
  await shows(redis.del('c:us'), [{}, { from }]);
  await redis.pexpire('a:1', 1);
  await shows(
    until(async () => !(await redis.exists('a:1'))),
    [],
  );
  await shows(redis.sadd('tags:4', 'b', 'a'), [], { 4: { tags: ['a', 'b'] } });
  expect(await rig.reconciledAt()).toEqual(reconciledAt);
  expect(await rig.indexed(`${rig.name}.plain`)).toEqual(documentsOf(range(6), (n) => ({ a: n % 2 })));
  expect((await rig.status()).writers).toHaveLength(5);
  expect(await rig.lineages()).toHaveLength(2);
});

test('one airport costs one write for each flight that names it, and a right index none', async () => {
  const rig = await flights(
    { pipeline: [airport, { lookup: { key: 'a:${a}', into: 'to' } }] },
    { proxied: true },
  );
  const written = [];
  rig.proxy.intercept((request, forward) => {
    if (isBulk(request) && !isLineageWrite(request))
      written.push(...actionsOf(request.body).map(({ id }) => id));
    return forward();
  });
  await rig.redis.config('RESETSTAT');
  await rig.redis.hset('a:1', 'name', 'new');
  await rig.redis.hset('a:unused', 'name', 'new');
  await until(async () => (await rig.count(named('new'))) === 100);
  await rig.flush();
  expect(await rig.redis.info('commandstats')).not.toContain('cmdstat_scan');
  await rig.ok('POST', '/_reconcile');
  await rig.flush();
  expect(written.sort()).toEqual(
    range(100)
      .map((n) => `p:${3 * n + 1}`)
      .sort(),
  );
});

test('an entry that starts to name a key just as that changes ends with the new value', async () => {
  const rig = await flights({}, { proxied: true });
  // The writer has read the old name, and no record says so yet.
  const hold = holdFirst(rig, isLineageWrite);
  await rig.redis.hset('a:9', 'name', 'old');
  await rig.flush();
  await rig.fill([0], () => ({ a: 9 }));
  await until(() => hold.isHeld);
  await rig.redis.hset('a:9', 'name', 'new');
  expect((await rig.call('POST', '/_flush?timeout=1s')).status).toBe(408);
  hold.release();
  await rig.flush();
  expect((await rig.indexed())['p:0']).toEqual({ a: 9, from: { name: 'new' } });
});

test('a key that waits for its dependents is no difference to _verify, and holds up no live change', async () => {
  const rig = await flights({}, { proxied: true });
  const hold = holdFirst(rig, ({ path }) => /-lineage-.*_search/.test(path));
  await rig.redis.hset('a:0', 'name', 'new');
  await until(() => hold.isHeld);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ ...CLEAN, checked: 300, pending: 100 });
  expect((await rig.status()).pending).toBe(1);
  await rig.redis.hset('a:1', 'name', 'other');
  await rig.fill([300], () => ({ a: 1 }));
  await until(async () => (await rig.count(named('other'))) === 101);
  hold.release();
  await rig.flush();
  expect(await rig.count(named('new'))).toBe(100);
});

test('_verify, _explain and _preview see the joined document', async () => {
  const pipeline = [airport, tags];
  const rig = await flights({ pipeline, redis: { feed: 'scan' }, reconcile: { every: '1h' } });
  await rig.redis.hset('a:1', 'name', 'new');
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ ...CLEAN, checked: 300, stale: 100 });
  expect(await rig.ok('GET', '/_explain/p:1')).toMatchObject({
    verdict: 'stale',
    document: { from: { name: 'new' } },
    indexed: { from: { name: 'old1' } },
    related: [
      { key: 'a:1', state: 'present' },
      { key: 'tags:1', state: 'absent' },
    ],
  });
  const { body } = await rig.api.request(
    'POST',
    '/_river/_preview',
    rig.document({ redis: { keys: 'p:1' }, pipeline: [airport] }),
  );
  expect(body.entries).toMatchObject([{ document: { from: { name: 'new' } }, related: [{ key: 'a:1' }] }]);
  await rig.ok('POST', '/_changes', '{"op":"add","id":"a:1"}');
  await until(async () => (await rig.count(named('new'))) === 100);
});

test('_flush with a related key waits for its dependents, and counts their failures alone', async () => {
  const mappings = { properties: { n: { type: 'long' } } };
  const rig = await flights({
    pipeline: [airport, tags],
    index: { mappings },
    redis: { feed: 'scan' },
    reconcile: { every: '1h' },
  });
  await rig.fill([0, 1], (n) => ({ a: n, n: 'no number' }));
  await rig.flush();
  const reconciledAt = await rig.reconciledAt();
  await rig.redis.hset('a:1', 'name', 'new');
  await rig.redis.sadd('tags:2', 'x');
  expect(await rig.ok('POST', '/_flush', { ids: ['a:1', 'tags:2'] })).toMatchObject({ failures: 1 });
  expect([await rig.count(named('new')), await rig.count({ term: { tags: 'x' } })]).toEqual([99, 1]);
  expect(await rig.reconciledAt()).toEqual(reconciledAt);
  expect((await rig.call('POST', '/_flush', { ids: ['b:1'] })).status).toBe(400);
});

test('an entry that was dropped, filtered or failed comes back when its related key changes', async () => {
  const rig = await startRig();
  await rig.fill(range(3), (n) => ({ a: n }));
  await rig.redis.mset('a:1', '{"closed":true}', 'a:2', '{broken');
  await rig.start({ pipeline: [required, { filter: 'from.closed is null' }] });
  expect([await rig.indexed(), Object.keys(await rig.failures())]).toEqual([{}, ['p:2']]);
  await rig.redis.mset(range(3).flatMap((a) => [`a:${a}`, '{}']));
  await rig.flush();
  expect([await rig.count(), await rig.failures()]).toEqual([3, {}]);
});

test('a lost lineage index is made again, also for the documents that are right', async () => {
  const rig = await flights();
  await rig.search('DELETE', `/${await rig.lineages()}`);
  await rig.redis.hset('a:0', 'name', 'new');
  await rig.ok('POST', '/_flush', { ids: ['a:0'] });
  expect(await rig.count(named('new'))).toBe(100);
  await rig.flush();
  await rig.redis.hset('a:1', 'name', 'later');
  await rig.flush();
  expect(await rig.count(named('later'))).toBe(100);
});

test('a lineage index comes with the first lookup, serves rebuilds and rollbacks, and goes with its use', async () => {
  const rig = await flights({ pipeline: [tags] });
  const renames = async (name, lineages) => {
    await rig.flush();
    await rig.redis.hset('a:0', 'name', name);
    await rig.flush();
    expect([await rig.count(named(name)), (await rig.lineages()).length]).toEqual([100, lineages]);
  };
  expect(await rig.lineages()).toEqual([]);
  await rig.put({ pipeline: [airport] });
  await renames('revised', 1);
  await rig.rebuild();
  await renames('rebuilt', 2);
  await rig.ok('POST', '/_rollback');
  await until(async () => (await rig.status()).rebuild === null);
  expect(await rig.count(named('rebuilt'))).toBe(100);
  await rig.ok('DELETE', '/_previous');
  await renames('rolled back', 1);
  await rig.put();
  expect(await rig.lineages()).toEqual([]);
  await rig.put({ pipeline: [airport] });
  await renames('again', 1);
  await rig.ok('DELETE', '');
  expect(await rig.lineages()).toEqual([]);
  await until(async () => (await rig.redis.keys('*:related}*')).length === 0);
});

test('a reconcile removes the records that have long been empty, and no others', async () => {
  const rig = await flights();
  const [lineage] = await rig.lineages();
  await rig.remove([0]);
  await rig.flush();
  await rig.search('PUT', `/${lineage}/_doc/p:old`, { version: 5, emptySince: 5, related: [], routings: [] });
  await rig.ok('POST', '/_reconcile');
  await rig.flush();
  await rig.search('POST', `/${lineage}/_refresh`);
  const records = await rig.indexed(lineage);
  expect([records['p:old'], records['p:0'].related, records['p:1'].related]).toEqual([
    undefined,
    [],
    ['a:1'],
  ]);
});

test('a key with few dependents does not wait for one with many that changed with it', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(4100), (n) => ({ a: n < 10 ? 'small' : 'large' }));
  await rig.start({ pipeline: [airport] });
  const asksForLarge = ({ path, body }) => /-lineage-.*_search/.test(path) && body.includes('a:large');
  const hold = holdFirst(rig, asksForLarge);
  await rig.redis.mset('a:large', '{"name":"new"}', 'a:small', '{"name":"new"}');
  await until(async () => hold.isHeld && (await rig.status()).pending === 1);
  await until(async () => (await rig.count(named('new'))) === 10);
  hold.release();
  await rig.flush();
  expect(await rig.count(named('new'))).toBe(4100);
});

test('a key that starts beyond the Basic Multilingual Plane is an entry like any other', async () => {
  const rig = await startRig();
  await rig.start({ redis: { keys: '*' } });
  await rig.redis.set('\u{10330}', '{"n":1}');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ '\u{10330}': { n: 1 } });
});
