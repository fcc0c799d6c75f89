import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const BOTH_PATTERNS = { redis: { keys: ['p:*', 'q:*'] } };
const fillSecondPattern = (rig, count) => rig.redis.mset(range(count).flatMap((n) => [`q:${n}`, '{}']));

test('the documents of a removed key pattern are orphans, and those that no revision covered stay', async () => {
  const rig = await startRig();
  await rig.search('PUT', `/${rig.name}/_doc/other:1`, { n: 1 });
  await rig.fill(range(20));
  await fillSecondPattern(rig, 5);
  await rig.start({ ...BOTH_PATTERNS, index: { adopt: true } });
  await rig.ok('POST', '/_pause');
  await rig.put({ index: { adopt: true } });
  // A later revision and a restart must not forget the pattern.
  await rig.put({ index: { adopt: true, bulkSize: 50 } });
  await rig.api.close();
  rig.api = await rig.sidecar();
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ orphaned: 5 });
  await rig.ok('POST', '/_resume');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ ...documentsOf(range(20)), 'other:1': { n: 1 } });
});

test('removing the pattern of most documents is a hold, which ends when the pattern is restored', async () => {
  const rig = await startRig();
  await rig.fill(range(20));
  await fillSecondPattern(rig, 200);
  await rig.start(BOTH_PATTERNS);
  await rig.put();
  await rig.problem(/200 deletes are held/);
  await rig.start(BOTH_PATTERNS);
  expect([await rig.count(), (await rig.status()).counters.deleted]).toEqual([220, 0]);
});

test('a rollback remembers the patterns that its generation has covered', async () => {
  const rig = await startRig();
  await rig.fill(range(20));
  await fillSecondPattern(rig, 5);
  await rig.start(BOTH_PATTERNS);
  await rig.start();
  await rig.rebuild();
  await rig.ok('POST', '/_rollback');
  await until(async () => (await rig.status()).rebuild === null, { timeout: 60_000 });
  await rig.search('PUT', `/${rig.name}/_doc/q:0`, {});
  await rig.ok('POST', '/_reconcile');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(20)));
});

test('with index.id, a document id belongs to the current pattern before a removed one', async () => {
  const rig = await startRig();
  const index = { id: '${$1}' };
  await rig.fill([1, 2, 33]);
  await rig.redis.set('q:1', '{"n":-1}');
  await rig.start({ index });
  await rig.start({ index, redis: { keys: 'q:?' } });
  await rig.ok('POST', '/_flush', { ids: ['p:1'] });
  expect(await rig.indexed()).toEqual({ 1: { n: -1 } });
});

test('_flush takes a document id for that of a current key, even if it matches a removed pattern', async () => {
  const rig = await startRig();
  const createDocument = (keys) => ({
    index: { id: '${$1}' },
    redis: { keys, feed: 'scan' },
    reconcile: { every: '1h' },
  });
  await rig.start(createDocument('*'));
  await rig.start(createDocument('p:*'));
  await rig.fill([1]);
  await rig.ok('POST', '/_flush', { ids: ['1'] });
  expect(await rig.indexed()).toEqual({ 1: { n: 1 } });
});
