import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { documentsOf, range, startRig, stateApart } from '../support/rig.js';
import { until } from '../support/until.js';

/** No reconcile of the live index can end until the proxy is told otherwise. */
async function stallLiveReconciles(rig) {
  const liveAlias = await rig.writeAlias();
  rig.proxy.intercept(({ path }, forward) =>
    path.includes(`${liveAlias}/_search`) ? { status: 503 } : forward(),
  );
}

const refusedSwap = (rig, pattern) =>
  until(async () => pattern.test((await rig.status()).rebuild.problem.cause), { timeout: 60_000 });

test('after FLUSHDB deletes are held until released, while live changes go on', async () => {
  const rig = await startRig();
  await rig.fill(range(1000));
  await rig.start();
  await rig.redis.flushdb();
  await rig.problem(/1000 deletes are held.*_reconcile\?allow_deletes=true/);
  expect(await rig.call('POST', '/_flush')).toMatchObject({
    status: 408,
    body: { error: { reason: expect.stringContaining('held') } },
  });
  await rig.ok('POST', '/_verify?repair=true');
  await rig.fill([0, 1000]);
  await rig.reaches(documentsOf(range(1001)));
  await rig.remove([0]);
  await rig.reaches(documentsOf(range(1000, 1)));

  expect((await rig.call('POST', '/_reconcile?allow_deletes=true')).status).toBe(202);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1000]));
  expect(await rig.status()).toMatchObject({ state: 'live', heldDeletes: 0 });

  await rig.fill(range(200));
  await rig.flush();
  await rig.redis.flushdb();
  await rig.problem(/201 deletes are held/);
  await rig.fill(range(200));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(200)));
});

test('a few orphans pass the brake, and so do more than it remembers once released', async () => {
  const rig = await startRig();
  await rig.fill(range(99));
  await rig.start();
  await rig.redis.flushdb();
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
  expect((await rig.status()).warnings).toEqual([expect.stringContaining('empty')]);
  await rig.fill(range(10_500));
  await rig.flush();
  await rig.redis.flushdb();
  await rig.problem(/10500 deletes are held/);
  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
});

test.each([
  ['is emptied', 'auto', (rig) => rig.redis.flushdb()],
  ['restarts empty', 'auto', (rig) => rig.server.restart()],
  ['is emptied with no feed to tell', 'scan', (rig) => rig.redis.flushdb()],
])(
  'when the grid %s in mid-reconcile, nothing is deleted on the partial count',
  async (_what, feed, empty) => {
    const { rig } = await stateApart({ proxied: true });
    await rig.fill(range(5000));
    await rig.start({ redis: { url: rig.server.url, feed } });
    // The walk's last page, a fifth of the index and so within the brake, is compared with an empty grid.
    let scrolls = 0;
    rig.proxy.intercept(async ({ method, path }, forward) => {
      if (method === 'POST' && path === '/_search/scroll' && ++scrolls === 2) {
        await until(async () => (await rig.status()).progress.compared === 4000);
        await empty(rig);
      }
      return forward();
    });
    await rig.ok('POST', '/_reconcile');
    await rig.problem(/deletes are held/);
    expect(await rig.status()).toMatchObject({ heldDeletes: 5000, counters: { deleted: 0 } });
  },
);

test('however few the documents, they are kept when the river is pointed at an empty source', async () => {
  const rig = await startRig();
  const empty = await startRedis();
  onTestFinished(empty.kill);
  await rig.fill(range(3));
  await rig.start();
  await rig.put({ redis: { url: empty.url } });
  await rig.problem(/3 deletes are held/);
  await rig.start();
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
});

test('a release of held deletes does not cover an emptying that comes after it', async () => {
  const { rig, grid } = await stateApart();
  await rig.fill(range(300));
  await rig.start(grid);
  await rig.ok('POST', '/_pause');
  await rig.fill([0]);
  expect(await rig.ok('POST', '/_reconcile?allow_deletes=true')).toMatchObject({ releasedDeletes: 0 });
  // The released pass has begun, and waits for the paused change.
  await until(async () => (await rig.status()).progress);
  await rig.redis.flushdb();
  await rig.ok('POST', '/_verify');
  await rig.ok('POST', '/_resume');
  await rig.problem(/300 deletes are held/);

  expect(await rig.ok('POST', '/_reconcile?allow_deletes=true')).toMatchObject({ releasedDeletes: 300 });
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
});

