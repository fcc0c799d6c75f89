import { describe, expect, test } from 'vitest';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const OUTAGES = {
  'a write block': [/cluster_block.*Remove the block/, (rig, on) => rig.block('write', on)],
  'a closed index': [
    /index_closed.*_open/,
    (rig, on) => rig.search('POST', `/${rig.name}/${on ? '_close' : '_open'}`),
  ],
  '429 for every request': [
    /429.*overloaded/,
    (rig, on) =>
      rig.proxy.intercept((request, forward) =>
        on && isBulk(request) && request.path.startsWith(`/${rig.name}-writes`) ? { status: 429 } : forward(),
      ),
  ],
};

test.each(Object.keys(OUTAGES))(
  '%s fails nothing, stops no other river, and is caught up with',
  async (outage) => {
    const [problem, set] = OUTAGES[outage];
    const rig = await startRig({ proxied: true });
    const other = `${rig.name}.other`;
    await rig.fill(range(10));
    await rig.start();
    await rig.api.request('PUT', `/_river/${other}/_meta`, rig.document());
    await set(rig, true);
    await rig.fill(range(10, 10));
    await rig.remove([0]);
    await rig.problem(problem);
    await rig.reaches(documentsOf(range(19, 1)), other);
    expect(await rig.status()).toMatchObject({ state: 'blocked', pending: 11, failures: 0 });
    expect(await rig.call('POST', '/_flush?timeout=200ms')).toMatchObject({
      status: 408,
      body: { error: { reason: expect.stringMatching(problem) } },
    });
    await set(rig, false);
    await rig.reaches(documentsOf(range(19, 1)));
    await until(async () => (await rig.status()).state === 'live');
  },
);

test('in an outage longer than the map can hold, pending stays within the cap and a reconcile catches up', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start({ index: { maxPending: 100 } });
  rig.proxy.intercept(() => Promise.reject(new Error('cut')));
  await rig.fill(range(2000));
  await rig.problem(/Elasticsearch at .* cannot be reached/);
  expect((await rig.status()).pending).toBe(100);
  rig.proxy.intercept();
  await rig.reaches(documentsOf(range(2000)));
  await until(async () => (await rig.status()).gaps.overflow > 0);
});

test('a deleted index is rebuilt whole with its mappings, even if a lone delete comes first', async () => {
  const rig = await startRig();
  await rig.fill(range(200));
  await rig.start({ index: { mappings: { properties: { n: { type: 'short' } } } } });
  await rig.search('DELETE', `/${rig.name}-1`);
  await rig.remove([0]);
  await rig.reaches(documentsOf(range(199, 1)));
  const indices = Object.values(await rig.search('GET', `/${rig.name}-*`));
  expect(indices.map(({ mappings }) => mappings.properties)).toEqual([{ n: { type: 'short' } }]);

  await rig.search('DELETE', `/${rig.name}-1`);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(199, 1)));
});

test('under a cap on request size the batch splits, and only the oversized value fails', async () => {
  const rig = await startRig({ proxied: true });
  rig.proxy.intercept(({ body }, forward) => (body.length > 2 ** 20 ? { status: 413 } : forward()));
  await rig.fill(range(101), (n) => ({ text: 'x'.repeat(n === 100 ? 2_000_000 : 50_000) }));
  await rig.start({ index: { mappings: { enabled: false } } });
  expect(Object.keys(await rig.indexed())).toHaveLength(100);
  expect(await rig.failures()).toEqual({ 'p:100': expect.stringMatching(/too large.*413/) });
});

test('items refused with 429 inside a 200 are retried alone, with the newest value', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();
  const accepted = [];
  let seen = 0;
  rig.proxy.intercept(async (request, forward) => {
    if (!isBulk(request)) return forward();
    const actions = request.body.match(/.*\n.*\n/g).map((text) => ({ text, refused: ++seen % 3 === 0 }));
    const passed = actions.filter(({ refused }) => !refused).map(({ text }) => text);
    const { items } = passed.length > 0 ? JSON.parse((await forward({ body: passed.join('') })).body) : {};
    accepted.push(...passed);
    const refusal = {
      index: { status: 429, error: { type: 'es_rejected_execution_exception', reason: 'queue is full' } },
    };
    return {
      status: 200,
      body: { errors: true, items: actions.map(({ refused }) => (refused ? refusal : items.shift())) },
    };
  });
  await rig.fill(range(90));
  await rig.flush();
  expect(accepted).toHaveLength(90);
  for (const round of range(5)) await rig.fill(range(90), () => ({ n: round }));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(90), () => ({ n: 4 })));
  expect(await rig.failures()).toEqual({});
});

describe('a request that is never answered', () => {
  /** Keeps the next bulk request back, and gives the function that lets it land. */
  async function holdNextBulk(rig, change, answer) {
    let land;
    rig.proxy.intercept((request, forward) => {
      if (!isBulk(request) || land) return forward();
      land = forward;
      return answer();
    });
    await change();
    return until(() => land);
  }

  test('shows as a problem, times out, and when it lands after all the new value stands', async () => {
    overrideTimings({ bulkStallMs: 1000, searchRequestTimeoutMs: 5000 });
    const rig = await startRig({ proxied: true });
    await rig.fill([1]);
    await rig.start();
    const land = await holdNextBulk(
      rig,
      () => rig.remove([1]),
      () => new Promise(() => {}),
    );
    await rig.fill([1], () => ({ n: 2 }));
    await rig.problem(/has not answered a bulk request/);
    await rig.flush();
    await land();
    await rig.search('POST', `/${rig.name}/_refresh`);
    expect(await rig.indexed()).toEqual({ 'p:1': { n: 2 } });
    expect((await rig.status()).problem).toBeNull();
  });

  test.each(['by its ids', 'by a reconcile, if the state is lost'])(
    'is rechecked %s, in case it lands after a tombstone is gone',
    async (how) => {
      overrideTimings({ searchRequestTimeoutMs: 6000 });
      const rig = await startRig({ proxied: true });
      await rig.start({ index: { settings: { gc_deletes: '0s' } } });
      const land = await holdNextBulk(
        rig,
        () => rig.fill([1]),
        () => ({ status: 504 }),
      );
      await rig.remove([1]);
      await rig.flush();
      if (how !== 'by its ids') await rig.redis.flushall().then(rig.flush);
      await until(async () => JSON.parse((await land()).body).errors === false);
      await rig.reaches(documentsOf([1]));
      await rig.reaches({});
    },
  );
});
