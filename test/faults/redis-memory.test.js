import { expect, test } from 'vitest';
import { command, documentsOf, range, startRig, stateApart } from '../support/rig.js';
import { until as waitUntil } from '../support/until.js';

const ENTRY_COUNT = 10_000;
/** With it an entry takes about as much memory as a pending id. */
const TEXT = 'x'.repeat(120);
const BUDGET_WARNING = expect.stringContaining('is at its memory budget');

/** Writes in small commands, so that the client's buffers evict nothing. Returns the number of rejected entries. */
async function writeEntries(redis, numbers, version = 0) {
  let rejectedCount = 0;
  for (let offset = 0; offset < numbers.length; offset += 100) {
    const chunk = numbers.slice(offset, offset + 100);
    await redis
      .mset(chunk.flatMap((n) => [`p:${n}`, JSON.stringify({ n, version, text: TEXT })]))
      .catch((error) => {
        if (!error.message.startsWith('OOM')) throw error;
        rejectedCount += chunk.length;
      });
  }
  return rejectedCount;
}

async function countEntries(redis) {
  let entryCount = 0;
  for await (const keys of redis.scanStream({ match: 'p:*', count: 200 })) entryCount += keys.length;
  return entryCount;
}

/** Starts a loaded river, and sets `maxmemory` to the memory in use plus `freeBytes`. */
async function startFullRedis(policy, freeBytes = 0) {
  // Redis allocates a latency histogram at the first use of each command, which is large beside this data.
  const fixture = await startRig({ redisArgs: ['--maxmemory-policy', policy, '--latency-tracking', 'no'] });
  await writeEntries(fixture.redis, range(ENTRY_COUNT));
  await fixture.start();
  const usedBytes = Number(/used_memory:(\d+)/.exec(await fixture.redis.info('memory'))[1]);
  await fixture.redis.config('SET', 'maxmemory', usedBytes + freeBytes);
  return fixture;
}

/** Starts a sidecar whose state store is another Redis than the grid, and is out of memory. */
async function startWithFullStateStore() {
  const { rig: fixture, state, grid, join } = await stateApart();
  await command(state, 'CONFIG', 'SET', 'maxmemory', 1);
  return { fixture, grid, join };
}

const waitForPending = (fixture, count) => waitUntil(async () => (await fixture.status()).pending >= count);

test.each(['allkeys-lru'])(
  'a full cache under %s keeps its entries while search refuses writes, and the index converges afterwards',
  async (policy) => {
    const fixture = await startFullRedis(policy);
    await fixture.block('write', true);
    await writeEntries(fixture.redis, range(1000, ENTRY_COUNT));
    await fixture.problem(/block|held/);
    // Each eviction is a change, which must not evict the next entry.
    let previousCount;
    await waitUntil(
      async () => {
        const entryCount = await countEntries(fixture.redis);
        const isStable = entryCount >= previousCount;
        previousCount = entryCount;
        return isStable;
      },
      { interval: 300 },
    );
    expect(previousCount).toBeGreaterThan(0.8 * ENTRY_COUNT);

    await fixture.block('write', false);
    await waitUntil(
      async () => {
        // After the eviction of a map, the deletes of evicted entries are unannounced and may be held.
        if ((await fixture.status()).heldDeletes > 0)
          await fixture.ok('POST', '/_reconcile?allow_deletes=true');
        await fixture.call('POST', '/_flush?timeout=10s');
        return (await fixture.count()) === (await countEntries(fixture.redis));
      },
      { timeout: 60_000 },
    );
    expect(await fixture.count()).toBeGreaterThan(0.7 * ENTRY_COUNT);
  },
);

