import { Cluster, Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { callOnKeyOwner } from '../../src/grid-listener/redis/routed-command.ts';
import { startRedis } from '../servers/redis.js';
import { startCluster } from '../servers/redis-cluster.js';
import { answer, startRedisProxy } from '../support/redis-proxy.js';
import { until } from '../support/until.js';
import { listenTo, readAll } from './conformance.js';

async function startServer(notificationFlags = '') {
  const server = await startRedis({ config: `notify-keyspace-events "${notificationFlags}"` });
  const client = new Redis(server.url);
  onTestFinished(() => Promise.all([client.disconnect(), server.kill()]));
  return { ...server, client };
}

async function subscribe(settings) {
  const grid = redisGrid.open(redisGrid.settings.parse(settings), { namespace: 'test' });
  onTestFinished(() => grid.close());
  const events = await listenTo(grid);
  onTestFinished(() => events.feed.close());
  return { ...events, grid };
}

/** Returns the URL of a proxy whose `HELLO` says Redis 8.10, for a user with the given ACL rules. */
async function imitateRedis810({ client, port }, aclRules) {
  await client.acl('SETUSER', 'reader', 'on', '>secret', '&*', '+@all', ...aclRules);
  const helloReply = answer("{'server', 'redis', 'version', '8.10.0', 'id', 0, 'mode', 'standalone'}");
  const proxy = await startRedisProxy(port, (line, words) => {
    if (line.startsWith('hello')) return helloReply;
    // Omits REDIRECT, since the imitated client id does not exist.
    return line.startsWith('client tracking') && words.toSpliced(3, 2);
  });
  onTestFinished(proxy.stop);
  return proxy.url.replace('//', '//reader:secret@');
}

test('cache misses and TTL changes are no events', async () => {
  const { url, client } = await startServer('KAmn');
  await client.set('p:1', '{}');
  const { grid, feed, ids } = await subscribe({ url, keys: 'p:*', feed: 'keyspace' });
  await client.multi().get('p:missing').expire('p:1', 100).persist('p:1').set('p:2', '{}').exec();
  await readAll(grid, ['p:absent']);
  await feed.barrier();
  expect([...ids]).toEqual(['p:2']);
});

test('a read of a missing hash is no clear', { tags: 'newer-redis' }, async () => {
  const { url } = await startServer('KASm');
  const { grid, feed, gaps } = await subscribe({ url, hash: 'map' });
  await readAll(grid, ['field']);
  await feed.barrier();
  expect([feed.name, gaps]).toEqual(['subkeys', []]);
});

test.each([
  ['can be read', ['-@write'], 'Kg$hxeS'],
  ['has A, which hides o', [], 'KAS'],
  ['must be probed', ['-config'], 'KAS'],
])(
  'on Redis 8.10, subkeys needs the class o, where the setting %s',
  { tags: 'newer-redis' },
  async (_, aclRules, flags) => {
    const server = await startServer(flags);
    const settings = {
      url: await imitateRedis810(server, ['~*', ...aclRules]),
      hash: 'map',
      feed: 'keyspace',
    };
    expect((await subscribe(settings)).feed.name).toBe('keyspace');
    await server.client.config('SET', 'notify-keyspace-events', `${flags}o`);
    expect((await subscribe(settings)).feed.name).toBe('subkeys');
  },
);

test('on Redis 8.10, tracking has no barrier while the ACL denies keys', async () => {
  const server = await startServer();
  const settings = { url: await imitateRedis810(server, ['~p:*']), keys: 'p:*', feed: 'tracking' };
  const { feed, losses } = await subscribe(settings);
  await feed.barrier();
  await server.client.acl('SETUSER', 'reader', 'resetkeys', '~p:1*');
  await expect(feed.barrier()).rejects.toThrow(/access to the key prefixes \["p:"\]/);
  expect(losses).toHaveLength(1);
  const { barrier, barrierProblem } = (await subscribe(settings)).feed;
  expect(barrier).toBeUndefined();
  expect(barrierProblem.cause).toContain('prefixes ["p:"]');
});

test("in a Cluster, a module's command goes to the key's primary without a redirection", async () => {
  const cluster = await startCluster({ primaries: 2, args: ['--rename-command', 'GET', 'JSON.GET'] });
  onTestFinished(cluster.stop);
  const client = new Cluster([cluster.url]);
  onTestFinished(() => client.disconnect());
  for (let index = 0; index < 20; index++) {
    const key = `p:${index}`;
    await client.set(key, index);
    expect(String(await callOnKeyOwner(client, key, 'JSON.GET', key))).toBe(String(index));
  }
  for (const node of cluster.nodes) expect(await node.call('INFO', 'errorstats')).not.toContain('MOVED');
});

test('RMapCache deadlines are reported once, across pages, and again if extended', {
  tags: 'newer-redis',
}, async () => {
  const { url, client } = await startServer('KAS');
  const { feed, ids } = await subscribe({ url, hash: 'map', preset: 'redisson' });
  const idleSet = 'redisson__idle__set:{map}';
  const firstDeadline = Date.now() - 500;
  const deadlines = Array.from({ length: 1500 }, (_, index) => [
    firstDeadline + Math.floor(index / 7),
    `"${index}"`,
  ]);
  await client.zadd(idleSet, ...deadlines.flat(), Date.now() + 3_600_000, '"lasting"');
  await feed.barrier();
  expect(ids.size).toBe(1500);
  ids.clear();
  await client.zadd(idleSet, Date.now() + 3_600_000, '"7"');
  await until(() => ids.size > 0);
  expect([...ids]).toEqual(['7']);
});
