import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

/** The rig's Redis is the grid alone, reached as a user with these rules, through a proxy. */
async function gridApart(rules = [], redisArgs = []) {
  const rig = await startRig({ redisArgs });
  const [state, proxy] = [await startRedis(), await startTcpProxy(rig.server.port)];
  onTestFinished(() => Promise.all([state.kill(), proxy.stop()]));
  const allow = (...more) => rig.redis.acl('SETUSER', 'river', ...more);
  await allow('on', '>secret', '~*', '&*', '+@all', ...rules);
  await rig.sidecar({ redis: state.url });
  await rig.fill(range(5));
  const document = (redis) => ({ redis: { url: `redis://river:secret@127.0.0.1:${proxy.port}`, ...redis } });
  return { rig, state, proxy, allow, document };
}

async function changeAndExpect(rig) {
  await rig.remove([0]);
  await rig.fill([5]);
  await rig.reaches(documentsOf(range(5, 1)));
}

test.each([
  ['cut', (proxy) => proxy.cut()],
  ['half-open', (proxy) => proxy.swallow(({ sent }) => /tracking/i.test(sent))],
])('changes made while the feed is %s are repaired', async (_fault, inject) => {
  const { rig, proxy, document } = await gridApart();
  await rig.start(document());
  inject(proxy);
  await rig.remove([0]);
  await rig.fill([5]);
  proxy.restore();
  await rig.reaches(documentsOf(range(5, 1)));
  await until(async () => (await rig.status()).gaps.reconnect > 0);
});

test('without CONFIG, scripts or any write, and with notifications off, it works through tracking', async () => {
  const { rig, document } = await gridApart(['-@admin', '-@dangerous', '-@scripting', '-@write']);
  await rig.start(document());
  await changeAndExpect(rig);
  expect((await rig.status()).feed).toBe('tracking');
});

test.each([
  ['can read the setting', []],
  ['must try it', ['-config']],
])(
  'without tracking, a user who %s is told what is missing, and then gets notifications',
  async (_case, rules) => {
    const { rig, document } = await gridApart(
      ['-client|tracking', ...rules],
      ['--notify-keyspace-events', 'K$'],
    );
    await rig.put(document());
    await rig.problem(/no change events.*notify-keyspace-events.*"scan"/);
    expect((await rig.call('POST', '/_flush?timeout=300ms')).status).toBe(408);
    await rig.redis.config('SET', 'notify-keyspace-events', 'Kg$hxe');
    await rig.flush();
    await changeAndExpect(rig);
    expect((await rig.status()).feed).toBe('keyspace');

    await rig.redis.flushdb();
    await rig.flush();
    expect(await rig.indexed()).toEqual({});
    await rig.redis.config('SET', 'notify-keyspace-events', '');
    await rig.problem(/no change events/);
    await until(async () => (await rig.redis.dbsize()) === 0);
  },
);

test('the scan feed needs no events, and _flush still shows earlier writes', async () => {
  const { rig, document } = await gridApart(['-client|tracking', '-@pubsub']);
  await rig.start(document({ feed: 'scan' }));
  await rig.remove([0]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4, 1)));
  await rig.start({ ...document({ feed: 'scan' }), reconcile: { every: '200ms' } });
  await changeAndExpect(rig);
});

test.each([
  ['commands', ['-@read'], ['+@read']],
  ['keys', ['resetkeys'], ['~*']],
])(
  'while the river may not read its %s nothing is deleted, and afterwards it catches up',
  async (_what, revoke, restore) => {
    const { rig, allow, document } = await gridApart();
    await rig.start(document());
    await allow(...revoke);
    await rig.fill(range(6), () => ({ n: -1 }));
    await rig.ok('POST', '/_reconcile');
    await rig.problem(/NOPERM.*permissions/);
    await rig.reaches(documentsOf(range(5)));
    expect(await rig.failures()).toEqual({});
    await allow(...restore);
    await rig.reaches(documentsOf(range(6), () => ({ n: -1 })));
  },
);

