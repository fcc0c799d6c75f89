import { expect, test } from 'vitest';
import { documentsOf, isBulk, once, range, stateApart } from '../support/rig.js';
import { until } from '../support/until.js';

/** A bus message whose topic is a UUID and whose payload is empty. */
const BARRIER_REPLY = /:[\da-f-]{36}\n$/;
const changed = () => ({ n: -1 });
const pending = (rig, count) => until(async () => (await rig.status()).pending === count);
const held = (rig, count) => until(async () => (await rig.status()).heldDeletes === count);

async function loaded(count, { redis, index, ...options } = {}) {
  const stage = await stateApart(options);
  await stage.rig.fill(range(count));
  await stage.rig.start({ redis: { ...stage.grid.redis, ...redis }, index });
  return stage;
}

test.each([
  ['tracking', {}, []],
  ['keyspace', {}, []],
  ['keyspace', { index: { partitions: 3 } }, ['-info']],
])('ids that wait when the grid is emptied meet the brake: %s %j %j', async (feed, options, rules) => {
  const { rig, grid } = await stateApart({ redisArgs: ['--notify-keyspace-events', 'KA'] });
  await rig.redis.acl('SETUSER', 'default', ...rules);
  await rig.fill(range(1000));
  await rig.start({ redis: { ...grid.redis, feed }, ...options });
  await rig.block('write', true);
  await rig.fill(range(1000), changed);
  await pending(rig, 1000);
  await rig.redis.flushall();
  await rig.block('write', false);
  await held(rig, 1000);
  await rig.search('POST', `/${rig.name}/_refresh`);
  expect([await rig.count(), (await rig.status()).counters.deleted]).toEqual([1000, 0]);
});

test('and so do those that wait while no sidecar listens', async () => {
  const { rig, join } = await loaded(300);
  await rig.ok('POST', '/_pause');
  await rig.fill(range(300), changed);
  await pending(rig, 300);
  await rig.api.close();
  await rig.redis.flushall();
  rig.api = await join();
  await rig.ok('POST', '/_resume');
  await held(rig, 300);
  expect(await rig.indexed()).toEqual(documentsOf(range(300)));
});

test('announced deletes stay so through a takeover, also by a standby that came after them', async () => {
  const { rig, join, state } = await loaded(300);
  await rig.ok('POST', '/_pause');
  await rig.remove(range(290));
  await pending(rig, 290);
  const bus = rig.redis.duplicate({ port: state.port });
  const answered = new Promise((heard) =>
    bus.on('pmessage', (_, __, text) => BARRIER_REPLY.test(text) && heard()),
  );
  await bus.psubscribe('*');
  const [leader, standby] = [rig.api, await join()];
  await answered;
  bus.disconnect();
  rig.api = standby;
  await rig.status();
  await leader.close();
  await rig.ok('POST', '/_resume');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(10, 290)));
});

test('a hold stands while entries come back or new ones arrive, and ends with its orphans', async () => {
  const { rig } = await loaded(2000);
  await rig.redis.flushall();
  await held(rig, 2000);
  await rig.fill(range(1001));
  await held(rig, 999);
  await rig.fill(range(2000, 2000));
  await rig.ok(
    'POST',
    '/_changes',
    range(999, 1001)
      .map((n) => `{"op":"delete","id":"p:${n}"}`)
      .join('\n'),
  );
  expect((await rig.call('POST', '/_flush?timeout=60s')).body.error.reason).toContain('999 deletes are held');
  expect(await rig.count()).toBe(4000);

  await rig.fill(range(900, 1001));
  await held(rig, 0);
  await rig.reaches(documentsOf([...range(1901), ...range(2000, 2000)]));
});

test('it also outlives the state store', async () => {
  const { rig, state } = await loaded(300);
  await rig.redis.flushall();
  await held(rig, 300);
  await state.kill();
  await rig.fill(range(1000, 300));
  // Tracking reports these as changes of the held documents' keys.
  await rig.redis
    .multi()
    .select(1)
    .mset(range(300).flatMap((n) => [`p:${n}`, '{}']))
    .select(0)
    .exec();
  await state.restart();
  await held(rig, 300);
  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(1000, 300)));
  expect((await rig.searched()).mappings._meta.grid_river).not.toHaveProperty('holding');
});

