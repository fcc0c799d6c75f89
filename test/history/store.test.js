import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { EVENTS_KEPT, History } from '../../src/history/history.ts';
import { MAX_TEXT_LENGTH, MAX_UNWRITTEN } from '../../src/history/unwritten-events.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { documentedAcl } from '../security/documented.js';
import { startRedis } from '../servers/redis.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

const GAP = { kind: 'gap', message: 'gap', cause: 'flush' };
const RECONCILE = { kind: 'reconcile', message: 'reconcile', cause: 'flush' };
const BEGAN = { kind: 'problem', message: 'began' };
const ENDED = { kind: 'problem', message: 'ended' };
const TAKEOVER = { kind: 'takeover', message: 'takeover' };

let server;
let redis;
beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
  await redis.call(...documentedAcl('The state store', 'secret'));
});
beforeEach(() => redis.flushall());
afterAll(() => {
  redis.disconnect();
  return server.stop();
});

/** A sidecar's history of one river, as the documented user, behind a proxy of its own. */
async function open(node = 'a', registered = 1) {
  const proxy = await startTcpProxy(server.port);
  const url = parseRedisUrl(`redis://grid-river:secret@127.0.0.1:${proxy.port}`);
  const store = new StateStore(url, 'grid-river', pino({ enabled: false }));
  onTestFinished(() => {
    store.close();
    return proxy.stop();
  });
  await until(() => !store.problem);
  const history = new History(store, 'shop', node, registered);
  return {
    history,
    store,
    proxy,
    async add(...events) {
      for (const event of events) {
        history.record(event);
        await history.write();
      }
    },
    async cut() {
      proxy.cut();
      await until(() => store.problem);
    },
  };
}

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).flat();
const keys = () => redis.keys('*');
const redisTime = () => redis.time().then(([seconds, micros]) => seconds * 1000 + Math.floor(micros / 1000));
/** Oldest first. */
const story = async (history) =>
  (await history.read(EVENTS_KEPT))
    .map(({ message, count }) => (count ? `${message} x${count}` : message))
    .reverse();

/** Makes all that is stored older. */
async function age(minutes) {
  const [key] = await keys();
  for (const member of await redis.zrange(key, 1, -1)) await redis.zincrby(key, -minutes * 60e6, member);
}

test("events are dated by Redis's clock, whatever the sidecars' clocks say", async () => {
  const [a, b] = [await open('a'), await open('b')];
  onTestFinished(() => vi.useRealTimers());
  const before = await redisTime();
  vi.setSystemTime('2099-01-01');
  await a.add({ ...GAP, index: 'products' });
  vi.setSystemTime('2001-01-01');
  await b.add(TAKEOVER);
  const after = await redisTime();
  const timestamp = expect.toSatisfy((time) => time >= before && time <= after);
  expect(await a.history.read(10)).toEqual([
    { ...TAKEOVER, node: 'b', timestamp },
    { ...GAP, index: 'products', node: 'a', timestamp },
  ]);
  expect(await a.history.read(1)).toMatchObject([TAKEOVER]);
});

test('repeats merge, but not across anything new', async () => {
  const { history, add } = await open();
  await add(RECONCILE);
  const [first] = await history.read(1);
  await add(...times(299, () => RECONCILE));
  expect(await history.read(9)).toMatchObject([{ count: 300, firstTimestamp: first.timestamp }]);
  await add(BEGAN, RECONCILE, RECONCILE, ENDED, RECONCILE, TAKEOVER, TAKEOVER, RECONCILE);
  expect(await story(history)).toEqual([
    ...['reconcile x300', 'began', 'reconcile x2', 'ended', 'reconcile'],
    ...['takeover', 'takeover', 'reconcile'],
  ]);
});

test('events that take turns merge too, and the last to happen is the newest', async () => {
  const { history, add } = await open();
  await add(TAKEOVER, ...times(100, () => [GAP, RECONCILE, BEGAN, ENDED]), BEGAN);
  expect(await story(history)).toEqual([
    ...['takeover', 'gap', 'reconcile', 'began'],
    ...['gap x99', 'reconcile x99', 'ended x100', 'began x100'],
  ]);
});

test('repeats stay apart if they are over ten minutes apart, or of another sidecar or index', async () => {
  const [a, b] = [await open('a'), await open('b')];
  await a.add(BEGAN);
  await age(9);
  await a.add(BEGAN);
  await age(11);
  await a.add(BEGAN, { ...BEGAN, index: 'other' });
  await b.add(BEGAN);
  expect(await story(a.history)).toEqual(['began x2', 'began', 'began', 'began']);
});

test('a full history drops the oldest of its most common events', async () => {
  const { history, add } = await open();
  await add(TAKEOVER, { kind: 'gap', message: 'rare gap', cause: 'reconnect' });
  await add(
    ...times(300, (n) => [
      { ...GAP, message: `g${n}` },
      { ...BEGAN, message: `p${n}` },
    ]),
  );
  expect(await story(history)).toEqual([
    'takeover',
    'rare gap',
    ...times(99, (n) => [`g${201 + n}`, `p${201 + n}`]),
  ]);
  expect(await redis.zcard((await keys())[0])).toBe(EVENTS_KEPT + 1);
});

