import { expect, onTestFinished, test } from 'vitest';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { Shared } from '../../src/support/shared.ts';
import { startRedis } from '../servers/redis.js';
import { command, documentsOf, isBulk, range, startRig, stateApart } from '../support/rig.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

function sharedGrids(url, { reveal, ...login } = {}) {
  const context = { defaultRedis: parseRedisUrl(url), namespace: 'test', connections: new Shared(), reveal };
  return async function listen(keys) {
    const grid = redisGrid.open(redisGrid.settings.parse({ keys, ...login }), context);
    const heard = { ids: new Set(), gaps: [], lost: 0 };
    const feed = await grid.subscribe({
      changed: (id) => heard.ids.add(id),
      gap: (cause) => heard.gaps.push(cause),
      lost: () => heard.lost++,
    });
    const close = () => {
      feed.close();
      return grid.close();
    };
    onTestFinished(close);
    return Object.assign(heard, { grid, feed, close });
  };
}

const connectionsTo = async (server) =>
  (await command(server, 'client', 'list')).trim().split('\n').length - 1;

test('grids that come and go on one feed cost the others no event, and leave no prefix or connection behind', async () => {
  const { server, redis } = await startRig();
  const proxy = await startTcpProxy(server.port);
  onTestFinished(proxy.stop);
  // So that events are still on their way when a connection is replaced.
  proxy.fragment(40);
  const listen = sharedGrids(`redis://127.0.0.1:${proxy.port}`);
  const stays = await listen('a:1*');
  const written = [];
  const write = () => {
    const ids = range(200, written.length).map((n) => `a:1${n}`);
    written.push(...ids);
    return Promise.all(ids.map((id) => redis.set(id, '{}')));
  };
  for (const keys of ['b:*', 'a:*', '*', 'a:12*']) {
    const [, comes] = await Promise.all([write(), listen(keys)]);
    await write();
    await comes.close();
  }
  const other = await listen('b:*');
  await redis.set('b:1', '{}');
  await Promise.all([stays.feed.barrier(), other.feed.barrier()]);
  expect([stays.ids, stays.gaps, stays.lost, other.ids]).toEqual([new Set(written), [], 0, new Set(['b:1'])]);
  await other.close();
  // Its own, and that of the probe.
  await until(async () => /tracking_total_prefixes:2\b/.test(await redis.info('stats')));
  await stays.close();
  await until(async () => (await connectionsTo(server)) === 1);
});

test('all who share a feed hear of an emptying and of its loss', async () => {
  const server = await startRedis();
  onTestFinished(server.kill);
  const listen = sharedGrids(server.url);
  const all = await Promise.all(['a:*', 'b:*'].map(listen));
  await command(server, 'flushall');
  await all[0].feed.barrier();
  await command(server, 'client', 'kill', 'type', 'pubsub');
  await until(() => all.every(({ lost }) => lost > 0));
  expect(all.map(({ gaps, lost }) => [gaps, lost])).toEqual(Array(2).fill([['emptied'], 1]));
  await expect(all[1].feed.barrier()).rejects.toThrow('closed');
});

test('a grid joins after the password was changed, and reads strings of any size beside other keys', async () => {
  const { server, redis } = await startRig();
  let password = 'first';
  await redis.acl('SETUSER', 'river', 'on', '>first', '~*', '&*', '+@all');
  const listen = sharedGrids(server.url, {
    username: 'river',
    password: { file: 'a' },
    reveal: () => password,
  });
  await listen('a:*');
  await redis.acl('SETUSER', 'river', '<first', '>second');
  password = 'second';
  const { grid } = await listen('b:*');

  const lengths = { 'b:small': 512, 'b:large': 513, 'b:empty': 0, 'b:after': 1 };
  for (const [id, length] of Object.entries(lengths)) await redis.set(id, 'x'.repeat(length));
  await redis.hset('b:hash', 'a', 1);
  const found = {};
  for await (const readings of grid.read([...Object.keys(lengths), 'b:none', 'b:hash']))
    for (const { id, state, value } of readings) found[id] = value?.bytes?.length ?? value?.kind ?? state;
  expect(found).toEqual({ ...lengths, 'b:none': 'absent', 'b:hash': 'hash' });
});

test("a sidecar's rivers hold three connections to their grid, and a new one costs the others no reconcile", async () => {
  const { rig, grid } = await stateApart();
  await rig.start(grid);
  const before = await rig.reconciledAt();
  for (const n of range(4)) {
    const path = `/_river/${rig.name}.${n}`;
    const document = { type: 'redis', redis: { ...grid.redis, keys: `other${n}:*` } };
    expect((await rig.api.request('PUT', `${path}/_meta`, document)).status).toBe(201);
    await rig.api.request('POST', `${path}/_flush`);
    await Promise.all([rig.fill([n]), rig.redis.set(`other${n}:1`, '{}')]);
    await rig.api.request('POST', `${path}/_flush`);
    expect(await rig.indexed(`${rig.name}.${n}`)).toEqual({ [`other${n}:1`]: {} });
  }
  await rig.flush();
  expect([await rig.indexed(), await rig.reconciledAt()]).toEqual([documentsOf(range(4)), before]);
  // One is the test's own.
  await until(async () => (await connectionsTo(rig.server)) === 4);
});

test('a load goes in key order, and while live changes come it leaves them a request', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start({
    redis: { keys: ['p:*', 'load:*'], feed: 'scan' },
    reconcile: { every: '1h' },
    index: { bulkSize: 1000 },
  });
  const large = () => ({ text: 'x'.repeat(500) });
  const change = (n) => rig.fill([n], large).then(() => rig.ok('POST', '/_flush', { ids: [`p:${n}`] }));
  await rig.redis.mset(range(3000).flatMap((n) => [`load:${n}`, '{}']));
  const loads = [];
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  rig.proxy.intercept(async (request, forward) => {
    const ids = isBulk(request) && request.body.match(/load:\d+/g);
    if (ids && loads.push(ids)) await released;
    return forward();
  });
  await change(0);
  await rig.ok('POST', '/_reconcile');
  await until(() => change(0).then(() => loads.length >= 2));
  await change(1);
  expect(loads).toHaveLength(2);
  expect(Math.max(...loads.map(({ length }) => length))).toBeLessThan(1000);
  for (const ids of loads) expect(ids).toEqual(ids.toSorted());
  release();
  await rig.flush();
  expect(await rig.count()).toBe(3002);
});