test('under noeviction a search outage leaves the free memory to the application', async () => {
  const fixture = await startFullRedis('noeviction', 1_000_000);
  await fixture.block('write', true);
  for (let offset = 0; offset < ENTRY_COUNT; offset += 1000) {
    expect(await writeEntries(fixture.redis, range(1000, offset), 1)).toBe(0);
    await waitForPending(fixture, offset + 1000);
  }
  expect((await fixture.status()).warnings).toContainEqual(BUDGET_WARNING);
  await fixture.block('write', false);
  await fixture.flush();
  expect(await fixture.count({ term: { version: 1 } })).toBe(ENTRY_COUNT);
  expect((await fixture.status()).gaps).not.toHaveProperty('overflow');
});

test('_flush covers queued ids, and ends while newer ones keep arriving', async () => {
  const { fixture, grid } = await startWithFullStateStore();
  await fixture.start({ ...grid, index: { maxDocsPerSecond: 2000 } });
  await writeEntries(fixture.redis, range(2000), 1);
  let isFlushed = false;
  const flush = fixture.flush().finally(() => (isFlushed = true));
  for (let offset = 2000; !isFlushed; offset += 500) {
    await writeEntries(fixture.redis, range(500, offset), 2);
    await waitUntil(async () => isFlushed || (await fixture.status()).pending < 3000);
  }
  await flush;
  expect(await fixture.count({ term: { version: 1 } })).toBe(2000);
  expect((await fixture.status()).warnings).toContainEqual(BUDGET_WARNING);
});

test('queued deletes stay announced, and a blocked index delays no other', async () => {
  const { fixture, grid } = await startWithFullStateStore();
  const outputIndex = `${fixture.name}-output`;
  await fixture.fill(range(1500));
  await fixture.start({ ...grid, outputs: [{ index: { index: outputIndex } }] });
  await fixture.block('write', true);
  await fixture.remove(range(1490, 10));
  await fixture.reaches(documentsOf(range(10)), outputIndex);
  await fixture.block('write', false);
  await fixture.flush();
  expect(await fixture.indexed()).toEqual(documentsOf(range(10)));
});

test('the queued ids of a listener that stops become a gap', async () => {
  const { fixture, grid, join } = await startWithFullStateStore();
  await fixture.start(grid);
  const standby = await join();
  await waitUntil(async () => (await standby.request('GET', '/readyz')).status === 200);
  await fixture.block('write', true);
  await fixture.fill(range(1500));
  await waitForPending(fixture, 1500);
  await fixture.api.close();
  fixture.api = standby;
  await fixture.block('write', false);
  await fixture.flush();
  expect(await fixture.count()).toBe(1500);
});

test('a _flush and a _changes call that name more ids than the budget holds are applied', async () => {
  const { fixture, grid } = await startWithFullStateStore();
  await fixture.start({ redis: { ...grid.redis, feed: 'scan' }, reconcile: { every: '1h' } });
  const ids = range(1500).map((n) => `p:${n}`);
  await writeEntries(fixture.redis, range(1500), 1);
  await fixture.ok('POST', '/_flush?timeout=60s', { ids });
  expect(await fixture.count()).toBe(1500);
  await fixture.fill(range(1500));
  await fixture.api.submit(
    fixture.name,
    ids.map((id) => ({ op: 'add', id })),
  );
  await fixture.reaches(documentsOf(range(1500)));
});

test('a push that exceeds the budget waits for the writer, and gets 429 during a search outage', async () => {
  const { fixture } = await startWithFullStateStore();
  await fixture.ok('PUT', '/_meta', { type: 'push' });
  await fixture.flush();
  const push = (numbers) =>
    fixture.api.submit(
      fixture.name,
      numbers.map((n) => ({ op: 'add', id: `p:${n}`, doc: { n } })),
    );
  await push(range(1500));
  await fixture.flush();
  expect(await fixture.indexed()).toEqual(documentsOf(range(1500)));
  await fixture.block('write', true);
  await expect(push(range(1500))).rejects.toThrow(/free memory/);
  expect((await fixture.status()).pending).toBeLessThan(1500);
});
