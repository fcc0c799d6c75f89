import { expect, onTestFinished, test } from 'vitest';
import { bulkTarget } from '../../src/search-index/bulk.ts';
import { OwnedIndex } from '../../src/search-index/owned-index.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const action = (id, text) => ({ id, source: text && Buffer.from(text) });

async function newIndex(spec) {
  const rig = await startRig();
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  onTestFinished(() => client.close());
  const index = new OwnedIndex(
    client,
    { index: rig.name, ...spec },
    { namespace: 'test', river: 'r', generation: '0123abcd' },
  );
  const facts = await index.ensure({ serving: true });
  const send = async (actions, version = 10, pipeline = undefined) => {
    const faults = await bulkTarget(client, index.writeAlias, { pipeline }).send(actions, version);
    return actions.map((_, at) => faults.get(at)?.kind ?? 'ok');
  };
  return { rig, client, index, facts, send };
}

test('versions order writes and deletes, and a conflict tells the version to beat', async () => {
  const { client, index, send } = await newIndex();
  const version = 1_800_000_000_000_001;
  expect(await send([action('current version [7]', '{}'), action('gone')], version)).toEqual(['ok', 'ok']);
  const faults = await bulkTarget(client, index.writeAlias).send(
    [action('current version [7]'), action('gone', '{}')],
    version - 1,
  );
  expect([...faults.values()]).toEqual(range(2).map(() => ({ kind: 'conflict', indexVersion: version })));
});

test("a document's own fault is told from an outage", async () => {
  const { rig, facts, send } = await newIndex({
    mappings: { properties: { n: { type: 'long' } } },
    settings: { 'mapping.total_fields.limit': 50 },
  });
  const wide = JSON.stringify(Object.fromEntries(range(60).map((n) => [`f${n}`, n])));
  const deep = `${'{"a":'.repeat(30)}1${'}'.repeat(30)}`;
  const bad = ['{"n":"x"}', wide, deep, '{"n":1,"n":2}', '{"":1}', '{"n":1e400}'].map((text, id) =>
    action(String(id), text),
  );
  expect(await send([...bad, action('good', '{"n":1}')])).toEqual([...bad.map(() => 'rejected'), 'ok']);
  const one = [action('a', '{"n":1}')];
  expect(await send(one, 10, 'no-such-pipeline')).toEqual(['outage']);
  await rig.search('PUT', `/${facts.name}/_settings`, { 'index.blocks.write': true });
  expect(await send(one)).toEqual(['outage']);
  await rig.search('POST', `/${facts.name}/_close`);
  expect(await send(one)).toEqual(['outage']);
  await rig.search('DELETE', `/${facts.name}`);
  expect(await send(one)).toEqual(['outage']);
  expect(await rig.search('GET', `/${rig.name}*`)).toEqual({});
});

test('sources come back byte for byte, through a walk of several pages and by id', async () => {
  const { index, send } = await newIndex({ mappings: { enabled: false } });
  const tricky =
    '{ "big" : 9007199254740993, "f":1.50, "text":"}\\"_source\\":{ é\\\\", "in":{"_source":{}}}';
  const written = [action('"_source":{', tricky), ...range(2500).map((n) => action(`id${n}`, `{"n":${n}}`))];
  await send(written);
  await index.documents.refresh();
  const walked = [];
  for await (const page of index.documents.walk(true)) walked.push(...page);
  const asText = (documents) => new Map(documents.map(({ id, source }) => [id, source.toString()]));
  expect(asText(walked)).toEqual(asText(written));
  expect(asText([...(await index.documents.get([written[0].id, 'none', ''])).values()])).toEqual(
    asText([written[0]]),
  );
  expect(await index.documents.lacking(['id1', 'none', '', 'id1'])).toEqual(['none', '']);
});

test('a river loads, follows, verifies and rebuilds an adopted index', async () => {
  const rig = await startRig();
  await rig.search('PUT', `/${rig.name}/_doc/p:gone`, { n: 0 });
  await rig.fill(range(100));
  await rig.start({ index: { adopt: true } });
  await rig.remove([0]);
  await rig.ok('POST', '/_reindex');
  await until(async () => (await rig.status()).previous === 1);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(99, 1)));
  expect(await rig.ok('POST', '/_verify')).toMatchObject({
    checked: 99,
    missing: 0,
    stale: 0,
    orphaned: 0,
  });
});