test('the loss of the state store is shown, and deletes announced meanwhile do not meet the brake', async () => {
  const { rig, state, document } = await gridApart();
  await rig.fill(range(300));
  await rig.start(document());
  await state.kill();
  await rig.problem(/the state store.*cannot be reached/);
  await rig.remove(range(290));
  await state.restart();
  await rig.reaches(documentsOf(range(10, 290)));
});

test('a sidecar takes requests as soon as it has started, also after a slow handshake', async () => {
  const rig = await startRig();
  await rig.start();
  rig.server.freeze();
  setTimeout(rig.server.thaw, 2000);
  const late = await rig.sidecar();
  expect(await late.submit(rig.name, { op: 'add', id: 'p:1' })).toMatchObject({ accepted: 1 });
});

test('the eviction of any one key of the state is noticed', async () => {
  const rig = await startRig({ redisArgs: ['--maxmemory-policy', 'allkeys-lru'] });
  await rig.start();
  expect((await rig.status()).warnings).toContainEqual(expect.stringContaining('allkeys-lru'));
  for (const [n, structure] of ['live', 'requests', 'meta'].entries()) {
    await rig.ok('POST', '/_pause');
    await rig.fill([n]);
    await until(async () => (await rig.status()).pending === 1);
    expect(await rig.redis.del(await rig.redis.keys(`*:${structure}`))).toBe(1);
    await rig.ok('POST', '/_resume');
    await rig.reaches(documentsOf(range(n + 1)));
  }
});

test('at maxmemory the lease stays, and changes are still indexed', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.redis.config('SET', 'maxmemory', 1);
  await rig.remove([0]);
  await rig.reaches(documentsOf(range(4, 1)));
  expect((await rig.status()).writers).toEqual([rig.api.nodeId]);
  await rig.redis.config('SET', 'maxmemory', 0);
  await changeAndExpect(rig);
});

test('a Redis that restarts from an older snapshot takes the index back with it', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.redis.save();
  await changeAndExpect(rig);
  await rig.server.restart();
  await rig.reaches(documentsOf(range(5)));
});

test('a state store that takes no writes says so, and a resume that it refused is not lost', async () => {
  const rig = await startRig();
  await rig.start();
  await rig.ok('POST', '/_pause');
  await rig.redis.config('SET', 'min-replicas-to-write', 1);
  await rig.ok('POST', '/_resume');
  await rig.problem(/NOREPLICAS.*min-replicas-to-write/);
  expect((await rig.api.request('GET', '/readyz')).status).toBe(503);
  await rig.redis.config('SET', 'min-replicas-to-write', 0);
  await rig.fill([1]);
  await rig.reaches(documentsOf([1]));
});

test('a state store that refuses only claims says so', async () => {
  const rig = await startRig();
  await rig.start();
  await rig.redis.acl('SETUSER', 'default', '-zpopmin');
  await rig.fill([1]);
  await rig.problem(/zpopmin.*permissions/is);
  await rig.redis.acl('SETUSER', 'default', '+zpopmin');
  await rig.reaches(documentsOf([1]));
  await until(async () => (await rig.status()).state === 'live');
});

test('a grid that has become a replica is refused, as it could lag without a sign', async () => {
  const { rig, document } = await gridApart();
  await rig.start(document());
  await rig.redis.replicaof('127.0.0.1', await freePort());
  expect((await rig.call('POST', '/_flush?timeout=300ms')).status).toBe(408);
  await rig.problem(/replica.*primary/);
  await rig.redis.replicaof('NO', 'ONE');
  await changeAndExpect(rig);
});

test('a key that the river may not read holds up no other', async () => {
  const { rig, document } = await gridApart(['resetkeys', '~p:[0-9]']);
  await rig.start(document());
  await rig.redis.multi().set('p:secret', '{}').del('p:0').exec();
  await rig.reaches(documentsOf(range(4, 1)));
  expect(await rig.flush()).toMatchObject({ failures: 1 });
  expect(await rig.failures()).toEqual({ 'p:secret': expect.stringMatching(/NOPERM.*permission/) });
});

test('where notifications cannot tell of an emptying, _flush finds it by a reconcile', async () => {
  const { rig, document } = await gridApart(
    ['-client|tracking', '-info'],
    ['--notify-keyspace-events', 'KA'],
  );
  await rig.start(document());
  await rig.redis.flushdb();
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
});
