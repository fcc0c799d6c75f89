import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const renamed = {
  pipeline: [{ rename: { n: 'm' } }],
  index: { mappings: { properties: { m: { type: 'keyword' } } } },
};
const asM = (m) => ({ m });
const ended = (rig) => until(async () => (await rig.status()).rebuild === null, { timeout: 60_000 });
const indicesOf = async ({ search, name }) =>
  Object.keys(await search('GET', `/${name}-*`))
    .map((index) => index.slice(name.length))
    .sort();

/**
 * Searches until the returned function is called, which gives every distinct count or error seen.
 * `mayFail(start)` excuses the error of a search that began then and has just ended.
 */
function watchCounts({ search, name }, mayFail = () => false) {
  const seen = new Set();
  let watching = true;
  const done = until(
    async () => {
      const start = performance.now();
      await search('GET', `/${name}/_count`).then(
        ({ count }) => seen.add(count),
        (error) => mayFail(start) || seen.add(String(error)),
      );
      return !watching;
    },
    { interval: 5, timeout: 80_000 },
  );
  return async () => {
    watching = false;
    await done;
    return [...seen];
  };
}

test('a reindex swaps in a whole index without a failed search, and can be rolled back and pruned', async () => {
  const rig = await startRig();
  await rig.fill(range(3000));
  await rig.start();
  await rig.search('PUT', `/${rig.name}-1/_alias/${rig.name}.shop`);
  const counts = watchCounts(rig);
  expect((await rig.call('POST', '/_reindex', rig.document(renamed))).status).toBe(202);
  await rig.fill([0], () => ({ n: -1 }));
  await ended(rig);
  expect(await counts()).toEqual([3000]);
  await rig.flush();
  expect(await rig.indexed(`${rig.name}.shop`)).toEqual({
    ...documentsOf(range(3000), asM),
    'p:0': { m: -1 },
  });
  expect(await rig.ok('GET', '/_meta')).toEqual(rig.document(renamed));
  expect(await indicesOf(rig)).toEqual(['-1', '-2']);

  await rig.remove(range(2000));
  await rig.ok('POST', '/_rollback');
  await ended(rig);
  expect(await rig.indexed()).toEqual(documentsOf(range(1000, 2000)));
  expect(await rig.ok('GET', '/_meta')).toEqual(rig.document());
  expect(await rig.ok('DELETE', '/_previous')).toMatchObject({ removed: 1 });
  expect(await indicesOf(rig)).toEqual(['-1']);
  expect((await rig.call('POST', '/_rollback')).status).toBe(409);
});

test('every _flush during a rebuild shows its change, whichever index is searched', async () => {
  const rig = await startRig();
  await rig.fill(range(500));
  await rig.start();
  await rig.ok('POST', '/_reindex');
  let round = 0;
  do {
    await rig.fill([0], () => ({ n: ++round }));
    await rig.flush();
    expect((await rig.indexed())['p:0']).toEqual({ n: round });
  } while ((await rig.status()).rebuild);
});

test('the old index stays live while the new one is held up; the rebuild can be cancelled, and survives a takeover', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(100));
  const first = await rig.process();
  await rig.start();
  const oldAlias = await rig.writeAlias();
  rig.proxy.intercept((request, forward) =>
    isBulk(request) && !request.path.includes(oldAlias) ? { status: 429 } : forward(),
  );
  const startStuck = async () => {
    await rig.ok('POST', '/_reindex', rig.document(renamed));
    await until(async () => (await rig.status()).rebuild.problem);
  };
  await startStuck();
  await rig.fill([100]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(101)));
  expect((await rig.call('POST', '/_reindex')).status).toBe(409);
  expect((await rig.call('PUT', '/_meta', rig.document({ pipeline: [{ set: { a: 1 } }] }))).status).toBe(409);
  await rig.ok('DELETE', '/_reindex');
  await until(async () => (await indicesOf(rig)).join() === '-1');

  await startStuck();
  rig.api = await rig.sidecar();
  await first.kill();
  rig.proxy.intercept();
  await ended(rig);
  expect(await rig.indexed()).toEqual(documentsOf(range(101), asM));
});

test('a leader that dies between moving the alias and recording it is finished by the next', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(10));
  const first = await rig.process();
  await rig.start();
  rig.proxy.intercept(async ({ path }, forward) => {
    const reply = await forward();
    if (path === '/_aliases') await first.kill();
    return reply;
  });
  await rig.ok('POST', '/_reindex', rig.document(renamed));
  await first.exited;
  rig.api = await rig.sidecar();
  await rig.fill([10]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(11), asM));
  await ended(rig);
  expect((await rig.status()).previous).toBe(1);
});

