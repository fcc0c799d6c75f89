import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';

const keyword = { type: 'keyword' };
const withSku = (n) => ({ n, sku: `AB-${n}` });
const bySku = { term: { sku: 'AB-1' } };

async function filled() {
  const rig = await startRig();
  await rig.fill(range(20), withSku);
  await rig.sidecar();
  rig.refusal = async (document) => {
    const { status, body } = await rig.call('PUT', '/_meta', rig.document(document));
    expect(status).toBe(400);
    return body.error.reason;
  };
  return rig;
}

test("rebuilds keep an adopted index's mappings, settings and aliases, under what the river document adds", async () => {
  const rig = await filled();
  const analysis = { analyzer: { plain: { tokenizer: 'standard' } } };
  const properties = { sku: keyword, title: { type: 'text', analyzer: 'plain' }, n: { type: 'float' } };
  const shop = { filter: { range: { n: { lt: 5 } } } };
  await rig.search('PUT', `/${rig.name}`, {
    settings: { number_of_shards: 2, max_result_window: 20_000, analysis },
    mappings: { dynamic: 'strict', _meta: { team: 'search' }, properties },
    aliases: { [`${rig.name}.shop`]: shop },
  });
  await rig.start();
  await rig.rebuild();
  await rig.rebuild({
    index: { settings: { number_of_shards: 3 }, mappings: { properties: { title: keyword } } },
  });
  expect(await rig.searched()).toMatchObject({
    settings: {
      'index.number_of_shards': '3',
      'index.max_result_window': '20000',
      'index.analysis.analyzer.plain.tokenizer': 'standard',
    },
    mappings: {
      dynamic: 'strict',
      _meta: { team: 'search' },
      properties: { ...properties, title: keyword },
    },
  });
  expect([await rig.count(bySku), await rig.count(undefined, `${rig.name}.shop`)]).toEqual([1, 5]);
});

test("they keep what an operator did to the river's own index, and drop guesses and what the document no longer says", async () => {
  const rig = await filled();
  const settings = { refresh_interval: '2s', max_result_window: 20_000, max_terms_count: 7 };
  await rig.start({
    index: {
      settings,
      mappings: { properties: { sku: keyword, parts: { type: 'nested', properties: { a: keyword } } } },
    },
  });
  await rig.search('PUT', `/${rig.name}/_settings`, {
    number_of_replicas: 2,
    refresh_interval: '3s',
    max_terms_count: 8,
  });
  await rig.search('PUT', `/${rig.name}/_mapping`, { properties: { place: { type: 'geo_point' } } });
  await rig.rebuild({
    index: { settings: { refresh_interval: '2s', max_terms_count: 9 } },
    pipeline: [{ set: { n: 'text now' } }],
  });
  const searched = await rig.searched();
  expect(searched).toMatchObject({
    settings: {
      'index.number_of_replicas': '2',
      'index.refresh_interval': '3s',
      'index.max_terms_count': '9',
    },
    mappings: { properties: { place: { type: 'geo_point' }, n: { type: 'text' }, sku: { type: 'text' } } },
  });
  expect([searched.settings['index.max_result_window'], searched.mappings.properties.parts]).toEqual([
    undefined,
    undefined,
  ]);
});

test.each([{}, { is_write_index: true }])(
  "a template's aliases, %j, reach one generation at a time",
  async (options) => {
    const rig = await filled();
    const all = `${rig.name}.all`;
    await rig.template('', {
      index_patterns: [`${rig.name}-*`],
      template: { aliases: { [rig.name]: options, [all]: options } },
    });
    await rig.start();
    await rig.ok('POST', '/_pause');
    await rig.ok('POST', '/_reindex');
    expect(Object.keys(await rig.search('GET', `/_alias/${rig.name},${all}`))).toEqual([`${rig.name}-1`]);
    await rig.ok('DELETE', '/_reindex');
    await rig.ok('POST', '/_resume');
    await rig.rebuild();
    await rig.remove([0]);
    await rig.flush();
    expect([await rig.count(), await rig.count(undefined, all)]).toEqual([19, 19]);
  },
);

test.each(['composable', 'composed', 'legacy'])(
  'a %s template for the exact name applies to each generation',
  async (kind) => {
    const rig = await filled();
    const template = {
      settings: { number_of_shards: 2 },
      mappings: { properties: { sku: keyword } },
      aliases: { '{index}.shop': {} },
    };
    const index_patterns = [rig.name];
    if (kind === 'composed') await rig.template('-part', { template }, '_component_template');
    if (kind === 'legacy') await rig.template('', { index_patterns, ...template }, '_template');
    else
      await rig.template('', {
        index_patterns,
        ...(kind === 'composed' ? { composed_of: [`${rig.name}-part`] } : { template }),
      });
    await rig.start();
    expect(await rig.count(bySku, `${rig.name}.shop`)).toBe(1);
    await rig.rebuild();
    expect(await rig.count(bySku, `${rig.name}.shop`)).toBe(1);
    expect((await rig.searched()).settings['index.number_of_shards']).toBe('2');
  },
);

test('casts leave the mappings that suit them, and change the one that would cut fractions off', async () => {
  const rig = await filled();
  const properties = {
    n: { type: 'integer' },
    sku: keyword,
    ok: { type: 'boolean' },
    at: { type: 'date' },
    code: keyword,
  };
  await rig.search('PUT', `/${rig.name}`, {
    settings: { 'sort.field': 'at' },
    mappings: { dynamic: false, properties },
  });
  await rig.start({ pipeline: [{ cast: { n: 'number', ok: 'boolean', at: 'date', code: 'integer' } }] });
  await rig.rebuild();
  expect((await rig.searched()).mappings.properties).toEqual({ ...properties, n: { type: 'double' } });
});

