import { expect, onTestFinished, test } from 'vitest';
import { PROTOCOL_VERSION } from '../../src/state-store/protocol.ts';
import { reportOlderSidecar } from '../support/older-sidecar.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const getNodesKey = (rig) => `${rig.namespace}:{_gr:group}:nodes`;

async function joinAsOlderSidecar(rig) {
  const removeReport = await reportOlderSidecar(rig.redis, rig.namespace, 'node-1');
  onTestFinished(removeReport);
  return removeReport;
}

test('beside an older sidecar, a new one is ready, refuses river calls and writes no state', async () => {
  overrideTimings({ olderSidecarAbsenceMs: 500 });
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.api.close();
  await rig.redis.del(await rig.redis.keys(`${rig.namespace}:*`));
  const removeReport = await joinAsOlderSidecar(rig);
  await rig.fill([5]);

  rig.api = await rig.sidecar();
  await until(async () => (await rig.api.request('GET', '/readyz')).status === 200);
  for (const [method, path] of [
    ['GET', '/_river'],
    ['PUT', `/_river/${rig.name}/_meta`],
    ['POST', `/_river/${rig.name}/_flush`],
    ['GET', '/_jobs'],
  ]) {
    expect(await rig.api.request(method, path)).toMatchObject({
      status: 503,
      body: {
        error: { type: 'upgrade_pending', reason: expect.stringMatching(/older release.*: node-1\./) },
      },
    });
  }
  await expect(rig.api.submit(rig.name, { op: 'add', id: 'p:5' })).rejects.toThrow('older release');
  expect((await rig.api.request('POST', '/_doctor')).body.findings).toContainEqual(
    expect.objectContaining({ check: 'protocol', result: 'warn', detail: expect.stringContaining('node-1') }),
  );
  expect((await rig.api.request('GET', '/metrics')).status).toBe(200);
  expect((await rig.redis.keys(`${rig.namespace}:*`)).filter((key) => !key.includes(':group}'))).toEqual([]);
  expect(await rig.redis.hkeys(getNodesKey(rig))).toEqual(['node-1']);

  await removeReport();
  await rig.reaches(documentsOf(range(6)));
});

test('a running sidecar releases its leases for an older one, and takes over again with a gap', async () => {
  overrideTimings({ olderSidecarAbsenceMs: 500, stateStoreHeartbeatMs: 250 });
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  const { gaps } = await until(async () => {
    const status = await rig.status();
    return status.gaps.takeover && status;
  });
  const removeReport = await joinAsOlderSidecar(rig);
  await until(async () => (await rig.call('GET', '/_status')).status === 503);
  await until(async () => (await rig.redis.keys(`${rig.namespace}:*:listener`)).length === 0);
  await rig.remove([0]);

  await removeReport();
  await rig.reaches(documentsOf(range(4, 1)));
  await until(async () => (await rig.status()).gaps.takeover > gaps.takeover);
});

test('a _flush that is waiting when an older sidecar joins returns upgrade_pending before its timeout', async () => {
  overrideTimings({ stateStoreHeartbeatMs: 250 });
  const rig = await startRig({ proxied: true });
  await rig.start();
  const bulkReceived = Promise.withResolvers();
  rig.proxy.intercept((request, forward) => {
    if (!isBulk(request)) return forward();
    bulkReceived.resolve();
    return { status: 503 };
  });
  // No event exists for p:1, so a bulk request shows that `_flush` has started.
  const flushing = rig.call('POST', '/_flush?timeout=1h', { ids: ['p:1'] });
  await bulkReceived.promise;
  await joinAsOlderSidecar(rig);
  expect(await flushing).toMatchObject({ status: 503, body: { error: { type: 'upgrade_pending' } } });
});

test('an idle sidecar stays idle when the state store restarts empty, and can be closed', async () => {
  overrideTimings({ olderSidecarAbsenceMs: 3_600_000 });
  const rig = await startRig();
  const removeReport = await joinAsOlderSidecar(rig);
  const sidecar = await rig.sidecar();
  const getErrorType = async () => (await sidecar.request('GET', '/_river')).body.error?.type;
  await until(async () => (await getErrorType()) === 'upgrade_pending');
  await removeReport();
  await rig.server.restart();
  const countPolls = async () =>
    Number(/cmdstat_hgetall:calls=(\d+)/.exec(await rig.redis.info('commandstats'))?.[1]);
  await until(async () => (await countPolls()) >= 3);
  expect(await getErrorType()).toBe('upgrade_pending');
  expect((await sidecar.request('GET', '/readyz')).status).toBe(200);
  expect(await rig.redis.exists(getNodesKey(rig))).toBe(0);

  await sidecar.close();
  await until(async () => !(await rig.redis.client('LIST')).includes('name=grid-river'));
});

test('a connection error after the older sidecars have left is reported as itself', async () => {
  overrideTimings({ olderSidecarAbsenceMs: 500 });
  const rig = await startRig();
  await rig.redis.acl('SETUSER', 'no-channels', 'on', '>x', '~*', 'resetchannels', '+@all');
  const removeReport = await joinAsOlderSidecar(rig);
  const sidecar = await rig.sidecar({ redis: rig.server.url.replace('//', '//no-channels:x@') });
  const getErrorType = async () => (await sidecar.request('GET', '/_jobs')).body.error.type;
  await until(async () => (await getErrorType()) === 'upgrade_pending');
  await removeReport();
  await until(async () => (await getErrorType()) === 'unavailable');
  expect((await sidecar.request('GET', '/readyz')).body.error.reason).toContain('NOPERM');
});

test('sidecars publish their protocol, and one of a newer protocol does not stop them', async () => {
  const rig = await startRig();
  await rig.redis.hset(getNodesKey(rig), 'newer', JSON.stringify({ protocol: PROTOCOL_VERSION + 1 }));
  await rig.start();
  const report = await until(() => rig.redis.hget(getNodesKey(rig), rig.api.nodeId));
  expect(JSON.parse(report).protocol).toBe(PROTOCOL_VERSION);
});