test('the swap is refused when documents of the old index fail in the new one, unless forced', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.fill([5], () => ({ n: 1000 }));
  await rig.redis.set('p:never', 'fails in both');
  await rig.start();
  await rig.ok(
    'POST',
    '/_reindex',
    rig.document({ index: { mappings: { properties: { n: { type: 'byte' } } } } }),
  );
  await until(async () => /refused: 1 document that/.test((await rig.status()).rebuild.problem.cause));
  expect(Object.keys(await rig.indexed())).toHaveLength(6);
  expect((await rig.ok('GET', '/_failures?rebuild=true')).total).toBe(2);
  await rig.ok('POST', '/_reindex?force=true');
  await ended(rig);
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));
});

test('a narrower query may make the new index much smaller', async () => {
  const rig = await startRig();
  await rig.fill(range(300));
  await rig.start();
  await rig.ok('POST', '/_reindex', rig.document({ redis: { query: 'n < 5' } }));
  await ended(rig);
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));
});

test('an empty new index is not swapped in for a full one', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.ok('POST', '/_reindex', rig.document({ redis: { keys: 'typo:*' } }));
  await until(async () => /is empty/.test((await rig.status()).rebuild.problem.cause));
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));
});

test('an adopted concrete index becomes an alias, and a copy is kept for the rollback', async () => {
  const rig = await startRig({ proxied: true });
  await rig.search('PUT', `/${rig.name}/_doc/p:0?refresh=true`, { n: -1 });
  await rig.fill(range(50));
  await rig.start({ index: { adopt: true } });
  // The server fails a search that is under way as it removes the concrete index. No other may fail.
  let removalEnd = 0;
  rig.proxy.intercept(async ({ body }, forward) => {
    if (!body.includes('remove_index')) return forward();
    removalEnd = Infinity;
    const reply = await forward();
    removalEnd = performance.now();
    return reply;
  });
  const counts = watchCounts(rig, (start) => start < removalEnd);
  await rig.ok('POST', '/_reindex', rig.document(renamed));
  await ended(rig);
  expect(await counts()).toEqual([50]);
  expect(await rig.indexed()).toEqual(documentsOf(range(50), asM));
  await rig.fill([50]);
  await rig.ok('POST', '/_rollback');
  await ended(rig);
  expect(await rig.indexed()).toEqual(documentsOf(range(51)));
});

test('a swap that the server refuses leaves no copy behind, says why, and can be cancelled', async () => {
  const rig = await startRig({ proxied: true });
  await rig.search('PUT', `/${rig.name}`);
  await rig.fill(range(5));
  await rig.start();
  rig.proxy.intercept(({ path }, forward) => (path === '/_aliases' ? { status: 403 } : forward()));
  await rig.ok('POST', '/_reindex');
  await until(async () => /HTTP 403/.test((await rig.status()).rebuild.problem.cause));
  await until(async () => (await rig.call('DELETE', '/_reindex')).status === 200);
  await rig.fill([5]);
  await rig.flush();
  expect(Object.keys(await rig.search('GET', `/${rig.name}-*`))).toEqual([rig.name]);
  expect(await rig.indexed()).toEqual(documentsOf(range(6)));
});

test('a rebuild swaps all outputs together, and is no way round the brake', async () => {
  const rig = await startRig();
  const copy = `${rig.name}.copy`;
  const outputs = (pipeline) => ({ outputs: [{ index: { index: copy }, pipeline }] });
  await rig.fill(range(300));
  await rig.start(outputs([]));
  await rig.ok('POST', '/_reindex', rig.document(outputs(renamed.pipeline)));
  await ended(rig);
  expect(await rig.indexed(copy)).toEqual(documentsOf(range(300), asM));

  await rig.redis.flushall();
  await rig.problem(/held/);
  await rig.ok('POST', '/_rollback');
  await until(async () => (await rig.status()).rebuild.heldDeletes > 0);
  expect(await rig.indexed(`${rig.name}-1`)).toEqual(documentsOf(range(300)));
});

test('a swap is refused when the grid shrank unannounced', async () => {
  const rig = await startRig();
  const state = await startRedis();
  onTestFinished(state.kill);
  await rig.sidecar({ redis: state.url });
  await rig.redis.multi().set('p:0', '{"n":0}').swapdb(0, 1).exec();
  await rig.fill(range(300));
  // This user's feed cannot detect SWAPDB.
  await rig.redis.acl('SETUSER', 'reader', 'on', '>secret', '~*', '&*', '+@all', '-info', '-@write');
  await rig.start({ redis: { url: rig.server.url, username: 'reader', password: 'secret' } });
  await rig.redis.swapdb(0, 1);
  await rig.ok('POST', '/_reindex');
  await until(async () =>
    /has 1 document, and the live one 300/.test((await rig.status()).rebuild.problem.cause),
  );
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});
