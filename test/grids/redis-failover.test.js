import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { RedisLink } from '../../src/redis/link.ts';
import { startRedis } from '../servers/redis.js';
import { startCluster, startSentinel } from '../servers/redis-topologies.js';
import { until } from '../support/until.js';
import { listenTo, readAll } from './conformance.js';

function open(url) {
  const grid = redisGrid.open(redisGrid.settings.parse({ url, keys: 'k' }), { namespace: 'test' });
  onTestFinished(() => grid.close());
  return { grid, read: async () => String((await readAll(grid, ['k']))[0].value?.bytes) };
}

test('a primary that Sentinel has replaced is not read, though it still takes writes', async () => {
  const group = await startSentinel();
  onTestFinished(group.stop);
  const [old, next] = group.nodes;
  const { read } = open(group.url);
  await old.call('SET', 'k', 'kept');
  await until(async () => (await next.call('GET', 'k')) === 'kept');
  expect(await read()).toBe('kept');

  await until(() => group.sentinels[0].call('SENTINEL', 'FAILOVER', group.name));
  await until(async () => (await group.primary()) === next, { interval: 1 });
  await old.call('SET', 'k', 'lost');
  expect(await until(read)).toBe('kept');
});

test('a lone server is neither read nor heard once it has become a replica', async () => {
  const [old, next] = await Promise.all([startRedis(), startRedis()]);
  onTestFinished(() => Promise.all([old.kill(), next.kill()]));
  const { grid, read } = open(old.url);
  const heard = await listenTo(grid);
  onTestFinished(() => heard.feed.close());
  const client = new Redis(old.url);
  onTestFinished(() => client.disconnect());
  await client.set('k', 'old');
  expect(await read()).toBe('old');

  await client.replicaof('127.0.0.1', new URL(next.url).port);
  await expect(read()).rejects.toThrow(/it is a replica/);
  expect(String(heard.losses)).toMatch(/it is a replica/);
});

test('a command that is redirected just as its link closes is rejected, not left waiting', async () => {
  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const endpoint = parseRedisUrl(cluster.url);
  const link = await RedisLink.open(endpoint, endpoint.addresses[0]);
  onTestFinished(() => link.close());
  await link.client.get('k');
  const slot = await cluster.nodes[0].call('CLUSTER', 'KEYSLOT', 'k');
  const owner = await cluster.ownerOf(slot);
  await cluster.moveSlots({ to: cluster.nodes.find((node) => node !== owner), slots: [slot] });

  const node = link.client.nodes().find(({ options }) => options.port === owner.port);
  node.stream.prependOnceListener('data', () => link.close());
  await expect(link.client.get('k')).rejects.toThrow();
}, 30_000);