test('where dynamic mapping is off, no field is taken for a guess', async () => {
  const rig = await filled();
  await rig.start({ index: { mappings: { dynamic: false } } });
  await rig.search('PUT', `/${rig.name}/_mapping`, { properties: { n: { type: 'long' } } });
  await rig.rebuild();
  expect(await rig.count({ term: { n: 1 } })).toBe(1);
});

test('what a document or a template no longer declares is gone, with the fields that its rules made', async () => {
  const rig = await filled();
  const patterns = { index_patterns: [`${rig.name}-*`] };
  await rig.template('', { ...patterns, template: { mappings: { properties: { old: { type: 'ip' } } } } });
  const settings = { analysis: { analyzer: { plain: { tokenizer: 'standard' } } } };
  const dynamic_templates = [{ texts: { match_mapping_type: 'string', mapping: { analyzer: 'plain' } } }];
  const mappings = { dynamic_templates, date_detection: false, properties: { 'a.b': { type: 'nested' } } };
  await rig.start({ index: { settings, mappings } });
  await rig.search('PUT', `/_index_template/${rig.name}`, patterns);
  await rig.ok('DELETE', '');
  await rig.start();
  await rig.rebuild();
  const { _meta, ...rest } = (await rig.searched()).mappings;
  expect(rest).toEqual({
    properties: { n: { type: 'long' }, sku: { type: 'text', fields: expect.anything() } },
  });
});

test('a catch-all template does not beat the one that the user gave a higher priority', async () => {
  const rig = await filled();
  const template = (type) => ({ mappings: { properties: { sku: { type } } } });
  await rig.template('-all', { index_patterns: [`${rig.name}*`], priority: 1, template: template('text') });
  await rig.template('', { index_patterns: [`${rig.name}-*`], priority: 5, template: template('keyword') });
  await rig.start();
  expect(await rig.count(bySku)).toBe(1);
});

test("a template's alias that is still an adopted index's name is refused, with the fix", async () => {
  const rig = await filled();
  await rig.template('', { index_patterns: [`${rig.name}-*`], template: { aliases: { [rig.name]: {} } } });
  await rig.search('PUT', `/${rig.name}`);
  await rig.start();
  expect((await rig.call('POST', '/_reindex')).body.error.reason).toContain(
    'Take that alias out of the template',
  );
});

test('malformed mappings are for the server to judge', async () => {
  const rig = await filled();
  for (const mappings of [
    { properties: null },
    { dynamic_templates: null },
    { properties: { a: null } },
    { dynamic_templates: 5 },
  ])
    expect((await rig.call('PUT', '/_meta?dry_run', rig.document({ index: { mappings } }))).status).toBe(200);
  expect(await rig.refusal({ index: { mappings: { properties: { a: 'long' } } } })).toContain(
    'cannot be created',
  );
});

test('a required routing is refused at registration, wherever it comes from', async () => {
  const rig = await filled();
  const mappings = { _routing: { required: true } };
  expect(await rig.refusal({ index: { mappings } })).toContain('index.routing');
  await rig.template('', { index_patterns: [`${rig.name}-*`], template: { mappings } });
  expect(await rig.refusal()).toContain('index.routing');
  expect(await rig.search('GET', `/${rig.name}-*`)).toEqual({});
  await rig.search('PUT', `/${rig.name}`, { mappings });
  expect(await rig.refusal({ index: { adopt: true } })).toContain('index.routing');
});

test('so is an index of several shards with routed documents or a routed alias', async () => {
  const rig = await filled();
  await rig.search('PUT', `/${rig.name}`, {
    settings: { number_of_shards: 3 },
    aliases: { [`${rig.name}.a`]: { routing: 'a' } },
  });
  expect(await rig.refusal()).toMatch(/alias .*routing/);
  await rig.search('DELETE', `/${rig.name}/_alias/${rig.name}.a`);
  await rig.search('PUT', `/${rig.name}/_doc/p:1?routing=a`, { n: 1 });
  expect(await rig.refusal({ index: { adopt: true } })).toMatch(/1 document that was written with a routing/);
});

test('routed copies that come later are found by _verify, stop _flush, and go with a rebuild', async () => {
  const rig = await filled();
  await rig.start({ index: { settings: { number_of_shards: 3 } } });
  for (const n of range(20)) await rig.search('PUT', `/${rig.name}/_doc/p:${n}?routing=a`, withSku(n));
  expect((await rig.ok('POST', '/_verify?repair')).orphaned).toBe(20);
  const { body } = await rig.call('POST', '/_flush');
  expect(body.error.reason).toMatch(
    new RegExp(`^${(await rig.count()) - 20} documents were written with a routing.*_reindex`),
  );
  await rig.rebuild();
  await rig.flush();
  expect([await rig.count(), await rig.indexed()]).toEqual([20, documentsOf(range(20), withSku)]);
});

test.each([
  ['write'],
  ['read_only'],
  ['read_only_allow_delete'],
  ['metadata'],
  ['read'],
  ['write', 'read_only'],
])('following the advice for a %s block lifts it', async (...blocks) => {
  const rig = await filled();
  await rig.start();
  for (const block of blocks) await rig.block(block, true);
  await rig.remove([0]);
  await rig.ok('POST', '/_reconcile');
  const { fix } = await rig.problem(new RegExp(`index.blocks.${blocks.at(-1)}"`));
  const requests = [...fix.matchAll(/PUT (\S+) ({.*?})/g)];
  expect(requests.map(([, path]) => path)).toEqual(blocks.map(() => `/${rig.name}-1/_settings`));
  for (const [, path, body] of requests) await rig.search('PUT', path, JSON.parse(body));
  await rig.flush();
  expect(await rig.count()).toBe(19);
});
