import { expect, test } from 'vitest';
import { actionsOf, refuseItems, UNHEARD_OF } from '../support/bulk-faults.js';
import { documentsOf, isBulk, range, startRig, stateApart } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const onBulk = (rig, handle) =>
  rig.proxy.intercept((request, forward) => (isBulk(request) ? handle(request, forward) : forward()));
const refusing = (rig, refusalOf) =>
  onBulk(rig, (request, forward) => refuseItems(request, forward, refusalOf));
const readable = ['~p:[0-9]*', '~*{_gr:*'];

/** Each makes `p:bad` fail, or with `false` ends that. */
const FAULTS = {
  'a key that the ACL denies': [
    /NOPERM/,
    (rig, on) => rig.redis.acl('SETUSER', 'river', 'resetkeys', ...(on ? readable : ['~*'])),
  ],
  'a key that may be written and not read': [
    /NOPERM/,
    (rig, on) => rig.redis.acl('SETUSER', 'river', 'resetkeys', ...(on ? [...readable, '%W~p:bad'] : ['~*'])),
  ],
  'an item error of an unknown type': [
    /unheard_of/,
    (rig, on) => refusing(rig, ({ id }) => on && id === 'p:bad' && UNHEARD_OF),
  ],
  'a document that a firewall refuses': [
    /HTTP 403/,
    (rig, on) =>
      onBulk(rig, ({ body }, forward) => (on && body.includes('p:bad') ? { status: 403 } : forward())),
  ],
};

test.each(Object.keys(FAULTS))('%s is listed, holds up no reconcile, and is retried', async (fault) => {
  const [reason, set] = FAULTS[fault];
  const { rig, join } = await stateApart({ proxied: true });
  await rig.redis.acl('SETUSER', 'river', 'on', '>secret', '~*', '&*', '+@all');
  await rig.fill([...range(200), 'bad'], (n) => ({ n: Number(n) || 0 }));
  await rig.start({ redis: { url: rig.server.url, username: 'river', password: 'secret' } });
  await set(rig, true);
  await rig.redis.set('p:bad', '{"n":1}');
  expect(await rig.flush()).toMatchObject({ failures: 1 });

  await rig.api.close();
  await rig.fill(range(50), () => ({ n: -1 }));
  await rig.remove(range(50, 50));
  rig.api = await join();
  expect(await rig.flush()).toMatchObject({ failures: 1 });
  const others = { ...documentsOf(range(50), () => ({ n: -1 })), ...documentsOf(range(100, 100)) };
  expect(await rig.indexed()).toEqual({ ...others, 'p:bad': { n: 0 } });
  expect(await rig.failures()).toEqual({ 'p:bad': expect.stringMatching(reason) });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ failed: 1, stale: 0, orphaned: 0 });

  await set(rig, false);
  await rig.reaches({ ...others, 'p:bad': { n: 1 } });
  await until(async () => (await rig.status()).failures === 0);
});

test.each([
  ['hits every write', () => UNHEARD_OF],
  [
    'names a shard',
    ({ id }) =>
      id === 'p:1' && { status: 500, error: { type: 'odd_exception', reason: 'shard [p][2] is odd' } },
  ],
  [
    'names a model',
    ({ id }) =>
      id === 'p:1' && {
        status: 400,
        error: { type: 'status_exception', reason: 'Model [e5] is not deployed' },
      },
  ],
])('an unknown error that %s is an outage', async (_what, refusalOf) => {
  overrideTimings({ maxBackoffMs: 600 });
  const rig = await startRig({ proxied: true });
  await rig.start();
  let refusals = 0;
  onBulk(rig, (request, forward) => {
    refusals += actionsOf(request.body).filter(({ id }) => id === 'p:1').length;
    return refuseItems(request, forward, refusalOf);
  });
  await rig.fill(range(3));
  await rig.problem(/_exception/);
  await until(() => refusals > 7);
  expect(await rig.failures()).toEqual({});
  rig.proxy.intercept();
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
});

test('one that finds the failure list full stays pending, and status says so', async () => {
  const rig = await startRig({ proxied: true });
  await rig.redis.mset(range(10_000).flatMap((n) => [`p:junk${n}`, '{']));
  await rig.start();
  refusing(rig, ({ id }) => id === 'p:1' && UNHEARD_OF);
  await rig.fill([1]);
  await rig.problem(/More ids keep failing than the failure list holds/);
  expect(await rig.status()).toMatchObject({ pending: 1, failures: 10_000 });
  rig.proxy.intercept();
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1]));
  expect((await rig.status()).problem).toBeNull();
});

test('a delete that keeps failing is retried without a reconcile', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(3));
  await rig.start();
  refusing(rig, ({ id }) => id === 'p:0' && UNHEARD_OF);
  await rig.remove([0]);
  expect(await rig.flush()).toMatchObject({ failures: 1 });
  rig.proxy.intercept();
  await rig.reaches(documentsOf([1, 2]));
  await rig.flush();
  expect((await rig.status()).gaps).not.toHaveProperty('withheld');
});
