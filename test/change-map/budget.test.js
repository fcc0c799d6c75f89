import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { Claims, emptySettlement } from '../../src/change-map/claims.ts';
import { GenerationMaps } from '../../src/change-map/generation-maps.ts';
import { openPartitions } from '../../src/change-map/open-partitions.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { computeGroupBudget } from '../../src/state-store/state-memory-budget.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { startCluster } from '../servers/redis-cluster.js';
import { startNode } from '../servers/redis-node.js';
import { until as waitUntil } from '../support/until.js';

const MIN_GROUP_BYTES = 256 * 1024;
const WAITS = { restMs: 0, retryMs: 0 };
const createIds = (count, prefix = 'id') => Array.from({ length: count }, (_, n) => `${prefix}:${n}`);

async function connectStore(url) {
  const store = new StateStore(parseRedisUrl(url), 'test', pino({ level: 'silent' }));
  onTestFinished(() => store.close());
  await waitUntil(() => !store.problem);
  return store;
}

async function startStore(args = []) {
  const server = await startNode({ args });
  onTestFinished(server.kill);
  return { server, store: await connectStore(server.url) };
}

/** Opens one map, with a writer, on a Redis that is out of memory. */
async function openFullMap() {
  const { store } = await startStore(['--maxmemory', 1]);
  const owner = { revision: 1, cap: 100_000, confirm: async () => ({ updated: 1, paused: false }) };
  const partitions = openPartitions(store, ['map'], owner, { tell() {} });
  const [map] = partitions.maps;
  const script = "#!lua flags=allow-oom\nredis.call('HSET', KEYS[1], 'token', 'writer')";
  await store.use((redis) => redis.eval(script, 1, map.scripts.leaseKey));
  const claims = new Claims(map, 'writer');
  await claims.recover();
  return { store, partitions, map, claims };
}

test.each([
  ['a tenth of the free memory', 'maxmemory:300000000\nused_memory:100000000', 20e6],
  ['the minimum on a full server', 'maxmemory:1000000000\nused_memory:1000000001', MIN_GROUP_BYTES],
  [
    'a share of a full cache',
    'maxmemory:1000000000\nused_memory:1000000000\nmaxmemory_policy:allkeys-lru',
    5e6,
  ],
  [
    "from the host's memory without maxmemory",
    'maxmemory:0\nused_memory:0\ntotal_system_memory:50000000',
    5e6,
  ],
  ['unknown without a limit', 'used_memory:1000', undefined],
])('the group budget is %s', (_, info, expectedBytes) => {
  expect(computeGroupBudget(info)).toBe(expectedBytes);
});

test('without INFO the budget is fixed, and is the minimum while the server is out of memory', async () => {
  const { server, store } = await startStore(['--rename-command', 'INFO', '']);
  expect(await store.memoryBudget.getMapBudget()).toBe(2 * 1024 * 1024);
  await server.call('CONFIG', 'SET', 'maxmemory', 1);
  await waitUntil(async () => (await store.memoryBudget.getMapBudget()) === MIN_GROUP_BYTES);
});

test('on a Cluster the fullest primary sets the budget, and the maps share it', async () => {
  const cluster = await startCluster();
  onTestFinished(() => Promise.all(cluster.nodes.map((node) => node.kill())));
  await cluster.nodes[2].call('CONFIG', 'SET', 'maxmemory', 1);
  const { memoryBudget } = await connectStore(cluster.url);
  const river = new AbortController();
  memoryBudget.registerMaps(4, river.signal);
  expect(await memoryBudget.getMapBudget()).toBe(MIN_GROUP_BYTES / 4);
  river.abort();
  expect(await memoryBudget.getMapBudget()).toBe(MIN_GROUP_BYTES);
});

test('a full live lane coalesces, and leaves room for a reconcile and then for a _flush', async () => {
  const { map } = await openFullMap();
  const { refused } = await map.mark('live', { add: createIds(2000) });
  expect((await map.inspect()).pending).toBe(2000 - refused.add.length);
  expect(await map.mark('live', { delete: ['id:0', 'new'] })).toMatchObject({
    coalesced: 1,
    refused: { delete: ['new'] },
  });
  expect((await map.mark('scan', { add: createIds(2000, 'scan') })).refused.add.length).toBeLessThan(2000);
  expect(await map.markUrgent(['named'], AbortSignal.abort())).toBeGreaterThan(0);
});

test('direct claims count until they are acked', async () => {
  const { claims } = await openFullMap();
  const claim = await claims.claimDirect(createIds(150), true);
  expect(await claims.claimDirect(createIds(150, 'next'), true)).toBeUndefined();
  await claims.ack(claim, { ...emptySettlement(), done: claim.ids }, WAITS);
  expect(await claims.claimDirect(createIds(150, 'next'), true)).toBeDefined();
});

test.each([
  ['failures are counted', (ids) => ({ failed: ids.map((id) => [id, 'timeout', true]) }), 'unlistedFailures'],
  ['withheld deletes become a gap', (ids) => ({ withheld: ids }), 'gap'],
  ['rechecks become a follow-up', (ids) => ({ done: ids, unanswered: ids }), 'unrecheckedAt'],
])('beyond their share, %s and nothing stays pending', async (_, buildResult, field) => {
  const { map, claims } = await openFullMap();
  await map.mark('live', { add: createIds(450) });
  const before = await map.inspect();
  const claim = await claims.claim(450);
  await claims.ack(claim, { ...emptySettlement(), ...buildResult(claim.ids) }, WAITS);
  const after = await map.inspect();
  expect(after.pending).toBe(0);
  expect(after[field]).toBeGreaterThan(before[field]);
});

test("ids beyond the listener's limit become a gap that does not disrupt a _flush", async () => {
  const { store, partitions, map } = await openFullMap();
  const { signal } = new AbortController();
  store.memoryBudget.registerMaps(1000, signal);
  const before = await map.inspect();
  const changes = createIds(1000).map((id) => [id, 'add']);
  expect(await new GenerationMaps([partitions]).markLive(changes, signal)).toMatchObject({
    overflowed: true,
  });
  expect(await map.inspect()).toMatchObject({ gapCause: 'overflow', disruptiveGap: before.disruptiveGap });
});

test.each([
  ['delete', 'add'],
  ['add', 'delete'],
])('a queued %s enters the map before newer ids with the op %s', async (oldestOp, newerOp) => {
  const { partitions, map, claims } = await openFullMap();
  const maps = new GenerationMaps([partitions]);
  await map.mark('live', { add: createIds(2000) });
  const newerChanges = createIds(100, 'newer').map((id) => [id, newerOp]);
  await maps.markLive([['oldest', oldestOp]], new AbortController().signal);
  await maps.markLive(newerChanges, new AbortController().signal);
  const claim = await claims.claim(10);
  await claims.ack(claim, { ...emptySettlement(), done: claim.ids }, WAITS);
  await maps.markQueued();
  expect(maps.takeQueued().map(([id]) => id)).not.toContain('oldest');
});
