import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';

/** Monstache uses the 64-bit timestamp of MongoDB's oplog as the version. */
const MONSTACHE_VERSION = 7_300_000_000_000_000_001n;

const writeAsMonstache = ({ search, name }, id) =>
  search('PUT', `/${name}/_doc/${id}?version=${MONSTACHE_VERSION}&version_type=external`, { n: -1 });

test('an index with versions near 7e18 within the keys of the river is refused at adoption', async () => {
  const fixture = await startRig();
  await fixture.sidecar();
  await writeAsMonstache(fixture, 'p:1');
  const { status, body } = await fixture.call('PUT', '/_meta', fixture.document({ index: { adopt: true } }));
  expect(status).toBe(400);
  expect(body.error.reason).toMatch(/"p:1".*version near 7\.3e\+18.*Monstache.*new index.*_reindex/);
  expect((await fixture.searched()).aliases).toEqual({});
});

test('a version near 7e18 fails only its own document, and never raises the version counter', async () => {
  const fixture = await startRig();
  await writeAsMonstache(fixture, 'other:1');
  await fixture.fill(range(3));
  await fixture.start({ index: { adopt: true } });
  for (const id of ['p:0', 'p:1']) await writeAsMonstache(fixture, id);
  await fixture.fill([0]);
  await fixture.remove([1]);
  expect(await fixture.flush()).toMatchObject({ failures: 2 });
  const reason = expect.stringMatching(/version too high.*_reindex/);
  expect(await fixture.failures()).toEqual({ 'p:0': reason, 'p:1': reason });

  await fixture.fill([3]);
  await fixture.flush();
  const { version } = await fixture.ok('GET', '/_explain/p:3');
  const [seconds] = await fixture.redis.time();
  expect(version).toBeLessThan((Number(seconds) + 1) * 1e6);
  await fixture.rebuild();
  await fixture.flush();
  expect(await fixture.indexed()).toEqual(documentsOf([0, 2, 3]));
});
