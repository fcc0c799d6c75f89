import { expect, test } from 'vitest';
import { range, stateApart } from '../support/rig.js';
import { until } from '../support/until.js';
import { fillFlights, flights, named, required, tags } from './flights.js';

test('announced deletes of required keys pass the brake, and unheard ones are held until released', async () => {
  const rig = await flights({ pipeline: [required] });
  await rig.redis.del('a:0', 'a:1');
  await rig.flush();
  expect(await rig.count()).toBe(100);
  await rig.api.close();
  await rig.redis.del('a:2');
  rig.api = await rig.sidecar();
  await until(async () => (await rig.status()).heldDeletes === 100);
  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await rig.reaches({});
});

test.each([
  ['the entries', (rig) => rig.fill(range(300), (n) => ({ a: n % 3 }))],
  [
    'the related keys',
    (rig) =>
      Promise.all(
        range(3).flatMap((n) => [rig.redis.hset(`a:${n}`, 'name', 'x'), rig.redis.sadd(`tags:${n}`, 'x')]),
      ),
  ],
])('after an emptying, no document goes when only %s come back', async (_, refill) => {
  const { rig, grid } = await stateApart();
  await fillFlights(rig);
  await rig.start({ ...grid, pipeline: [required, tags] });
  await rig.redis.flushall();
  await refill(rig);
  await until(async () => (await rig.status()).heldDeletes === 300);
  await refill(rig);
  for (const body of [undefined, { ids: ['a:0'] }, { ids: ['tags:0'] }])
    expect((await rig.call('POST', '/_flush', body)).body.error.reason).toMatch(/^300 deletes are held/);
  await rig.search('POST', `/${rig.name}/_refresh`);
  expect(await rig.count()).toBe(300);
  await fillFlights(rig);
  await until(async () => (await rig.status()).heldDeletes === 0);
  await rig.flush();
  expect(await rig.count(named('old0'))).toBe(100);
});

test('a reconcile counts the documents that lack a required key before any goes', async () => {
  const country = { lookup: { key: 'c:${from.name}', into: 'country' } };
  const rig = await flights({
    pipeline: [required, country],
    redis: { feed: 'scan' },
    reconcile: { every: '1h' },
  });
  await rig.redis.del('a:0', 'a:1', 'a:2');
  expect((await rig.call('POST', '/_flush')).body.error.reason).toMatch(/^300 deletes are held/);
  await rig.search('POST', `/${rig.name}/_refresh`);
  expect(await rig.count()).toBe(300);
});

test('where no feed tells of an emptying, entries that are read again lose no document for a required key', async () => {
  const rig = await flights({ pipeline: [required], redis: { feed: 'scan' }, reconcile: { every: '1h' } });
  await rig.redis.del('a:0', 'a:1', 'a:2');
  await rig.ok(
    'POST',
    '/_changes',
    range(300)
      .map((n) => `{"op":"add","id":"p:${n}"}`)
      .join('\n'),
  );
  await until(async () => (await rig.status()).heldDeletes === 300);
  await rig.search('POST', `/${rig.name}/_refresh`);
  expect(await rig.count()).toBe(300);
});
