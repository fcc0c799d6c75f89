import { expect, onTestFinished, test } from 'vitest';
import { OwnedIndex } from '../../src/search-index/owned-index.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { documentsOf, once, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const move = ({ search }, aliases, from, to) =>
  search('POST', '/_aliases', {
    actions: aliases.flatMap((alias) => [
      ...(from ? [{ remove: { index: from, alias } }] : []),
      { add: { index: to, alias } },
    ]),
  });

async function rebuilt() {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.search('PUT', `/${rig.name}-1/_alias/${rig.name}.shop`);
  await rig.rebuild();
  await rig.remove([0]);
  return rig;
}

test('an alias that is moved back to an earlier generation returns, by itself and before _flush answers', async () => {
  const rig = await rebuilt();
  const { name } = rig;
  await move(rig, [name, `${name}.shop`], `${name}-2`, `${name}-1`);
  await rig.reaches(documentsOf(range(4, 1)), `${name}.shop`);
  await move(rig, [name], `${name}-2`, `${name}-1`);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4, 1)));
  await move(rig, [name], undefined, `${name}-1`);
  await rig.flush();
  expect(await rig.count()).toBe(4);
});

test("a dead leader's swap that lands after a rollback is undone", async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(5));
  const first = await rig.process();
  await rig.start();
  let land;
  let isAccepted = false;
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path !== '/_aliases' || land) return forward();
    land = forward;
    await until(() => isAccepted);
    await first.kill();
    throw new Error('held');
  });
  await rig.ok('POST', '/_reindex');
  isAccepted = true;
  await first.exited;
  rig.api = await rig.sidecar();
  await until(async () => (await rig.status()).previous === 1);
  await rig.ok('POST', '/_rollback');
  await until(async () => (await rig.status()).rebuild === null);
  expect((await land()).status).toBe(200);
  await rig.remove([0]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4, 1)));
});

test.each([
  ['in its place', true],
  ['beside it', false],
])("someone else's index %s blocks the river, and is left alone", async (_where, replaces) => {
  const rig = await rebuilt();
  const { name } = rig;
  await rig.search('PUT', `/${name}.other/_doc/1?refresh`, { n: 1 });
  await move(rig, [name], replaces && `${name}-2`, `${name}.other`);
  const cause = expect.stringContaining(`"${name}.other"`);
  expect(await rig.call('POST', '/_verify')).toMatchObject({
    status: 503,
    body: { error: { reason: cause } },
  });
  expect(await rig.problem(/A search of/)).toMatchObject({
    cause,
    fix: expect.stringContaining(`${name}-2`),
  });
  expect(await rig.call('POST', '/_flush?timeout=500ms')).toMatchObject({
    status: 408,
    body: { error: { reason: cause } },
  });
  expect(await rig.indexed(`${name}.other`)).toEqual({ 1: { n: 1 } });
  await rig.search('DELETE', `/${name}.other/_alias/${name}`);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4, 1)));
});

test('_flush looks at the alias after its refresh too', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(5));
  await rig.start();
  await rig.rebuild();
  await rig.remove([0]);
  await rig.flush();
  const moveOnce = once(() => move(rig, [rig.name], `${rig.name}-2`, `${rig.name}-1`));
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path.endsWith('_refresh')) await moveOnce();
    return forward();
  });
  await rig.flush();
  expect(await rig.count()).toBe(4);
});

test("looking at an index deletes none, not even one that bears the write alias's name", async () => {
  const rig = await startRig();
  await rig.start();
  const alias = await rig.writeAlias();
  await rig.api.close();
  await rig.search('DELETE', `/${rig.name}-1`);
  await rig.search('PUT', `/${alias}`);
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  onTestFinished(() => client.close());
  const index = new OwnedIndex(
    client,
    { index: rig.name },
    { namespace: rig.namespace, river: rig.name, generation: alias.slice(-8) },
  );
  expect(await index.describe()).toBeUndefined();
  expect(Object.keys(await rig.search('GET', `/${rig.name}-*`))).toEqual([alias]);
});
