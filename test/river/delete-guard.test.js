import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { documentsOf, range, startRig, stateApart } from '../support/rig.js';
import { until } from '../support/until.js';

const published = (n) => ({ n, status: 'published' });
const selectStatus = (status) => ({ redis: { query: `status = '${status}'` } });
const idsOf = (numbers) => numbers.map((n) => `p:${n}`);
const waitForHold = (rig, count) => until(async () => (await rig.status()).heldDeletes === count);

async function countAfterRefresh(rig, index = rig.name) {
  await rig.search('POST', `/${index}/_refresh`);
  return rig.count(undefined, index);
}

/** Returns a directory that contains the module `step`. */
function writeModule(functionSource) {
  const directory = mkdtempSync(join(tmpdir(), 'grid-river-modules-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'step.js'), `export default ${functionSource};`);
  return directory;
}

/** Fails the walk of every reconcile. Samples, look-ups and writes pass. */
function blockReconciles(rig) {
  rig.proxy.intercept(({ path }, forward) => (path.includes('scroll=') ? { status: 503 } : forward()));
}

test.each([
  ['a query', selectStatus('Published')],
  ['a pipeline', { pipeline: [{ jsonata: 'status = "Published" ? $ : null' }] }],
  ['an exclude', { redis: { exclude: 'p:*' } }],
])('%s that drops every entry is a hold, which ends when the edit is reverted', async (_name, edit) => {
  const rig = await startRig();
  await rig.fill(range(600), published);
  await rig.start(selectStatus('published'));
  await rig.put(edit);
  await rig.fill(range(300), published);
  await waitForHold(rig, 600);
  // The application goes on deleting, and the revert must not need a release for that.
  await rig.remove(range(150));
  expect((await rig.call('POST', '/_flush')).body.error.reason).toMatch(
    /600 deletes are held.*revert the edit/,
  );
  expect([await countAfterRefresh(rig), (await rig.status()).state]).toEqual([600, 'blocked']);

  await rig.start(selectStatus('published'));
  expect(await rig.indexed()).toEqual(documentsOf(range(450, 150), published));
  expect(await rig.status()).toMatchObject({ state: 'live', counters: { deleted: 150 } });
});

test('a new cached module that drops every entry is a hold, although no result is cached yet', async () => {
  const rig = await startRig();
  await rig.sidecar({ modules: writeModule('() => null') });
  await rig.fill(range(600));
  await rig.start();
  await rig.put({ index: { bulkSize: 20 }, pipeline: [{ module: 'step', cache: true }] });
  const response = await rig.call('POST', '/_flush?timeout=60s');
  expect(await countAfterRefresh(rig)).toBe(600);
  expect(response.body.error.reason).toContain('600 deletes are held');
});

test('a rolling update to a cached module that drops every entry is a hold', async () => {
  const rig = await startRig();
  const previous = await rig.sidecar({ modules: writeModule('(document) => document') });
  await rig.fill(range(300));
  await rig.start({ pipeline: [{ module: 'step', cache: true }] });
  const next = await rig.sidecar({ modules: writeModule('() => null') });
  await until(async () => (await next.request('GET', '/readyz')).status === 200);
  await previous.close();
  rig.api = next;
  await rig.ok('POST', '/_reconcile');
  const response = await rig.call('POST', '/_flush?timeout=60s');
  expect(await countAfterRefresh(rig)).toBe(300);
  expect(response.body.error.reason).toContain('300 deletes are held');
});

test('an edit does not end a hold that a source clear caused', async () => {
  const { rig, grid } = await stateApart();
  await rig.fill(range(400));
  await rig.start(grid);
  await rig.redis.flushall();
  await waitForHold(rig, 400);
  await rig.fill(range(250));
  await rig.put({ ...grid, index: { bulkSize: 50 } });
  expect((await rig.call('POST', '/_flush')).body.error.reason).toContain('150 deletes are held');
});

test('an edit that drops less than the limit needs no release, and nor do live changes of most entries', async () => {
  const rig = await startRig({ redisArgs: ['--notify-keyspace-events', 'KA'] });
  await rig.fill(range(600), (n) => (n < 200 ? { n } : published(n)));
  await rig.start();
  await rig.start({ redis: { ...selectStatus('published').redis, feed: 'keyspace' } });
  expect(await rig.count()).toBe(400);
  await rig.fill(range(590));
  await rig.flush();
  expect(await rig.count()).toBe(10);
});

test('writes to the same keys of another database delete none of the held documents', async () => {
  const { rig, grid } = await stateApart();
  await rig.fill(range(300));
  await rig.start({ ...grid, index: { partitions: 2 } });
  await rig.redis.flushdb();
  await waitForHold(rig, 300);
  const pairs = idsOf(range(300)).flatMap((id) => [id, '{}']);
  await rig.redis.multi().select(1).mset(pairs).select(0).exec();
  expect((await rig.call('POST', '/_flush')).body.error.reason).toContain('300 deletes are held');
  expect(await countAfterRefresh(rig)).toBe(300);
});

test.each(['tracking', 'keyspace', 'scan'])(
  'ids that _flush names after a FLUSHALL are held, before and after the count: %s feed',
  async (feed) => {
    const { rig, grid } = await stateApart({ proxied: true, redisArgs: ['--notify-keyspace-events', 'KA'] });
    await rig.fill(range(600));
    await rig.start({ redis: { ...grid.redis, feed }, reconcile: { every: '1h' } });
    blockReconciles(rig);
    await rig.redis.flushall();
    const flushing = rig.call('POST', '/_flush?timeout=60s', { ids: idsOf(range(600)) });
    await rig.problem(/503/);
    rig.proxy.intercept();
    expect((await flushing).body.error?.reason).toContain('600 deletes are held');
    expect((await rig.call('POST', '/_flush', { ids: idsOf(range(600)) })).status).toBe(408);
    expect(await countAfterRefresh(rig)).toBe(600);
  },
);

test('after a feed outage, a sample below the limit lets live deletes pass before the count', async () => {
  const { rig, join: startSidecar, grid } = await stateApart({ proxied: true });
  await rig.fill(range(1000));
  await rig.start(grid);
  await rig.api.close();
  blockReconciles(rig);
  rig.api = await startSidecar();
  await rig.problem(/503/);
  await rig.remove(range(20));
  await rig.reaches(documentsOf(range(980, 20)));
});

test('a hold that no source clear announced protects the documents too', async () => {
  const rig = await startRig();
  await rig.start({ redis: { feed: 'scan' }, reconcile: { every: '1h' } });
  await rig.fill(range(300));
  await rig.flush();
  await rig.remove(range(300));
  expect((await rig.call('POST', '/_flush')).status).toBe(408);
  await rig.api.submit(
    rig.name,
    idsOf(range(300)).map((id) => ({ op: 'delete', id })),
  );
  expect((await rig.call('POST', '/_flush')).status).toBe(408);
  expect(await countAfterRefresh(rig)).toBe(300);
});

test('a release authorizes nothing in an index that holds nothing', async () => {
  const rig = await startRig({ proxied: true });
  const output = `${rig.name}-output`;
  const createDocument = (status) => ({
    redis: { feed: 'scan' },
    reconcile: { every: '1h' },
    outputs: [{ index: { index: output }, pipeline: [{ jsonata: `status = "${status}" ? $ : null` }] }],
  });
  await rig.fill(range(300), published);
  await rig.start(createDocument('published'));
  await rig.put(createDocument('Published'));
  expect((await rig.call('POST', '/_flush')).body.error.reason).toContain('300 deletes are held');
  blockReconciles(rig);
  expect(await rig.ok('POST', '/_reconcile?allow_deletes=true')).toMatchObject({ releasedDeletes: 300 });
  await rig.remove(range(300));
  rig.proxy.intercept();
  await until(
    async () => (await rig.status()).targets.map(({ heldDeletes }) => heldDeletes).join() === '300,0',
  );
  expect([await countAfterRefresh(rig), await countAfterRefresh(rig, output)]).toEqual([300, 0]);
});

test('an edit is recorded as a revision gap', async () => {
  const rig = await startRig();
  await rig.start();
  await until(async () => (await rig.status()).reconciles.load === 1);
  const { gaps } = await rig.status();
  await rig.start({ index: { bulkSize: 50 } });
  await until(async () => (await rig.status()).reconciles.revision === 1);
  expect((await rig.status()).gaps).toEqual({ ...gaps, revision: 1 });
});
