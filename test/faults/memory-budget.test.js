import { expect, test } from 'vitest';
import { overridePoolCapacities, readReservedBytes } from '../support/memory-budget.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const CAPACITY_BYTES = 400_000;
const createValue = (size) => (number) => ({ number, text: 'x'.repeat(size) });

async function waitForRelease({ api }) {
  for (const pool of ['batches', 'claims', 'pages', 'events'])
    await until(async () => (await readReservedBytes(api, pool)) === 0);
}

test.for([
  ['keys', {}],
  ['the fields of a hash', { keys: undefined, hash: 'products' }],
])(
  'blocked indices that read %s stay within the budget, and a healthy river is written',
  async ([, redis]) => {
    overridePoolCapacities({ batches: CAPACITY_BYTES });
    const fixture = await startRig({ proxied: true });
    await fixture.start({ redis: { keys: 'healthy:*' } });
    const blockedRivers = ['a', 'b'].map((suffix) => `${fixture.name}-blocked-${suffix}`);
    const { promise: resumed, resolve: resumeBulks } = Promise.withResolvers();
    const blockedPaths = new Set();
    let blockedBytes = 0;
    fixture.proxy.intercept(async (request, forward) => {
      if (isBulk(request) && request.path.includes('-blocked-') && request.body.includes('"p:')) {
        blockedPaths.add(request.path);
        blockedBytes += request.body.length;
        await resumed;
      }
      return forward();
    });
    const documents = documentsOf(range(200), createValue(5000));
    for (const [id, value] of Object.entries(documents))
      await (redis.hash
        ? fixture.redis.hset(redis.hash, id, JSON.stringify(value))
        : fixture.redis.set(id, JSON.stringify(value)));
    for (const river of blockedRivers)
      await fixture.api.request(
        'PUT',
        `/_river/${river}/_meta`,
        fixture.document({ redis, index: { bulkSize: 50 } }),
      );
    await until(() => blockedPaths.size === blockedRivers.length);

    await fixture.redis.set('healthy:1', '{"number":1}');
    await fixture.flush();
    expect(await fixture.indexed()).toEqual({ 'healthy:1': { number: 1 } });
    expect(blockedBytes).toBeLessThan(CAPACITY_BYTES / 2);

    resumeBulks();
    for (const river of blockedRivers) {
      expect((await fixture.api.request('POST', `/_river/${river}/_flush`)).status).toBe(200);
      expect(await fixture.indexed(river)).toEqual(documents);
    }
    await waitForRelease(fixture);
  },
);

test('values larger than every pool are loaded, and repaired by a reconcile', async () => {
  overridePoolCapacities({ batches: 10_000, claims: 1, pages: 1 });
  const fixture = await startRig();
  const documents = documentsOf(range(6), createValue(50_000));
  await fixture.fill(range(6), createValue(50_000));
  await fixture.start({ index: { bulkSize: 2 } });
  expect(await fixture.indexed()).toEqual(documents);

  await fixture.search('PUT', `/${fixture.name}/_doc/p:1?refresh`, { number: -1 });
  await fixture.ok('POST', '/_verify?repair');
  await fixture.flush();
  expect(await fixture.indexed()).toEqual(documents);
  await waitForRelease(fixture);
});

test('pushed documents larger than the pool are written', async () => {
  overridePoolCapacities({ batches: 10_000 });
  const fixture = await startRig();
  await fixture.sidecar();
  await fixture.ok('PUT', '/_meta', { type: 'push', index: { bulkSize: 2 } });
  const documents = documentsOf(range(6), createValue(50_000));
  const lines = Object.entries(documents).map(([id, doc]) => JSON.stringify({ op: 'add', id, doc }));
  await fixture.ok('POST', '/_changes', lines.join('\n'));
  await fixture.flush();

  expect(await fixture.indexed()).toEqual(documents);
  await waitForRelease(fixture);
});

test("events past the listener's share become a gap, and the reconcile writes their entries", async () => {
  overridePoolCapacities({ events: 2000 });
  const fixture = await startRig();
  await fixture.start();
  const documents = documentsOf(range(500));
  await fixture.redis.mset(Object.entries(documents).flatMap(([id, value]) => [id, JSON.stringify(value)]));
  await fixture.flush();

  expect(await fixture.indexed()).toEqual(documents);
  await until(async () =>
    /cause="overflow".*\} [1-9]/.test((await fixture.api.request('GET', '/metrics')).body),
  );
  await waitForRelease(fixture);
});