test('the last good documents of failed entries are held too, also when the failures are retried', async () => {
  const { rig, grid } = await stateApart({ proxied: true });
  await rig.fill(range(300));
  await rig.start(grid);
  await rig.redis.mset(range(160).flatMap((n) => [`p:${n}`, 'no JSON']));
  await rig.flush();
  await stallLiveReconciles(rig);
  await rig.redis.flushdb();
  await rig.problem(/503/);
  await rig.ok('POST', '/_failures/_retry');
  rig.proxy.intercept();
  await rig.problem(/300 deletes are held/);
  await rig.ok('POST', '/_failures/_retry');
  expect((await rig.call('POST', '/_flush')).body.error.reason).toContain('300 deletes are held');
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));

  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await rig.flush();
  expect([await rig.indexed(), await rig.failures()]).toEqual([{}, {}]);
});

test.each([
  ['emptied', (rig) => rig.redis.flushdb()],
  ['restarted empty', (rig) => rig.server.restart()],
])('a standby that takes over does not delete what it heard before the grid was %s', async (_how, empty) => {
  const { rig, join, grid } = await stateApart();
  await rig.start(grid);
  const [leader, standby] = [rig.api, await join()];
  await until(async () => (await rig.redis.client('LIST')).match(/flags=\w*t/g).length === 2);
  await rig.fill(range(300));
  await rig.flush();
  await empty(rig);
  await rig.problem(/300 deletes are held/);
  await leader.close();
  rig.api = standby;
  expect((await rig.call('POST', '/_flush?timeout=60s')).body.error?.reason).toContain(
    '300 deletes are held',
  );
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});

test('nor does a leader that thaws after the emptying', async () => {
  const { rig, join, grid } = await stateApart({ first: 'process' });
  await rig.start(grid);
  const [frozen, standby] = [rig.api, await join()];
  frozen.freeze();
  rig.api = standby;
  await until(async () => (await rig.status()).writers[0] === standby.nodeId);
  await rig.fill(range(300));
  await rig.flush();
  await rig.redis.flushdb();
  await rig.problem(/300 deletes are held/);
  frozen.thaw();
  rig.api = frozen;
  expect((await rig.call('POST', '/_flush?timeout=60s')).body.error?.reason).toContain(
    '300 deletes are held',
  );
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});

test('a much smaller index is not swapped in before the live one has counted its orphans', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(300));
  await rig.start();
  await stallLiveReconciles(rig);
  await rig.redis.flushdb();
  await rig.fill([0]);
  await rig.ok('POST', '/_reindex', rig.document({ pipeline: [{ rename: { n: 'm' } }] }));
  await refusedSwap(rig, /has 1 document, and the live one 300/);
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});

test('nor where no feed tells the live one of the emptying', async () => {
  const { rig, grid } = await stateApart();
  const scanned = { redis: { ...grid.redis, feed: 'scan' }, reconcile: { every: '1h' } };
  await rig.fill(range(300));
  await rig.start(scanned);
  await rig.redis.flushdb();
  await rig.fill([0]);
  await rig.ok('POST', '/_reindex', rig.document({ ...scanned, pipeline: [{ rename: { n: 'm' } }] }));
  await refusedSwap(rig, /swap is refused/);
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});

test('a rollback to another source, which has emptied since, keeps its documents', async () => {
  const rig = await startRig();
  await rig.fill(range(300));
  await rig.redis.set('q:0', '{"n":0}');
  await rig.start();
  await rig.ok('POST', '/_reindex', rig.document({ redis: { keys: 'q:*' } }));
  await until(async () => (await rig.status()).rebuild === null, { timeout: 60_000 });
  await rig.flush();
  await rig.remove(range(300));
  await rig.ok('POST', '/_rollback');
  await until(async () => (await rig.status()).rebuild.heldDeletes === 300);
  expect(await rig.indexed(`${rig.name}-1`)).toEqual(documentsOf(range(300)));
});
