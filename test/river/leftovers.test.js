import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const indicesOf = async ({ search, name }) =>
  Object.keys(await search('GET', `/${name}-*`))
    .map((index) => index.slice(name.length))
    .sort();
const generationsIn = async ({ redis, name }) =>
  new Set((await redis.keys(`*gr:${name}:*:meta`)).map((key) => key.split(':')[3])).size;
const isRecordWrite = (rig, { method, path }) =>
  method === 'PUT' && path.startsWith(`/${rig.namespace}/_doc/`);

/** Kills the only sidecar as soon as the server has carried out the request that `isLast` picks, and starts another. */
async function dieDuring(rig, call, isLast) {
  const sidecar = rig.api;
  rig.proxy.intercept(async (request, forward) => {
    const reply = await forward();
    if (isLast(request)) await sidecar.kill();
    return reply;
  });
  await expect(call()).rejects.toThrow();
  rig.proxy.intercept();
  rig.api = await rig.sidecar();
}

async function started() {
  overrideTimings({ cleanupDelayMs: 500, registryPollMs: 250 });
  const rig = await startRig({ proxied: true });
  await rig.fill(range(10));
  await rig.process();
  await rig.start();
  return rig;
}

test("after a kill during a rebuild's cancel, another sidecar removes its index and maps", async () => {
  const rig = await started();
  await rig.ok('POST', '/_pause');
  await rig.ok('POST', '/_reindex');
  await until(async () => (await generationsIn(rig)) === 2);
  await dieDuring(
    rig,
    () => rig.call('DELETE', '/_reindex'),
    (request) => isRecordWrite(rig, request),
  );
  await until(async () => (await indicesOf(rig)).join() === '-1' && (await generationsIn(rig)) === 1);
});

test('and the index of a rebuild that was never stored', async () => {
  const rig = await started();
  await dieDuring(
    rig,
    () => rig.call('POST', '/_reindex'),
    ({ method, path }) => method === 'PUT' && path === `/${rig.name}-2`,
  );
  await until(async () => (await indicesOf(rig)).join() === '-1');
});

test('and the indices that were being pruned', async () => {
  const rig = await started();
  await rig.rebuild();
  await until(async () => !(await rig.search('GET', `/${rig.namespace}/_source/${rig.name}`)).leftovers);
  await dieDuring(
    rig,
    () => rig.call('DELETE', '/_previous'),
    (request) => isRecordWrite(rig, request),
  );
  await until(async () => (await indicesOf(rig)).join() === '-2');
});

test('and the maps and write alias of a river that was being deleted, whose index stays', async () => {
  const rig = await started();
  await dieDuring(
    rig,
    () => rig.call('DELETE', ''),
    (request) => isRecordWrite(rig, request),
  );
  expect((await rig.call('GET', '/_status')).status).toBe(404);
  await until(async () => (await rig.search('GET', `/${rig.namespace}/_source/${rig.name}`)).deleted);
  expect([Object.keys((await rig.searched()).aliases), await generationsIn(rig), await rig.count()]).toEqual([
    [rig.name],
    0,
    10,
  ]);
});
