import { Redis } from 'ioredis';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { GenerationMaps } from '../../src/change-map/generation-maps.ts';
import { LeaderToken } from '../../src/change-map/leader-token.ts';
import { openPartitions } from '../../src/change-map/open-partitions.ts';
import { Listener } from '../../src/grid-listener/listener.ts';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { MemoryBudget } from '../../src/support/memory-budget.ts';
import { DelayedFeed } from '../model/delayed-feed.js';
import { startRedis } from '../servers/redis.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

const log = pino({ level: 'silent' });

/** A real listener with a feed that waits for the test, and its own connection to the state store. */
async function startListener(server, { cap, barriers, alterFeed = (feed) => feed }) {
  const proxy = await startTcpProxy(server.port);
  const store = new StateStore(parseRedisUrl(`127.0.0.1:${proxy.port}`), 'test', log);
  const context = { defaultRedis: parseRedisUrl(server.url), namespace: 'test' };
  const grid = redisGrid.open(redisGrid.settings.parse({ keys: 'p:*' }), context);
  const feed = new DelayedFeed(grid, { track: (promise) => promise });
  const owner = { revision: 1, cap, confirm: async () => ({ updated: 1, paused: false }) };
  const maps = new GenerationMaps([openPartitions(store, ['map'], owner, { tell() {} })]);
  const source = { subscribe: (handler) => feed.subscribe(handler).then(alterFeed) };
  const memory = new MemoryBudget().createAccount();
  const listener = new Listener({ source, maps, store, barriers, counters: { increment() {} }, memory, log });
  const [stopping, ending] = [new AbortController(), new AbortController()];
  onTestFinished(async () => {
    for (const each of [stopping, ending]) each.abort();
    store.close();
    await Promise.all([grid.close(), proxy.stop()]);
  });
  await until(() => !store.problem, { interval: 1 });
  listener.listen(stopping.signal);
  const lease = { signal: ending.signal, valid: true, async confirm() {}, lose() {} };
  const token = new LeaderToken(maps.all, lease);
  let leading;
  const sidecar = {
    listener,
    feed,
    maps,
    store,
    proxy,
    async connect() {
      await feed.deliver();
      await until(() => listener.feed, { interval: 1 });
      await listener.standby.follow();
    },
    async lead() {
      leading = listener.lead(lease, token);
      await until(() => listener.ready, { interval: 1 });
      await Promise.all([listener.barrier(), token.install()]);
    },
    publish: () => listener.publishWatermark(token),
    stepDown: () => Promise.all([ending.abort(), leading]),
    die() {
      lease.valid = false;
      return sidecar.stepDown();
    },
  };
  await sidecar.connect();
  return sidecar;
}

/** A leader, and a way to give it a standby. The leader answers only while `follow` runs. */
export async function startPair({ cap = 100_000 } = {}) {
  const server = await startRedis();
  const redis = new Redis(server.url);
  onTestFinished(() => Promise.all([redis.disconnect(), server.kill()]));
  const silence = () => Promise.reject(new Error('no answer'));
  let answer = silence;
  const barriers = { pass: (kind) => answer(kind).then(() => true) };
  const leader = await startListener(server, { cap, barriers });
  await leader.lead();
  const [map] = leader.maps.all;
  const { gap: firstGap } = await map.inspect();

  const pair = {
    leader,
    map,
    set: (...ids) => redis.mset(ids.flatMap((id) => [id, '{}'])),
    async join(alterFeed) {
      pair.standby = await startListener(server, { cap, barriers, alterFeed });
      return pair.standby;
    },
    async follow(publish = leader.publish) {
      answer = (kind) => (kind === 'watermark' ? publish() : leader.listener.storeEmptyings());
      await pair.standby.listener.standby.follow();
      answer = silence;
    },
    /** Gives what the map knows of the change to `p:x` after that. */
    async takeOver(end = leader.die) {
      await end();
      await pair.standby.lead();
      const [[{ request }], { gap }] = await Promise.all([map.lookUp(['p:x']), map.inspect()]);
      return { marked: request !== undefined, gap: gap !== firstGap };
    },
  };
  return pair;
}
