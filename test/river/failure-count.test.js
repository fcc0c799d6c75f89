import { expect, test } from 'vitest';
import { FAILURE_CAP } from '../../src/change-map/change-map.ts';
import { range, startRig } from '../support/rig.js';

const ENTRY_COUNT = FAILURE_CAP + 30;

test('_flush counts no unlisted failure whose related key was fixed', async () => {
  const rig = await startRig();
  await rig.redis.mset(range(ENTRY_COUNT).flatMap((n) => [`p:${n}`, '{"brandId":1}']));
  await rig.redis.set('brand:1', '{"price":"none"}');
  const lookup = { key: 'brand:${brandId}', into: 'brand' };
  await rig.start({ pipeline: [{ lookup }, { cast: { 'brand.price': 'long' } }] });
  expect((await rig.status()).failures).toBe(ENTRY_COUNT);
  await rig.redis.set('brand:1', '{"price":1}');
  expect((await rig.flush()).failures).toBe(0);
  expect(await rig.count()).toBe(ENTRY_COUNT);
});

test('_flush counts an unlisted failure once, until its entry is fixed or deleted', async () => {
  const rig = await startRig();
  await rig.redis.mset(range(FAILURE_CAP).flatMap((n) => [`p:${n}`, 'invalid']));
  await rig.start();
  const writeInvalidEntries = (value) =>
    rig.redis.mset(range(30, FAILURE_CAP).flatMap((n) => [`p:${n}`, value]));
  await writeInvalidEntries('invalid');
  expect((await rig.flush()).failures).toBe(ENTRY_COUNT);
  await writeInvalidEntries('still invalid');
  await rig.fill(range(10, FAILURE_CAP));
  await rig.remove(range(10, FAILURE_CAP + 10));
  expect((await rig.flush()).failures).toBe(FAILURE_CAP + 10);
});
