import { Cluster, Redis } from 'ioredis';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { startRedis } from '../servers/redis.js';
import { startCluster } from '../servers/redis-cluster.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';

const NOTIFICATIONS = ['--notify-keyspace-events', 'KA'];
const server = await startRedis({ args: NOTIFICATIONS });
const [client, otherDatabase] = [new Redis(server.url), new Redis(`${server.url}/1`)];
afterAll(() => Promise.all([client.disconnect(), otherDatabase.disconnect(), server.kill()]));

const KEYS = ['p:1', 'p:2', 'p:3'];
const writeKeys = (connection, keys = KEYS) => Promise.all(keys.map((key) => connection.set(key, '{}')));

/** Returns the feed, and `drainEvents`, which returns the ids and gap causes since its last call. */
async function openFeed(settings) {
  const grid = redisGrid.open(redisGrid.settings.parse({ keys: 'p:*', ...settings }), {
    namespace: 'test',
    reveal: String,
  });
  const events = [];
  const record = (event) => events.push(event);
  const feed = await grid.subscribe({ changed: record, gap: record, lost: record });
  onTestFinished(() => Promise.all([feed.close(), grid.close()]));
  const drainEvents = () => (feed.barrier ?? feed.reportEmptyings)().then(() => events.splice(0));
  return { feed, events, drainEvents };
}

async function openFeedAs(aclRules, feed, keys = KEYS) {
  const username = uniqueName('user');
  await client.acl('SETUSER', username, 'on', '>secret', '~*', '&*', '+@all', ...aclRules);
  await client.flushall();
  await writeKeys(client, keys);
  return openFeed({ url: server.url, username, password: 'secret', feed });
}

describe.each(['tracking', 'keyspace'])('the %s feed', (feed) => {
  describe.each([
    ['all commands', []],
    ['no writes', ['-@write']],
    ['no INFO', ['-@dangerous']],
  ])('of a user with %s', (_, aclRules) => {
    test.each([
      ['entries', KEYS],
      ['only foreign keys', ['foreign']],
    ])('ignores FLUSHDB and SWAPDB of other databases, with %s', async (_, keys) => {
      const { drainEvents } = await openFeedAs(aclRules, feed, keys);
      for (let round = 0; round < 3; round++) {
        await otherDatabase.flushdb();
        expect(await drainEvents()).toEqual([]);
        await client.swapdb(1, 2);
        expect(await drainEvents()).toEqual([]);
      }
    });

    test('ignores FLUSHDB of another database while its own is empty', async () => {
      const { drainEvents } = await openFeedAs(aclRules, feed, []);
      // The database is not empty until the feed's probe key has expired.
      await until(async () => (await otherDatabase.flushdb().then(drainEvents)).length === 0, {
        timeout: 5000,
      });
      await client.multi().set('p:1', '{}').flushdb().exec();
      expect(await drainEvents()).toContain('emptied');
    });

    test('reports FLUSHDB, also if all keys are rewritten in the same transaction', async () => {
      const { drainEvents } = await openFeedAs(aclRules, feed);
      await client.multi([['flushdb'], ...KEYS.map((key) => ['set', key, '{}'])]).exec();
      expect((await drainEvents()).filter((event) => event === 'emptied')).toHaveLength(1);
    });

    test('reports SWAPDB with a database that has the same keys, also if it is reverted', async () => {
      const { drainEvents } = await openFeedAs(aclRules, feed);
      await writeKeys(otherDatabase);
      await drainEvents();
      await client.swapdb(0, 1);
      expect(await drainEvents()).toEqual(['emptied']);
      await client.multi().swapdb(0, 1).swapdb(0, 1).exec();
      expect(await drainEvents()).toEqual(['emptied']);
    });
  });

  test('without WATCH, an unwritten key proves that FLUSHDB was of another database', async () => {
    const { drainEvents } = await openFeedAs(['-@transaction'], feed);
    await client.multi().select(1).flushdb().select(0).del('p:1').exec();
    expect(await drainEvents()).toEqual(['p:1']);
    await writeKeys(otherDatabase);
    await drainEvents();
    await client.multi().flushdb().swapdb(0, 1).exec();
    expect(await drainEvents()).toContain('emptied');
  });

  test('without INFO and writes, it has no barrier', async () => {
    expect((await openFeedAs(['-info', '-@write'], feed)).feed.barrier).toBeUndefined();
  });

  test('in a Valkey Cluster, only a flush of its own database is a clear', {
    tags: 'newer-redis',
  }, async () => {
    const args = ['--cluster-databases', 2, ...NOTIFICATIONS];
    const cluster = await startCluster({ primaries: 2, flavour: 'valkey', args });
    onTestFinished(cluster.stop);
    const clusterClient = new Cluster([cluster.url], { redisOptions: { db: 1, protocol: 2 } });
    onTestFinished(() => clusterClient.disconnect());
    await writeKeys(clusterClient);
    const { drainEvents } = await openFeed({ url: `${cluster.url}/1`, feed });
    for (const node of cluster.nodes) await node.call('FLUSHDB');
    expect(await drainEvents()).toEqual([]);
    await Promise.all(clusterClient.nodes('master').map((node) => node.flushdb()));
    expect(await drainEvents()).toContain('emptied');
  });
});

test('tracking keeps the order of events and clears', async () => {
  const { drainEvents } = await openFeedAs([], 'tracking');
  await client.del('p:1');
  await client.multi().flushdb().set('p:2', '{}').exec();
  await client.multi().flushdb().set('p:3', '{}').exec();
  expect(await drainEvents()).toEqual(['p:1', 'emptied', 'p:2', 'emptied', 'p:3']);
});

test('tracking reports SWAPDB without a barrier call', async () => {
  const { events } = await openFeedAs([], 'tracking');
  await client.swapdb(0, 1);
  await until(() => events.includes('emptied'));
});

test('a closed command connection does not end the tracking feed', async () => {
  const { drainEvents } = await openFeedAs([], 'tracking');
  const getCommandClientIds = async () =>
    [...(await client.client('LIST')).matchAll(/^id=(\d+) .* cmd=info /gm)].map(([, id]) => id);
  const [clientId] = await getCommandClientIds();
  await client.client('KILL', 'ID', clientId);
  await until(async () => (await getCommandClientIds()).length > 0);
  await otherDatabase.flushdb();
  expect(await drainEvents()).toEqual([]);
});

test('under volatile-ttl, the marker key is evicted at most once', async () => {
  const cache = await startRedis({ args: ['--maxmemory', '4mb', '--maxmemory-policy', 'volatile-ttl'] });
  const cacheClient = new Redis(cache.url);
  onTestFinished(() => Promise.all([cacheClient.disconnect(), cache.kill()]));
  await cacheClient.acl('SETUSER', 'reader', 'on', '>secret', '~*', '&*', '+@all', '-info');
  const { drainEvents } = await openFeed({ url: cache.url, username: 'reader', password: 'secret' });
  const events = [];
  for (let round = 0; round < 20; round++) {
    const keys = Array.from({ length: 100 }, (_, index) => `foreign:${round}:${index}`);
    for (const key of keys) await cacheClient.set(key, 'x'.repeat(10_000), 'EX', 3600);
    events.push(...(await drainEvents()));
  }
  expect(events).toEqual(['emptied']);
});
