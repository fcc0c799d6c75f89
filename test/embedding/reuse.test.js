import { expect, onTestFinished, test } from 'vitest';
import { ResultIndex } from '../../src/search-index/result-index.ts';
import { KEEP_UNUSED_MS, sweepResults } from '../../src/search-index/result-sweep.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { StepResults } from '../../src/writer/step-results.ts';
import { StoredResults } from '../../src/writer/stored-results.ts';
import { vectorOf } from '../support/model-server.js';
import { range } from '../support/rig.js';
import { until } from '../support/until.js';
import { film, startStage } from './stage.js';

const CLEAN = { missing: 0, stale: 0, orphaned: 0, failed: 0 };
const resultIndexOf = async (rig) => (await rig.lineages()).find((name) => name.includes('-results-'));

function resultsOf(rig) {
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  onTestFinished(() => client.close());
  const owner = { namespace: rig.namespace, river: rig.name };
  return { client, owner, index: new ResultIndex(client, owner) };
}

test('each of 1,000 texts is embedded once, by a model that never answers the same twice', async () => {
  const { rig, model, embed, cost } = await startStage({ jitter: true });
  await rig.fill(range(1000), film);
  expect(await cost(() => rig.start(embed()))).toBe(1000);
  const loaded = await rig.indexed();
  expect((await rig.searched()).mappings.properties.vector).toMatchObject({ type: 'dense_vector', dims: 4 });

  expect(await cost(() => rig.fill([1], (n) => ({ ...film(n), year: 1999 })))).toBe(0);
  expect((await rig.status()).counters).toMatchObject({ embedded: 1000, reused: 1, indexed: 1001 });
  const { body: metrics } = await rig.api.request('GET', '/metrics');
  expect(metrics).toMatch(/^grid_river_embedded_texts_total{.*} 1000$/m);
  expect(metrics).toMatch(/^grid_river_reused_texts_total{.*} 1$/m);

  const verify = async () =>
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 1000, ...CLEAN });
  expect(await cost(verify)).toBe(0);
  await rig.api.close();
  rig.api = undefined;
  expect(await cost(() => rig.sidecar())).toBe(0);
  expect((await rig.status()).counters.indexed).toBe(1001);
  expect(await cost(() => rig.rebuild())).toBe(0);
  expect(await rig.indexed()).toEqual({ ...loaded, 'p:1': { ...loaded['p:1'], year: 1999 } });
  await rig.ok('POST', '/_rollback');
  expect(await cost(() => until(async () => (await rig.status()).rebuild === null))).toBe(0);
  expect(await cost(() => rig.fill([2], (n) => ({ n, title: 'another' })))).toBe(1);
  await verify();
  // The first load and the rebuild each measure the model with one probe text.
  expect(model.texts).toHaveLength(1001 + 2);

  await rig.ok('DELETE', '');
  expect(await rig.lineages()).toEqual([]);
});

test('a sidecar that stops during a load stores what it has paid for, and sends no more', async () => {
  const { rig, model, embed, listEntryTexts } = await startStage();
  await rig.fill(range(500), film);
  const first = await rig.sidecar();
  let resolve;
  const stopping = new Promise((done) => {
    resolve = done;
  });
  model.intercept(() => model.requests.length > 6 && stopping);
  await rig.put(embed());
  await until(() => model.requests.length === 10);
  const closed = first.close();
  await until(async () => (await rig.redis.keys(`${rig.namespace}:*:lease`)).length === 0);
  resolve();
  await closed;
  expect(model.requests).toHaveLength(10);
  rig.api = await rig.sidecar();
  await rig.flush();
  expect([await rig.count(), listEntryTexts().length]).toEqual([500, 500]);
});

test('outputs and entries that share a text share its vector, and only a writer asks the model', async () => {
  const { rig, embed, cost, listEntryTexts } = await startStage();
  await rig.fill(range(300), (n) => film(n % 150));
  const outputs = [{ index: { index: `${rig.name}-copy`, partitions: 2 }, ...embed() }];
  expect(await cost(() => rig.start({ ...embed(), outputs }))).toBe(150);

  await rig.ok('POST', '/_pause');
  await rig.fill([0], () => film(-1));
  await rig.ok('POST', '/_verify');
  expect(await rig.ok('GET', '/_explain/p:0')).toMatchObject({
    document: film(-1),
    verdict: 'stale',
    reason: expect.stringContaining('without its vector'),
  });
  expect(listEntryTexts()).toHaveLength(150);
  expect(await cost(() => rig.ok('POST', '/_resume'))).toBe(1);

  await rig.search('PUT', `/${rig.name}/_doc/p:1`, { ...film(1), vector: vectorOf('tampered') });
  expect(
    await cost(async () => expect(await rig.ok('POST', '/_verify?repair')).toMatchObject({ stale: 1 })),
  ).toBe(0);
  expect((await rig.indexed())['p:1'].vector).toEqual(vectorOf('film 1'));
});