test('a long message is cut between characters, and odd text comes back as it was, except for a lone surrogate', async () => {
  const { history, add } = await open();
  const odd = 'a\0\n"\\/\ud800 é';
  await add({ ...BEGAN, message: '😀'.repeat(5000) }, { ...BEGAN, message: odd }, TAKEOVER);
  expect(await story(history)).toEqual([
    `${'😀'.repeat(MAX_TEXT_LENGTH / 2 - 1)}…`,
    odd.toWellFormed(),
    'takeover',
  ]);
});

test('what a sidecar records during its outage is written afterwards, at its true time', async () => {
  const [a, b] = [await open('a'), await open('b')];
  await a.cut();
  const before = await redisTime();
  a.history.record(BEGAN);
  await until(async () => (await redisTime()) > before + 1000);
  await b.add(TAKEOVER);
  a.history.record(ENDED);
  a.proxy.restore();
  await until(async () => (await story(b.history)).length === 3);
  expect(await story(b.history)).toEqual(['began', 'takeover', 'ended']);
  expect((await b.history.read(3))[2].timestamp).toBeGreaterThanOrEqual(before);
});

test("a full buffer keeps an outage's start, end and rare events, and says what it left out", async () => {
  const { history, cut, proxy, store } = await open();
  await cut();
  const flaps = times(500, () => [BEGAN, ENDED]);
  for (const event of [
    { ...BEGAN, message: 'first' },
    ...flaps,
    TAKEOVER,
    ...flaps,
    { ...ENDED, message: 'last' },
  ])
    history.record(event);
  proxy.restore();
  await until(() => !store.problem);
  const told = await story(history);
  expect([told[0], told.at(-2)]).toEqual(['first', 'last']);
  expect(told).toContain('takeover');
  expect(told.at(-1)).toContain(`${2003 - MAX_UNWRITTEN} events were left out`);
});

test('a write whose reply was lost counts once', async () => {
  const { history, add, proxy, store } = await open();
  await add(TAKEOVER);
  // The request passes, and the reply is the first traffic after the server has run it.
  let isSent = false;
  proxy.swallow(({ sent }) => {
    const wasSent = isSent;
    isSent ||= sent.includes('began');
    return wasSent;
  });
  for (const event of [BEGAN, BEGAN, TAKEOVER]) history.record(event);
  const [key] = await keys();
  await until(async () => (await redis.zcard(key)) === 4);
  proxy.cut();
  await until(() => store.problem);
  history.record(ENDED);
  proxy.restore();
  await until(() => !store.problem);
  expect(await story(history)).toEqual(['takeover', 'began x2', 'takeover', 'ended']);
});

test('a server that is out of memory takes events, and one that refuses them gets them later', async () => {
  const { history, add } = await open();
  onTestFinished(() => redis.config('SET', 'maxmemory', 0, 'min-replicas-to-write', 0));
  await redis.config('SET', 'maxmemory', 1);
  await add(BEGAN);
  const [key] = await keys();
  await redis.config('SET', 'min-replicas-to-write', 1);
  await add(ENDED);
  expect(await story(history)).toEqual(['began']);
  await redis.config('SET', 'min-replicas-to-write', 0);
  await until(async () => (await redis.zcard(key)) === 3);
});

test('a newer format is neither read nor changed', async () => {
  const { history, add } = await open();
  await add(TAKEOVER);
  const [key] = await keys();
  await redis.zadd(key, 2, 'format');
  const before = await redis.dumpBuffer(key);
  await add(BEGAN);
  expect(await redis.dumpBuffer(key)).toEqual(before);
  await expect(history.read(1)).rejects.toThrow('"shop" is stored in format 2');
});

test('a removal leaves no key, with writes under way, late events or Redis away', async () => {
  const { history, add } = await open();
  await redis.script('FLUSH');
  history.record(TAKEOVER);
  await Promise.resolve();
  await history.remove();
  await add(BEGAN);
  expect(await keys()).toEqual([]);

  const away = await open();
  await away.add(TAKEOVER);
  expect(await redis.pttl((await keys())[0])).toBeGreaterThan(0);
  await away.cut();
  away.history.record(BEGAN);
  await away.history.remove();
  away.proxy.restore();
  await until(async () => (await keys()).length === 0);
});

test('a sidecar that is late to learn of a deletion cannot touch the next river of that name', async () => {
  const [late, next] = [await open('a', 1), await open('b', 2)];
  await next.add(TAKEOVER);
  await late.add(BEGAN);
  expect(await story(next.history)).toEqual(['takeover']);
  await late.history.remove();
  expect([await story(next.history), (await keys()).length]).toEqual([['takeover'], 1]);
});
