// Index settings of Elasticsearch 9.4 and 9.5 that disable sequence numbers or alter `_source`.
import { expect, onTestFinished, test } from 'vitest';
import { beginWalk, rangesOf } from '../../src/reconcile/index-walk.ts';
import { bulkTarget } from '../../src/search-index/bulk.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { StoredDocuments } from '../../src/search-index/stored-documents.ts';
import { startModelServer } from '../support/model-server.js';
import { range, startRig } from '../support/rig.js';

const NO_SEQUENCE_NUMBERS = { 'index.disable_sequence_numbers': true };
const SETTINGS = [NO_SEQUENCE_NUMBERS, { 'index.mode': 'columnar' }];
const LOOKUP = { lookup: { key: 'maker:${maker}', into: 'made' } };
const createEntry = (n) => ({ n, maker: 1, details: { tags: ['b', 'a'], sizes: [n] } });

test.each(SETTINGS)(
  'a template with %j may match the main, registry, lineage and result indices',
  async (settings) => {
    const model = await startModelServer();
    onTestFinished(model.stop);
    const fixture = await startRig();
    await fixture.template('', { index_patterns: [`${fixture.name}*`], template: { settings } });
    await fixture.redis.set('maker:1', '{"rank":1}');
    await fixture.fill(range(5), createEntry);
    const pipeline = [LOOKUP, { embed: { text: '${n}', into: 'vector', model: 'wide', url: model.url } }];
    await fixture.start({ pipeline });
    expect((await fixture.searched()).settings).toMatchObject(
      Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, String(value)])),
    );
    const internalIndices = await fixture.search(
      'GET',
      `/${fixture.namespace}*/_settings?flat_settings=true`,
    );
    expect(
      Object.values(internalIndices).map((index) => index.settings['index.disable_sequence_numbers']),
    ).toEqual(['false', 'false', 'false']);

    await fixture.redis.set('maker:1', '{"rank":2}');
    await fixture.remove([0]);
    await fixture.flush();
    expect(await fixture.count({ term: { 'made.rank': 2 } })).toBe(4);
    expect(await fixture.ok('POST', '/_verify')).toMatchObject({ checked: 4, stale: 0, orphaned: 0 });
    await fixture.rebuild();
    expect(await fixture.flush()).toMatchObject({ failures: 0 });
    expect(await fixture.count({ term: { 'made.rank': 2 } })).toBe(4);
  },
);

test.each(['columnar', 'logsdb_columnar'])(
  'in the index mode %s, only an overwritten document is stale',
  async (mode) => {
    const fixture = await startRig();
    const createEvent = (n) => ({ ...createEntry(n), '@timestamp': '2020-01-01T00:00:00Z' });
    await fixture.fill(range(5), createEvent);
    await fixture.start({ index: { settings: { mode } } });
    expect(await fixture.ok('POST', '/_verify')).toMatchObject({ checked: 5, stale: 0 });
    await fixture.search('PUT', `/${fixture.name}/_doc/p:0`, createEvent(-1));
    expect(await fixture.ok('POST', '/_verify?repair')).toMatchObject({ stale: 1 });
    await fixture.flush();
    expect(await fixture.count({ term: { n: 0 } })).toBe(1);
  },
);

test.each(SETTINGS)(
  'an index with %j is walked as one range, and passes the write probe',
  async (settings) => {
    const fixture = await startRig();
    await fixture.fill(range(5));
    await fixture.start({ index: { settings } });
    const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
    onTestFinished(() => client.close());
    const documents = Object.assign(new StoredDocuments(client, fixture.name), { rangeDocuments: 2 });
    const queries = rangesOf(documents, await beginWalk(documents), async () => {});
    expect(await Array.fromAsync(queries)).toEqual([undefined]);

    const target = bulkTarget(client, await fixture.writeAlias());
    expect(await target.probe()).toBe(true);
    await fixture.block('write', true);
    expect(await target.probe()).toBe(false);
  },
);

test('an existing lineage index without sequence numbers blocks the river until it is deleted', async () => {
  const fixture = await startRig();
  await fixture.redis.set('maker:1', '{"rank":1}');
  await fixture.fill(range(3), createEntry);
  await fixture.start({ pipeline: [LOOKUP] });
  await fixture.api.close();
  const [lineage] = await fixture.lineages();
  const { mappings, aliases } = (await fixture.search('GET', `/${lineage}`))[lineage];
  await fixture.search('DELETE', `/${lineage}`);
  await fixture.search('PUT', `/${lineage}`, { mappings, aliases, settings: NO_SEQUENCE_NUMBERS });

  fixture.api = await fixture.sidecar();
  await fixture.problem(new RegExp(`has no sequence numbers.*DELETE /${lineage}`));
  await fixture.search('DELETE', `/${lineage}`);
  await fixture.redis.set('maker:1', '{"rank":2}');
  await fixture.flush();
  expect(await fixture.count({ term: { 'made.rank': 2 } })).toBe(3);
});

test('an existing registry index without sequence numbers refuses a change of a river until it is deleted', async () => {
  const fixture = await startRig();
  const { namespace, search } = fixture;
  await search('PUT', `/${namespace}`, { settings: NO_SEQUENCE_NUMBERS });
  await fixture.start();
  const { body } = await fixture.call('POST', '/_pause');
  expect(body.error.reason).toMatch(new RegExp(`has no sequence numbers.*DELETE /${namespace}`));

  await search('DELETE', `/${namespace}`);
  await fixture.ok('POST', '/_pause');
});