test('for a new source it stands until none of its orphans is left', async () => {
  const { rig, grid } = await loaded(3);
  await rig.put({ redis: { url: `${grid.redis.url}/1` } });
  await held(rig, 3);
  await rig.redis.multi().select(1).set('p:0', '{"n":0}').select(0).exec();
  await held(rig, 2);
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
});

test('with no feed to tell, a release does not cover an emptying that follows it', async () => {
  const { rig } = await loaded(500, { redis: { feed: 'scan' }, proxied: true });
  await rig.remove(range(300));
  expect((await rig.call('POST', '/_flush')).status).toBe(408);
  const emptyOnce = once(() => rig.redis.flushall());
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path.includes('_refresh')) await emptyOnce();
    return forward();
  });
  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await held(rig, 500);
});

test('with the scan feed, entries that go while a reconcile writes them leave no old document', async () => {
  const { rig } = await loaded(1200, {
    redis: { feed: 'scan' },
    index: { bulkSize: 100, bulkThreadLimit: 1 },
    proxied: true,
  });
  await rig.fill(range(500), changed);
  const removeOnce = once(() => rig.remove(range(500)));
  rig.proxy.intercept(async (request, forward) => {
    if (isBulk(request)) await removeOnce();
    return forward();
  });
  await rig.flush();
  const values = Object.entries(await rig.indexed());
  expect(values.filter(([, { n }]) => n >= 0 && n < 500)).toEqual([]);
  expect(values.filter(([, { n }]) => n >= 500)).toHaveLength(700);
});

test('and entries that keep going do not keep _flush from answering', async () => {
  const { rig } = await loaded(400, {
    redis: { feed: 'scan' },
    index: { bulkSize: 10, bulkThreadLimit: 1 },
    proxied: true,
  });
  // Before each reconcile 50 entries change, and they go before the writer has read them all.
  let [passes, doomed] = [0, []];
  rig.proxy.intercept(async (request, forward) => {
    // The walk that a pass begins with. A later count of its orphans reads no sources.
    if (request.path.includes('scroll=') && request.body.includes('"_source":true')) {
      doomed = range(50, 50 * passes++);
      await rig.fill(doomed, changed);
    }
    if (isBulk(request)) await rig.remove(doomed.splice(0));
    return forward();
  });
  await rig.flush();
  expect(passes).toBe(1);
  expect(Object.values(await rig.indexed()).filter(({ n }) => n >= 0 && n < 50)).toEqual([]);
});

test.each([
  ["a reconcile's writes", (rig) => rig.ok('POST', '/_reconcile')],
  [
    'ids sent to _changes',
    (rig) =>
      rig.ok(
        'POST',
        '/_changes',
        range(400)
          .map((n) => `{"op":"add","id":"p:${n}"}`)
          .join('\n'),
      ),
  ],
])('with the scan feed, %s that wait when the grid is emptied delete nothing', async (_what, mark) => {
  const { rig } = await loaded(1000, { redis: { feed: 'scan' } });
  await rig.block('write', true);
  await rig.fill(range(400), changed);
  await mark(rig);
  await until(async () => (await rig.status()).pending === 400 && (await rig.status()).problem);
  await rig.redis.flushall();
  await rig.block('write', false);
  await held(rig, 1000);
});

test('deletes sent to _changes count as announced, in every partition and after a restart', async () => {
  const { rig, join } = await loaded(300, { redis: { feed: 'scan' }, index: { partitions: 3 } });
  await rig.api.close();
  rig.api = await join();
  await rig.flush();
  await rig.remove(range(290));
  await rig.api.submit(
    rig.name,
    range(290).map((n) => ({ op: 'delete', id: `p:${n}` })),
  );
  await rig.flush();
  expect(await rig.count()).toBe(10);
});
