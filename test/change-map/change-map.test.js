import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ChangeMap } from '../../src/change-map/change-map.ts';
import { Claims } from '../../src/change-map/claims.ts';
import { LeaderToken } from '../../src/change-map/leader-token.ts';
import { Fenced, MapScripts } from '../../src/change-map/map-scripts.ts';
import { Partitions } from '../../src/change-map/partitions.ts';
import { Repairs } from '../../src/change-map/repairs.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { Topic } from '../../src/state-store/topic.ts';
import { startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';

let server;
let store;
beforeAll(async () => {
  server = await startRedis();
  store = new StateStore(parseRedisUrl(server.url), 'test', pino({ level: 'silent' }));
  await until(() => !store.problem);
});
afterAll(() => {
  store.close();
  return server.kill();
});

const ids = (count, prefix = 'id') => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

function mapOf({ tag = uniqueName('map'), revision = 1, cap = 100_000, confirm } = {}) {
  confirm ??= async () => ({ updated: revision, paused: false });
  return new ChangeMap(
    new MapScripts(store, tag, { revision, cap, confirm, advanceRevision: confirm }),
    new Topic(store.bus, tag),
  );
}

const NO_FINDINGS = {
  cause: 'request',
  heldDeletes: 0,
  routedCopies: 0,
  sourceIsEmpty: false,
  countedUpTo: [0],
};
const repairsOf = (map, lease = { async confirm() {}, lose() {} }) =>
  new Repairs(new Partitions([map]), new LeaderToken([map], lease));

async function writerOf(map) {
  const token = uniqueName('token');
  await store.use((redis) => redis.hset(map.scripts.leaseKey, 'token', token));
  const claims = new Claims(map, token);
  await claims.recover();
  const settlement = { done: [], failed: [], withheld: [], retry: [], unanswered: [], indexVersion: 0 };
  const ack = (claim, result = { done: claim.ids }, restMs = 0) =>
    claims.ack(claim, { ...settlement, ...result }, { restMs, retryMs: 0 });
  return { claims, claim: (limit = 100) => claims.claim(limit), ack };
}

test('marks coalesce by id: the latest op wins, and the place in the queue stays', async () => {
  const map = mapOf();
  await map.mark('live', { add: ['z'] });
  await map.mark('live', { add: ['a'] });
  expect(await map.mark('live', { delete: ['z'] })).toMatchObject({ coalesced: 1, full: false });
  const [{ request }] = await map.lookUp(['z']);
  expect(request).toMatchObject({ op: 'delete', timestamp: expect.closeTo(Date.now(), -5) });
  expect(request.since).toBeLessThan(request.seq);
  expect((await (await writerOf(map)).claim()).ids).toEqual(['z', 'a']);
});

test('settled requests are noted during a watch, and forgotten after it', async () => {
  const tag = uniqueName('map');
  const map = mapOf({ tag });
  const writer = await writerOf(map);
  const settle = async (id) => {
    await map.mark('live', { add: [id] });
    await writer.ack(await writer.claim());
  };
  await settle('before');
  const began = await map.watch();
  await settle('during');
  const [before, during] = await map.lookUp(['before', 'during']);
  expect(before.settledAt).toBe(0);
  expect(during.settledAt).toBeGreaterThan(began);

  await store.use((redis) => redis.hset(store.key(tag, 'meta'), 'watchedUntil', began));
  await settle('after');
  expect(await map.lookUp(['during', 'after'])).toMatchObject([{ settledAt: 0 }, { settledAt: 0 }]);
});

test('an id marked during its batch is in no other batch, stays after the ack, and rests until a barrier', async () => {
  const map = mapOf();
  const writer = await writerOf(map);
  await map.mark('live', { add: ['hot', 'cold'] });
  const first = await writer.claim();
  await map.mark('live', { add: ['hot'] });
  expect(await writer.claim()).toEqual({ dueInMs: Infinity });
  await writer.ack(first, undefined, 3_600_000);
  expect(await map.inspect()).toMatchObject({ pending: 1, oldest: first.seq });
  expect((await writer.claim()).dueInMs).toBeGreaterThan(3_000_000);
  await map.barrier();
  const second = await writer.claim();
  expect(second.ids).toEqual(['hot']);
  expect(second.version).toBeGreaterThan(first.version);
  await writer.ack(second);
  expect(await map.inspect()).toMatchObject({ pending: 0, oldest: Infinity });
});

test('a deposed writer can neither claim nor confirm, and its successor redoes its batches', async () => {
  const map = mapOf();
  const old = await writerOf(map);
  await map.mark('live', { add: ['a'] });
  const claim = await old.claim();
  await old.claims.claimDirect(['b "[']);
  const next = await writerOf(map);
  await expect(old.ack(claim)).rejects.toThrow(Fenced);
  await expect(old.claim()).rejects.toThrow(Fenced);
  expect((await next.claim()).ids).toEqual(['a', 'b "[']);
});

test('a full map drops new ids into a gap and still coalesces the ones it has', async () => {
  const map = mapOf({ cap: 3 });
  expect((await map.mark('live', { add: ids(3) })).full).toBe(false);
  const before = await map.inspect();
  expect((await map.mark('live', { add: ['id0'] })).full).toBe(false);
  expect(await map.mark('live', { add: ['id1', 'new'] })).toMatchObject({ full: true, coalesced: 1 });
  const after = await map.inspect();
  expect(after).toMatchObject({ pending: 3, gapCause: 'overflow' });
  expect(after.gap).toBeGreaterThan(before.gap);
});

test('a gap that may have misled a reconcile is not hidden by one that cannot', async () => {
  const map = mapOf();
  await map.raiseGap('topology');
  const { gap } = await map.inspect();
  for (const cause of ['flush', 'overflow']) await map.raiseGap(cause);
  expect(await map.inspect()).toMatchObject({ gapCause: 'overflow', disruptiveGap: gap });
});

test('the scan lane has a cap of its own and a share of each batch, and a live mark leaves it', async () => {
  const map = mapOf();
  const writer = await writerOf(map);
  expect((await map.mark('scan', { load: ids(20_000, 'scan') })).full).toBe(false);
  expect((await map.mark('scan', { load: ['more'] })).full).toBe(true);
  await map.mark('live', { add: [...ids(200, 'live'), 'scan9999'] });
  const claim = await writer.claim(100);
  expect(claim.ids[0]).toBe('scan9999');
  expect(claim.ids.filter(claim.isLoad)).toHaveLength(25);
  await writer.ack(await writer.claim(20_000));
  expect((await map.inspect()).pending).toBe(200);
});

test('after FLUSHALL claims are void, a gap is owed, and no number comes twice', async () => {
  const map = mapOf();
  const old = await writerOf(map);
  await map.mark('live', { add: ['a'] });
  const claim = await old.claim();
  const before = await map.inspect();
  await store.use((redis) => redis.flushall());
  await expect(old.ack(claim)).rejects.toThrow(Fenced);
  await repairsOf(map).closeGaps([before], NO_FINDINGS);
  const after = await map.inspect();
  expect(after.gap).toBeGreaterThan(before.gap);
  expect(after.repaired).toBe(0);
  await map.mark('live', { add: ['a'] });
  expect((await (await writerOf(map)).claim()).version).toBeGreaterThan(claim.version);
});

test.each([
  ['store a checkpoint', (repairs) => repairs.saveCheckpoint('{}')],
  ['allow a delete', (repairs, state) => repairs.allowDeletes(['a'], [state])],
  ['close a gap', (repairs, state) => repairs.closeGaps([state], NO_FINDINGS)],
  ['hold deletes', (repairs, state) => repairs.closeGaps([state], { ...NO_FINDINGS, heldDeletes: 100 })],
])('a deposed leader cannot %s, and learns that it is deposed', async (_, attempt) => {
  const map = mapOf();
  let isLost = false;
  const old = repairsOf(map, { async confirm() {}, lose: () => (isLost = true) });
  await old.checkToken();
  const next = repairsOf(map);
  await next.checkToken();
  await expect(attempt(old, await map.inspect())).rejects.toThrow(Fenced);
  expect(isLost).toBe(true);
  expect(await map.inspect()).toMatchObject({ pending: 0, repaired: 0, heldDeletes: 0 });
  expect(await next.readCheckpoint()).toBeUndefined();
});

test('a new revision keeps pending changes, is a gap, and shuts the old one out', async () => {
  const tag = uniqueName('map');
  let isCurrent = true;
  const old = mapOf({
    tag,
    confirm: async () => (isCurrent ? { updated: 1, paused: false } : Promise.reject(new Error('revised'))),
  });
  await old.mark('live', { add: ['a'] });
  isCurrent = false;
  expect(await mapOf({ tag, revision: 2 }).inspect()).toMatchObject({ pending: 1, gapCause: 'revision' });
  await expect(old.mark('live', { add: ['b'] })).rejects.toThrow('revised');
});

test('marks, claims, acks and gaps run at maxmemory', async ({ onTestFinished }) => {
  const map = mapOf();
  await map.mark('live', { add: ['a'] });
  const writer = await writerOf(map);
  await store.use((redis) => redis.config('SET', 'maxmemory', 1));
  onTestFinished(() => store.use((redis) => redis.config('SET', 'maxmemory', 0)));
  expect((await map.mark('live', { add: ['b'] })).refused).toEqual({});
  await writer.ack(await writer.claim());
  await map.raiseGap('overflow');
  expect(await map.inspect()).toMatchObject({ pending: 0, gapCause: 'overflow' });
});

const readRights = async (map, ids) => (await map.readDeleteRights(ids)).map(([, { right }]) => right);

test('the right to delete survives later marks, ends with an emptying, and is not given by one who missed that', async () => {
  const tag = uniqueName('map');
  const [map, deposed] = [mapOf({ tag }), mapOf({ tag })];
  await map.mark('live', { delete: ['removed'], unknown: ['changed'], add: ['written'] });
  await map.mark('scan', { add: ['removed'], load: ['changed'] });
  const all = ['removed', 'changed', 'written'];
  expect(await readRights(map, [...all, 'other'])).toEqual(['announced', 'announced', 'pending', 'none']);
  await map.syncEmptying(true);
  await map.mark('live', { add: ['removed'] });
  for (const id of all)
    expect(await deposed.mark('live', { delete: [id] })).toMatchObject({ outdated: true });
  expect(await readRights(map, all)).toEqual(['pending', 'pending', 'pending']);
  await map.mark('live', { delete: all });
  expect(await readRights(map, all)).toEqual(['announced', 'announced', 'announced']);
});

test('a hot id whose delete is withheld holds no reconcile up, and keeps what that allows', async () => {
  const map = mapOf();
  const writer = await writerOf(map);
  await map.mark('live', { unknown: ['hot'] });
  const barrier = await map.barrier();
  const claim = await writer.claim();
  await map.mark('live', { unknown: ['hot'] });
  await writer.ack(claim, { withheld: ['hot'] });
  expect((await map.inspect()).oldest).toBeGreaterThan(barrier);
  expect([await map.withheldBefore(barrier), await readRights(map, ['hot'])]).toEqual([
    ['hot'],
    ['announced'],
  ]);
  await map.mark('scan', { allowed: ['hot'] });
  await map.mark('live', { add: ['hot'], unknown: ['hot'] });
  expect(await readRights(map, ['hot'])).toEqual(['authorized']);
  await map.syncEmptying(true);
  expect(await readRights(map, ['hot'])).toEqual(['pending']);
});
