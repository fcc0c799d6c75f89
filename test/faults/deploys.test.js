import { expect, test } from 'vitest';
import { command, documentsOf, isBulk, once, range, startRig, stateApart } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const isReady = async (sidecar) => (await sidecar.request('GET', '/readyz')).status === 200;
const scanCalls = async ({ redis }) =>
  Number(/cmdstat_scan:calls=(\d+)/.exec(await redis.info('commandstats'))?.[1] ?? 0);

async function joinWhenReady(rig, kind, options) {
  const sidecar = await rig[kind](options);
  await until(() => isReady(sidecar));
  return sidecar;
}

/** Sets and deletes keys until it is stopped, and then gives the documents that they make. */
function keepWriting(rig, documents) {
  let isStopped = false;
  const writing = (async () => {
    for (let n = 0; !isStopped; n++) {
      // Each key changes once, so no later write hides one that was lost.
      await rig.fill([1000 + n]);
      Object.assign(documents, documentsOf([1000 + n]));
      if (n % 20 > 0) {
        await rig.remove([1000 + n - 1]);
        delete documents[`p:${1000 + n - 1}`];
      }
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    return documents;
  })();
  return () => {
    isStopped = true;
    return writing;
  };
}

test.each([
  ['tracking', 'stop'],
  ['tracking', 'kill'],
  ['keyspace', 'kill'],
])(
  'on the %s feed, a rolling restart by %s under writes scans nothing and loses nothing',
  async (feed, end) => {
    const rig = await startRig({ redisArgs: ['--notify-keyspace-events', 'KA'] });
    await rig.fill(range(300));
    const sidecars = [await rig.process()];
    await rig.start({ redis: { feed }, index: { partitions: 2 } });
    sidecars.push(await joinWhenReady(rig, 'process'));
    const before = { scans: await scanCalls(rig), reconciledAt: await rig.reconciledAt() };
    const stopWriting = keepWriting(rig, documentsOf(range(300)));
    for (const _ of range(3)) {
      await sidecars.shift()[end]();
      sidecars.push(await joinWhenReady(rig, 'process'));
    }
    rig.api = sidecars[0];
    const documents = await stopWriting();
    await rig.flush();
    expect(await rig.indexed()).toEqual(documents);
    expect({ scans: await scanCalls(rig), reconciledAt: await rig.reconciledAt() }).toEqual(before);
  },
);

test("a lone sidecar's restart is a gap, and status and the metrics say so", async () => {
  const rig = await startRig();
  await rig.fill(range(3));
  await rig.start();
  await rig.api.close();
  await rig.remove([0]);
  rig.api = await rig.sidecar();
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1, 2]));
  await until(async () => (await rig.status()).reconciles.takeover);
  expect(await rig.status()).toMatchObject({
    reconciles: { load: 1, takeover: 1 },
    targets: [{ reconcileCause: 'takeover' }],
  });
  await until(async () =>
    /grid_river_reconciles_total{.*cause="takeover".*} 1/.test(
      (await rig.api.request('GET', '/metrics')).body,
    ),
  );
});

test('a standby without the proof is ready only after a bounded wait, and leaves the lease to one with it', async () => {
  overrideTimings({ standbyProofTimeoutMs: 4000 });
  const rig = await startRig();
  const leader = await rig.process();
  await rig.start();
  // Its questions never reach the leader.
  await rig.redis.acl('SETUSER', 'mute', 'on', '>x', '~*', '&*', '+@all', '-publish');
  const mute = await rig.sidecar({ redis: rig.server.url.replace('//', '//mute:x@') });
  await until(async () => /catching up/.test((await mute.request('GET', '/readyz')).body.error?.reason));
  rig.api = await joinWhenReady(rig, 'sidecar');
  await until(() => isReady(mute));
  await leader.kill();
  await until(async () => ![leader.nodeId, null].includes((await rig.status()).listener));
  expect((await rig.status()).listener).toBe(rig.api.nodeId);
});

/** Replaces the sidecar each time it has made `allowance` requests that `counts`, until the river is live. */
async function deployUntilLive(rig, counts, allowance) {
  const seen = { deploys: 0, resumed: false };
  let left = allowance;
  rig.proxy.intercept((request, forward) => (counts(request) && left-- <= 0 ? { status: 503 } : forward()));
  for (;;) {
    const isLive = await until(async () => {
      const { state, targets } = await rig.status();
      seen.resumed ||= targets[0]?.progress?.resumed;
      return state === 'live' ? 'yes' : left < 0 && 'no';
    });
    if (isLive === 'yes') return seen;
    expect(++seen.deploys).toBeLessThan(10);
    const old = rig.api;
    rig.api = await joinWhenReady(rig, 'sidecar');
    await old.close();
    left = allowance;
  }
}

test('a first load and a reconcile end, though no sidecar lives as long as either takes', async () => {
  const rig = await startRig({ proxied: true });
  const KEYS = 45_000;
  await rig.fill(range(KEYS));
  await rig.sidecar();
  rig.proxy.intercept((request, forward) => (isBulk(request) ? { status: 503 } : forward()));
  await rig.put({ index: { bulkSize: 1000, settings: { number_of_shards: 2 } } });
  const load = await deployUntilLive(rig, isBulk, 20);
  rig.proxy.intercept();
  await rig.flush();
  expect([load.resumed, load.deploys > 1, await rig.count()]).toEqual([true, true, KEYS]);

  // Differences that no event announced, at both ends of the walk.
  const tamper = (method, id, body) =>
    rig.search(
      method,
      `/${rig.name}/_doc/${id}?version_type=external_gte&version=${Date.now() * 1000}`,
      body,
    );
  await Promise.all([
    tamper('PUT', 'p:7', { n: -1 }),
    tamper('PUT', 'p:orphan', {}),
    tamper('DELETE', 'p:8'),
  ]);
  await rig.ok('POST', '/_reconcile');
  const reconcile = await deployUntilLive(rig, ({ path }) => path.includes('scroll'), 18);
  rig.proxy.intercept();
  await rig.flush();
  expect([reconcile.resumed, reconcile.deploys > 0]).toEqual([true, true]);
  await until(async () => (await rig.status()).reconciles.request);
  expect((await rig.status()).reconciles).toEqual({ load: 1, request: 1 });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({
    checked: KEYS,
    missing: 0,
    stale: 0,
    orphaned: 0,
  });
}, 180_000);

