import { Cluster, Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { startCluster, startSentinel } from '../servers/redis-topologies.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

async function rigOn(server, client) {
  onTestFinished(server.stop);
  return startRig({ server: { url: server.url, client: client.on('error', () => {}) } });
}

const clusterClient = ({ nodes }) => new Cluster(nodes.map(({ port }) => ({ host: '127.0.0.1', port })));

test('a Cluster is followed through a failover, a new primary and resharding during the load, and the death of its seed node', async () => {
  const cluster = await startCluster({ replicas: 1 });
  const rig = await rigOn(cluster, clusterClient(cluster));
  await rig.fill(range(3000));
  await rig.redis.hset('p:hash', 'a', 'b');
  const expected = { ...documentsOf(range(3000)), 'p:hash': { a: 'b' } };
  await rig.sidecar();
  await rig.put({ index: { partitions: 3, maxDocsPerSecond: 300 } });
  await until(async () => (await rig.status()).counters.indexed > 0);
  await cluster.failover(cluster.nodes[1]);
  const added = await cluster.addPrimary();
  await cluster.moveSlots({ from: cluster.nodes[2], to: added, count: 300 });
  await rig.flush();
  expect(await rig.indexed()).toEqual(expected);
  expect((await rig.status()).counters.deleted).toBe(0);

  await cluster.nodes[0].call('WAIT', 1, 5000);
  await cluster.nodes[0].kill();
  await cluster.failover(cluster.nodes[0]);
  await until(() => rig.fill(range(500), () => ({ n: -1 })));
  await rig.remove(range(100, 500));
  await rig.flush();
  expect(await rig.indexed()).toEqual({
    ...documentsOf(range(500), () => ({ n: -1 })),
    ...documentsOf(range(2400, 600)),
    'p:hash': { a: 'b' },
  });
}, 180_000);

test.each([
  ['tracking', []],
  ['keyspace', ['--notify-keyspace-events', 'KA', '--rename-command', 'CONFIG', 'HIDDEN']],
])('a primary without slots holds up no %s feed, and is heard once it has some', async (feed, args) => {
  const cluster = await startCluster({ args });
  const empty = await cluster.addPrimary();
  const rig = await rigOn(cluster, clusterClient(cluster));
  await rig.fill([0]);
  await rig.start({ redis: { feed } });
  expect(await rig.indexed()).toEqual(documentsOf([0]));

  await cluster.moveSlots({ to: empty, slots: [await empty.call('CLUSTER', 'KEYSLOT', 'p:1')] });
  await rig.flush();
  await rig.fill([1]);
  await rig.reaches(documentsOf([0, 1]));
});

test('a Valkey Cluster with keyspace notifications is heard on every primary', async () => {
  const cluster = await startCluster({ flavour: 'valkey', args: ['--notify-keyspace-events', 'KA'] });
  const rig = await rigOn(cluster, clusterClient(cluster));
  await rig.start({ redis: { feed: 'keyspace' } });
  await rig.fill(range(100));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(100)));
  expect((await rig.status()).counters.events).toBe(100);
});

test('a Sentinel group is followed through a failover', async () => {
  const group = await startSentinel();
  const rig = await rigOn(group, new Redis(group.nodes[0].url));
  await rig.fill(range(10));
  await rig.start();
  await rig.redis.wait(1, 5000);
  await group.nodes[0].kill();
  const primary = await group.failover();
  await primary.call('DEL', 'p:0');
  await primary.call('SET', 'p:10', '{"n":10}');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(10, 1)));
});

test('no partition keeps the writes that a planned Sentinel failover loses', async () => {
  const group = await startSentinel();
  onTestFinished(group.stop);
  const [old, next] = group.nodes;
  const setAll = (value) =>
    old.call('MSET', ...range(60).flatMap((n) => [`p:${n}`, JSON.stringify(value ?? { n })]));
  await setAll();
  const rig = await startRig();
  for (const nodeId of ['a', 'b', 'c', 'd']) await rig.sidecar({ nodeId });
  await rig.start({ redis: { url: group.url }, index: { partitions: 4 } });
  await until(async () => new Set((await rig.status()).writers).size === 4);
  await until(async () => (await next.call('EXISTS', 'p:59')) === 1);

  await until(() => group.sentinels[0].call('SENTINEL', 'FAILOVER', group.name));
  await until(next.isPrimary, { interval: 1 });
  await setAll({ n: -1 });
  await until(async () => (await group.primary()) === next, { interval: 1 });
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(60)));
});

test('Valkey serves as grid and state store, in a database other than 0', async () => {
  const valkey = await startRedis({ flavour: 'valkey' });
  const url = `${valkey.url}/3`;
  const rig = await rigOn({ ...valkey, url }, new Redis(url));
  await rig.fill([1]);
  await rig.start();
  await rig.fill([2]);
  await rig.redis.move('p:1', 0);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([2]));
});

test('a sidecar that hears of a failover late has what it wrote meanwhile reconciled', async () => {
  // Two groups of one name: a failover that only the first sentinel knows of.
  const [current, deposed] = await Promise.all([startSentinel(), startSentinel()]);
  onTestFinished(deposed.stop);
  const rig = await rigOn(current, new Redis(current.nodes[0].url));
  await rig.fill([0]);
  await rig.sidecar({ nodeId: 'informed' });
  await rig.start();
  await deposed.nodes[0].call('SET', 'p:0', '{"n":-1}');
  await rig.sidecar({ nodeId: 'late', redis: deposed.url });
  await rig.reaches({ 'p:0': { n: -1 } });

  const tell = (...command) => deposed.sentinels[0].call('SENTINEL', ...command);
  await tell('REMOVE', deposed.name);
  await tell('MONITOR', deposed.name, '127.0.0.1', current.nodes[0].port, 1);
  await rig.reaches(documentsOf([0]));
  expect((await rig.status()).listener).toBe('informed');
});
