import { expect, test } from 'vitest';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

/** A leader as a process, and a standby that the test's calls go to. */
async function leaderAndStandby(rig, document) {
  const leader = await rig.process();
  await rig.start(document);
  rig.api = await rig.sidecar();
  await rig.flush();
  await until(async () => (await rig.redis.client('LIST')).match(/flags=\w*t/g).length === 2);
  expect(await rig.status()).toMatchObject({ listener: leader.nodeId, writers: [leader.nodeId] });
  return leader;
}

test.each(['kill', 'freeze', 'stop'])(
  'after a %s, the standby writes recent changes without waiting for its reconcile',
  async (fault) => {
    const rig = await startRig({ proxied: true });
    await rig.fill(range(300));
    const leader = await leaderAndStandby(rig);
    // No reconcile can end, so only the ids that the standby remembered can be written.
    rig.proxy.intercept(({ path }, forward) => (path.includes('scroll') ? { status: 503 } : forward()));
    void leader[fault]();
    await rig.remove(range(290));
    await rig.fill([300]);
    await rig.reaches(documentsOf(range(11, 290)));
    rig.proxy.intercept();
    leader.thaw();
    await rig.flush();
    expect(await rig.indexed()).toEqual(documentsOf(range(11, 290)));
    expect((await rig.status()).heldDeletes).toBe(0);
  },
);

test('a lone sidecar that was frozen past its lease still applies the deletes announced meanwhile', async () => {
  const rig = await startRig();
  await rig.fill(range(300));
  const sidecar = await rig.process();
  await rig.start();
  sidecar.freeze();
  await rig.remove(range(290));
  await until(async () => (await rig.redis.keys('*:lease')).length === 0);
  sidecar.thaw();
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(10, 290)));
});

test("a dead writer's request that lands late overwrites nothing and resurrects nothing", async () => {
  const rig = await startRig({ proxied: true });
  const leader = await leaderAndStandby(rig);
  let late;
  rig.proxy.intercept((request, forward) => {
    if (!isBulk(request) || late) return forward();
    late = forward;
    return new Promise(() => {});
  });
  await rig.redis.mset('p:1', '{"n":-1}', 'p:2', '{"n":-1}');
  await until(() => late);
  await leader.kill();
  await rig.fill([1]);
  await rig.remove([2]);
  await rig.flush();
  await late();
  await rig.search('POST', `/${rig.name}/_refresh`);
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('a listener that Redis drops for its output buffer repairs the gap', async () => {
  const rig = await startRig({ redisArgs: ['--client-output-buffer-limit', 'pubsub 64kb 0 0'] });
  const sidecar = await rig.process();
  await rig.fill(range(3));
  await rig.start();
  sidecar.freeze();
  const noise = range(100).flatMap((n) => [`p:${n}:${'x'.repeat(400)}`, '{}']);
  await until(
    async () => {
      await rig.redis.mset(noise);
      await rig.redis.del(noise);
      return !(await rig.redis.client('LIST')).match(/flags=\w*t/);
    },
    { interval: 0 },
  );
  await rig.remove([0]);
  await rig.fill([3]);
  sidecar.thaw();
  await rig.reaches(documentsOf([1, 2, 3]));
});

test('a leader that loses the search server hands the river to a sidecar that has it', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();
  rig.api = await rig.sidecar({ elasticsearch: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  rig.proxy.intercept(() => ({ status: 502 }));
  await rig.fill(range(5));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));
  expect(await rig.status()).toMatchObject({ listener: rig.api.nodeId, writers: [rig.api.nodeId] });
});

test.each(['kill', 'freeze'])(
  'deletes that are claimed or waiting at a %s of the writer are not lost',
  async (fault) => {
    const rig = await startRig({ proxied: true });
    await rig.fill(range(300));
    const leader = await leaderAndStandby(rig);
    rig.proxy.intercept((request, forward) => (isBulk(request) ? new Promise(() => {}) : forward()));
    for (const n of range(290)) await rig.remove([n]);
    await until(async () => (await rig.status()).pending === 290);
    await leader[fault]();
    rig.proxy.intercept();
    await rig.flush();
    leader.thaw();
    await rig.flush();
    expect(await rig.indexed()).toEqual(documentsOf(range(10, 290)));
  },
);