test('a pass that goes on after a time without a listener closes only the gap that it began with', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(12_000));
  await rig.sidecar();
  let bulks = 0;
  rig.proxy.intercept((request, forward) => (isBulk(request) && ++bulks > 8 ? { status: 503 } : forward()));
  await rig.put({ index: { bulkSize: 1000 } });
  await until(() => bulks > 8);
  await rig.api.close();
  await rig.fill(range(12_000), () => ({ n: -1 }));
  rig.proxy.intercept();
  rig.api = await rig.sidecar();
  await rig.flush();
  expect(await rig.count({ term: { n: -1 } })).toBe(12_000);
  const { events } = await rig.ok('GET', '/_history');
  expect(events.find(({ cause }) => cause === 'load').message).toMatch(/went on from a checkpoint/);
});

test('a pass that goes on after an unheard emptying weighs the orphans against the documents of today', async () => {
  const { rig, grid, join } = await stateApart({ proxied: true });
  await rig.fill(range(1000));
  await rig.start(grid);
  // The pass counts 1,000 documents, most are then deleted, and it stalls after its checkpoint.
  let isStalled = false;
  const deleteMost = once(async () => {
    await rig.remove(range(700));
    await rig.reaches(documentsOf(range(300, 700)));
    rig.proxy.intercept(({ path }, forward) => {
      isStalled ||= path.includes('_refresh');
      return path.includes('_refresh') ? { status: 503 } : forward();
    });
  });
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path.includes('scroll')) await deleteMost();
    return forward();
  });
  await rig.ok('POST', '/_reconcile');
  await until(() => isStalled);
  await rig.api.close();
  await rig.redis.flushall();
  rig.proxy.intercept();
  rig.api = await join();
  expect((await rig.call('POST', '/_flush')).body.error?.reason).toMatch(/^300 deletes are held/);
  await rig.reaches(documentsOf(range(300, 700)));
});

test('a walk in ranges rewrites each document once, though one shard is far ahead of the other', async () => {
  const rig = await startRig();
  const KEYS = 42_000;
  await rig.fill(range(KEYS));
  const settings = { number_of_shards: 2, refresh_interval: '50ms' };
  await rig.start({ index: { settings, mappings: { _source: { excludes: ['x'] } } } });
  const action = { index: { _id: 'p:0', version_type: 'external_gte', version: Date.now() * 1000 } };
  await fetch(`${process.env.GRID_RIVER_TEST_ELASTICSEARCH}/${rig.name}/_bulk?filter_path=errors`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-ndjson' },
    body: `${JSON.stringify(action)}\n{"n":0}\n`.repeat(60_000),
  });
  const writes = async () =>
    (await rig.search('GET', `/${rig.name}/_stats/indexing`))._all.primaries.indexing.index_total;
  const before = await writes();
  await rig.search('DELETE', `/${await rig.lineages()}`);
  await rig.flush();
  expect((await writes()) - before).toBeGreaterThanOrEqual(KEYS - 1);
  expect((await writes()) - before).toBeLessThan(1.2 * KEYS);
});

test('a walk in ranges rewrites the documents of writes that Redis lost', async () => {
  const rig = await startRig();
  await rig.fill(range(21_000));
  await rig.start({ index: { mappings: { _source: { excludes: ['x'] } } } });
  await rig.redis.save();
  await rig.fill(range(50), () => ({ n: -1 }));
  await rig.flush();
  expect(await rig.count({ term: { n: -1 } })).toBe(50);
  await rig.server.kill();
  await rig.server.restart();
  await rig.flush();
  expect(await rig.count({ term: { n: -1 } })).toBe(0);
});

test('without a barrier, what a standby heard before a pass began does not void its checkpoint', async () => {
  const { rig, state, join, grid } = await stateApart({ proxied: true });
  await rig.fill(range(10));
  await rig.start({ redis: { ...grid.redis, feed: 'scan' }, reconcile: { every: '1h' } });
  const sidecars = [rig.api, await join()];
  await until(() => isReady(sidecars[1]));
  await command(state, 'client', 'kill', 'type', 'normal');
  for (const { request } of sidecars)
    expect((await request('POST', `/_river/${rig.name}/_flush`)).status).toBe(200);
  await rig.fill([10]);
  let isStalled = false;
  rig.proxy.intercept((request, forward) => {
    isStalled ||= isBulk(request);
    return isBulk(request) ? { status: 503 } : forward();
  });
  await rig.ok('POST', '/_reconcile');
  const [checkpoint] = await command(state, 'keys', '*checkpoint');
  await until(async () => isStalled && (await command(state, 'hget', checkpoint, 'pass')));
  const { listener } = await rig.status();
  rig.api = sidecars.find(({ nodeId }) => nodeId !== listener);
  await sidecars.find(({ nodeId }) => nodeId === listener).close();
  const progress = await until(async () => {
    const status = await rig.status();
    return status.listener === rig.api.nodeId && status.progress;
  });
  expect(progress.resumed).toBe(true);
});
