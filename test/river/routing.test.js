import { expect, test } from 'vitest';
import { isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const index = {
  routing: '${t}',
  settings: { number_of_shards: 3 },
  mappings: { _routing: { required: true } },
};
/** With three shards, some of these moves stay on one shard and some leave it. */
const tenants = (shift) => (n) => ({ t: `t${n + shift}` });
const placed = (numbers, shift) => numbers.map((n) => `p:${n} t${n + shift}`).sort();

async function copies({ search, name }) {
  const { hits } = await search('GET', `/${name}/_search?size=1000`);
  return hits.hits.map(({ _id, _routing }) => `${_id} ${_routing}`).sort();
}

async function routed(options, more) {
  const rig = await startRig(options);
  await rig.fill(range(20), tenants(0));
  await rig.start({ index: { ...index, ...more } });
  rig.recorded = async (id) => (await rig.search('GET', `/${await rig.lineages()}/_source/${id}`)).routings;
  return rig;
}

test('a document that changes tenant or is deleted ends as one copy or none, also while no sidecar runs', async () => {
  const rig = await routed({}, { partitions: 2 });
  await rig.search('PUT', `/${rig.name}/_settings`, { refresh_interval: -1 });
  for (const shift of [1, 2]) {
    await rig.fill(range(20), tenants(shift));
    await until(async () => `${await rig.recorded('p:19')}` === `t${19 + shift}`);
  }
  await rig.remove([0]);
  await rig.redis.set('p:1', '{}');
  expect(await rig.flush()).toMatchObject({ failures: 1 });
  expect(await copies(rig)).toEqual(placed(range(19, 1), 2));
  expect((await rig.failures())['p:1']).toContain('index.routing');

  await rig.api.close();
  await rig.remove(range(5));
  await rig.fill(range(15, 5), tenants(3));
  rig.api = await rig.sidecar();
  await rig.flush();
  expect(await copies(rig)).toEqual(placed(range(15, 5), 3));
  expect(await rig.ok('GET', '/_explain/p:5')).toMatchObject({
    routing: 't8',
    indexedRoutings: ['t8'],
    verdict: 'right',
  });
  await rig.rebuild();
  expect(await copies(rig)).toEqual(placed(range(15, 5), 3));
});

test('a move whose new document is rejected keeps the old copy until the entry is fixed', async () => {
  const rig = await routed({}, { mappings: { ...index.mappings, properties: { n: { type: 'long' } } } });
  await rig.fill(range(20), (n) => ({ ...tenants(1)(n), n: 'not a number' }));
  expect(await rig.flush()).toMatchObject({ failures: 20 });
  expect(await copies(rig)).toEqual(placed(range(20), 0));

  await rig.fill(range(20), tenants(2));
  expect(await rig.flush()).toMatchObject({ failures: 0 });
  expect(await copies(rig)).toEqual(placed(range(20), 2));
});

test('a move whose delete fails is retried, and ends as one copy', async () => {
  const rig = await routed({ proxied: true });
  let refusalCount = 0;
  rig.proxy.intercept((request, forward) =>
    isBulk(request) && request.body.startsWith('{"delete"') && refusalCount++ === 0
      ? { status: 429, body: {} }
      : forward(),
  );
  await rig.fill(range(20), tenants(1));
  await rig.flush();
  expect(refusalCount).toBeGreaterThan(1);
  expect(await copies(rig)).toEqual(placed(range(20), 1));
});

test('an adopted index loses its strays and orphans, and so does one whose lineage is lost', async () => {
  const rig = await startRig();
  await rig.search('PUT', `/${rig.name}`, {
    settings: index.settings,
    aliases: { [`${rig.name}.t1`]: { routing: 't1' } },
  });
  await rig.fill(range(10), tenants(0));
  const scatter = (queries) =>
    Promise.all(
      range(12).flatMap((n) =>
        queries.map((query) => rig.search('PUT', `/${rig.name}/_doc/p:${n}${query(n)}`, tenants(0)(n))),
      ),
    );
  await scatter([() => '', () => '?routing=x', (n) => `?routing=t${n}`]);
  await rig.start({ index: { routing: '${t}', adopt: true } });
  expect(await copies(rig)).toEqual(placed(range(10), 0));

  await scatter([() => '?routing=y']);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ stale: 10, orphaned: 2, missing: 0 });
  await rig.search('DELETE', `/${await rig.lineages()}`);
  await rig.remove([0]);
  await rig.flush();
  expect(await copies(rig)).toEqual(placed(range(9, 1), 0));
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 9, stale: 0, orphaned: 0 });
});

test('a request that lands after its document has moved leaves no copy, and its routing stays on record', async () => {
  const rig = await routed({ proxied: true });
  let late;
  rig.proxy.intercept(async (request, forward) => {
    if (!isBulk(request) || request.path.includes('-lineage-') || !request.body.includes('{"t":"t1"}'))
      return forward();
    late ??= forward;
    throw new Error('dropped');
  });
  await rig.fill([0], tenants(1));
  await until(() => late);
  await rig.fill([0], tenants(2));
  await rig.flush();
  await late();
  await rig.flush();
  expect((await copies(rig)).filter((copy) => copy.startsWith('p:0 '))).toEqual(['p:0 t2']);
  expect(await rig.recorded('p:0')).toEqual(['t0', 't1', 't2']);
});

test('a record of a later claim refuses the write, until the versions have passed it', async () => {
  const rig = await routed();
  const version = (Date.now() + 60_000) * 1000;
  await rig.search('PUT', `/${await rig.lineages()}/_doc/p:0`, { version, related: [], routings: ['t0'] });
  await rig.fill([0], tenants(1));
  await rig.flush();
  expect((await rig.ok('GET', '/_explain/p:0')).version).toBeGreaterThan(version);
});

test('pushed documents move and go too, and their text stays text', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push', index: { ...index, id: 'p:${$1}' } });
  const odd = '"}}\n{"delete":{"_id":"p:1"}},é';
  for (const t of ['a', odd]) {
    for (const id of range(3)) await rig.api.submit(rig.name, { op: 'add', id, doc: { t } });
    await rig.flush();
  }
  await rig.api.submit(rig.name, { op: 'delete', id: 0 });
  await rig.flush();
  expect(await copies(rig)).toEqual([`p:1 ${odd}`, `p:2 ${odd}`]);
});

test('a pushed document that no search shows yet still moves after the lineage is lost', async () => {
  const rig = await startRig();
  await rig.sidecar();
  const settings = { ...index.settings, refresh_interval: -1 };
  await rig.ok('PUT', '/_meta', { type: 'push', index: { ...index, settings } });
  await rig.flush();
  const push = (shift) =>
    Promise.all(
      range(10).map((n) => rig.api.submit(rig.name, { op: 'add', id: `p:${n}`, doc: tenants(shift)(n) })),
    );
  await push(0);
  await until(async () => (await rig.status()).pending === 0);
  await rig.search('DELETE', `/${await rig.lineages()}`);
  await push(1);
  await rig.flush();
  expect(await copies(rig)).toEqual(placed(range(10), 1));
});
