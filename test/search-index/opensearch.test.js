// What Elastic's minimal build cannot run: ingest processors and join fields. Also what only OpenSearch does.
import { expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../support/model-server.js';
import { documentsOf, range, startRig } from '../support/rig.js';

test("with an ingest pipeline, its absence is an outage, its failure is the document's, and a gap rewrites what changed", async () => {
  const rig = await startRig();
  await rig.fill(range(3));
  await rig.redis.set('p:bad', '{"other":1}');
  await rig.sidecar();
  await rig.put({ index: { pipeline: rig.name } });
  await rig.problem(/pipeline with id.*Create that ingest pipeline/);
  await rig.search('PUT', `/_ingest/pipeline/${rig.name}`, {
    processors: [{ rename: { field: 'n', target_field: 'm' } }],
  });
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(3), (m) => ({ m })));
  expect(await rig.failures()).toEqual({ 'p:bad': expect.stringContaining('[n]') });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ stale: 0, missing: 0 });

  const written = async () => (await rig.status()).counters.indexed;
  const before = await written();
  await rig.api.close();
  await rig.fill([0], () => ({ n: -1 }));
  rig.api = await rig.sidecar();
  await rig.flush();
  expect([(await rig.indexed())['p:0'], await written()]).toEqual([{ m: -1 }, before + 1]);
  await rig.search('DELETE', `/_ingest/pipeline/${rig.name}`);
});

test("a change of an index's default pipeline, or of one that it calls, makes its documents stale", async () => {
  const rig = await startRig();
  const inner = `${rig.name}-inner`;
  const define = (value, description) =>
    rig.search('PUT', `/_ingest/pipeline/${inner}`, {
      description,
      processors: [{ set: { field: 'v', value } }],
    });
  await define(1);
  await rig.search('PUT', `/_ingest/pipeline/${rig.name}`, { processors: [{ pipeline: { name: inner } }] });
  await rig.fill(range(3));
  await rig.start({ index: { settings: { default_pipeline: rig.name } } });
  await define(1, 'only described');
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 3, stale: 0 });
  await define(2);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ stale: 3 });
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(3), (n) => ({ n, v: 2 })));
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ stale: 0 });
});

test('where the server knows no dense_vector, the river asks for a knn_vector of the size that the model gives', async () => {
  const model = await startModelServer();
  onTestFinished(model.stop);
  const rig = await startRig({ proxied: true });
  const creations = [];
  rig.proxy.intercept(({ method, path, body }, forward) => {
    if (method === 'PUT' && path === `/${rig.name}-1`) creations.push(JSON.parse(body));
    return forward();
  });
  await rig.sidecar();
  const pipeline = [{ embed: { text: '${n}', into: 'v', model: 'wide', url: model.url } }];
  // This build has no k-NN plugin.
  expect((await rig.call('PUT', '/_meta', rig.document({ pipeline }))).body.error.reason).toContain(
    'knn_vector',
  );
  expect(creations[1]).toMatchObject({
    settings: { 'index.knn': 'true' },
    mappings: {
      properties: { v: { type: 'knn_vector', dimension: 6, method: { space_type: 'cosinesimil' } } },
    },
  });
});

test('an embed step is refused on an index without index.knn, and a rebuild then sets it', async () => {
  const model = await startModelServer();
  onTestFinished(model.stop);
  const fixture = await startRig({ proxied: true });
  const { name, search } = fixture;
  await search('PUT', `/${name}`, {});
  await fixture.sidecar();
  const pipeline = [{ embed: { text: '${n}', into: 'v', model: 'wide', url: model.url } }];
  const document = fixture.document({ index: { adopt: true }, pipeline });
  const { status, body } = await fixture.call('PUT', '/_meta', document);
  expect([status, body.error.reason]).toEqual([
    400,
    expect.stringMatching(/static setting index\.knn.*_reindex/),
  ]);

  await fixture.start({ index: { adopt: true } });
  let createdSettings;
  // This build has no k-NN plugin, so it knows no such setting.
  fixture.proxy.intercept(async (request, forward) => {
    if (request.method === 'PUT' && request.body.includes('knn_vector'))
      createdSettings ??= JSON.parse(request.body).settings;
    const reply = await forward();
    return { ...reply, body: reply.body.replace('"index.uuid"', '"index.knn":"false","index.uuid"') };
  });
  await fixture.call('POST', '/_reindex', document);
  expect(createdSettings).toMatchObject({ 'index.knn': 'true' });
});

test('a child follows its parent in a join field', async () => {
  const rig = await startRig();
  const mappings = { properties: { link: { type: 'join', relations: { question: 'answer' } } } };
  const answer = (parent) => JSON.stringify({ thread: parent, link: { name: 'answer', parent } });
  for (const id of range(6).map((n) => `p:${n}`))
    await rig.redis.set(id, JSON.stringify({ thread: id, link: 'question' }));
  await rig.start({
    redis: { keys: ['p:*', 'a:*'] },
    index: { settings: { number_of_shards: 3 }, mappings, routing: '${thread}' },
  });
  const answered = async () => {
    await rig.flush();
    const query = { has_child: { type: 'answer', query: { match_all: {} } } };
    return (await rig.search('POST', `/${rig.name}/_search`, { query })).hits.hits.map(({ _id }) => _id);
  };
  for (const n of range(6)) {
    await rig.redis.set('a:1', answer(`p:${n}`));
    expect([await answered(), await rig.count()]).toEqual([[`p:${n}`], 7]);
  }
  await rig.redis.del('a:1');
  expect([await answered(), await rig.count()]).toEqual([[], 6]);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 6, stale: 0, orphaned: 0 });
});