test('another model takes a _reindex, which maps its field anew, and a query follows the swap', async () => {
  const { rig, embed, cost } = await startStage();
  await rig.fill(range(20), film);
  await rig.start();
  expect((await rig.call('POST', '/_embed', { text: 'a' })).body.error.type).toBe('not_applicable');
  expect(await cost(() => rig.put(embed()))).toBe(20);
  const { vector } = await rig.ok('POST', '/_embed', { text: ' film 7\n' });
  const knn = { field: 'vector', query_vector: vector, k: 1, num_candidates: 20 };
  expect((await rig.search('POST', `/${rig.name}/_search`, { knn })).hits.hits[0]._id).toBe('p:7');

  for (const change of [{ model: 'wide' }, { dimensions: 3 }]) {
    const { status, body } = await rig.call('PUT', '/_meta', rig.document(embed(change)));
    expect([status, body.error.reason]).toEqual([
      400,
      expect.stringMatching(/model that fills "vector".*_reindex/),
    ]);
  }
  await rig.put();
  expect((await rig.call('PUT', '/_meta', rig.document(embed({ model: 'wide' })))).body.error.reason).toMatch(
    /another model.*_reindex/,
  );
  expect(await cost(() => rig.rebuild(embed({ model: 'wide' })))).toBe(20);
  expect((await rig.searched()).mappings.properties.vector.dims).toBe(6);
  expect(await rig.ok('POST', '/_embed', { text: 'a' })).toEqual({ vector: vectorOf('a', 6), model: 'wide' });
});

test('nothing is paid twice while the result index takes no writes, and its loss is mended', async () => {
  const { rig, embed, cost } = await startStage();
  await rig.start(embed());
  const results = await resultIndexOf(rig);
  const block = (on) => rig.search('PUT', `/${results}/_settings`, { 'index.blocks.write': on });
  const duringBlock = async () => {
    await block(true);
    await rig.fill(range(10), film);
    await rig.problem(/blocked/);
    await block(false);
  };
  expect(await cost(duringBlock)).toBe(10);
  expect(await cost(() => rig.search('DELETE', `/${results}`))).toBe(10);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 10, ...CLEAN });
});

test('of two sidecars that embed one text at once, both use the vector that was stored first', async () => {
  const { rig, embed } = await startStage();
  await rig.start(embed());
  const { index } = resultsOf(rig);
  const createStepResults = () => new StepResults(new StoredResults(index));
  const input = new Map([['key', 'text']]);
  const slower = await createStepResults().obtain(input, async (_texts, deliver) => {
    await createStepResults().obtain(input, async (_same, first) => first(0, '[1]'));
    deliver(0, '[2]');
  });
  expect(slower).toEqual(new Map([['key', '[1]']]));
});

test('a sweep removes only the vectors that no kept generation has used for a week', async () => {
  const { rig, embed, cost } = await startStage();
  await rig.fill(range(4), film);
  await rig.start(embed());
  const { client, owner, index } = resultsOf(rig);
  async function leftAfterSweep(weeks) {
    await sweepResults(client, owner, 1 + weeks * KEEP_UNUSED_MS, new AbortController().signal);
    await index.documents.refresh();
    return index.documents.count();
  }
  await rig.remove([0, 1]);
  await rig.flush();
  expect([await leftAfterSweep(0), await leftAfterSweep(0.9)]).toEqual([4, 4]);
  // In use for a moment, between two sweeps.
  expect([await cost(() => rig.fill([1], film)), await cost(() => rig.remove([1]))]).toEqual([0, 0]);
  expect(await leftAfterSweep(1.1)).toBe(3);

  await rig.rebuild(embed({ model: 'wide' }));
  expect([await leftAfterSweep(3), await leftAfterSweep(5)]).toEqual([4, 4]);
  await rig.ok('DELETE', '/_previous');
  expect([await leftAfterSweep(5), await leftAfterSweep(7)]).toEqual([4, 2]);
  expect(await cost(() => rig.ok('POST', '/_reconcile'))).toBe(0);
});

test('a push river embeds too, and a preview embeds three texts and stores none', async () => {
  const { rig, model, embed, cost } = await startStage();
  await rig.sidecar();
  await rig.fill(range(50), film);
  const { entries } = (await rig.api.request('POST', '/_river/_preview?size=40', rig.document(embed()))).body;
  expect([entries.length, entries.filter(({ document }) => document.vector).length]).toEqual([40, 3]);
  expect([model.texts.length, await rig.lineages()]).toEqual([3, []]);

  await rig.ok('PUT', '/_meta', { type: 'push', ...embed() });
  const push = (n) => rig.ok('POST', '/_changes', { op: 'add', id: 'a', doc: { n, title: 'A' } });
  expect([await cost(() => push(1)), await cost(() => push(2))]).toEqual([1, 0]);
  expect(await rig.indexed()).toEqual({ a: { n: 2, title: 'A', vector: vectorOf('A') } });
});
