import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { define } from '../../src/river/definition/definition.ts';
import { freePort } from '../servers/process.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const redis = { keys: 'p:*' };

test.each([
  [[], /must be a JSON object/],
  [{}, /type is missing: it must be one of redis, .*push/],
  [{ type: 'redis://:secret@host' }, /^(?!.*secret)type is/],
  [{ type: 'memcached' }, /type is "memcached"/],
  [{ type: 'redis' }, /redis\.keys is missing: it must be a glob/],
  [{ type: 'redis', redis: { keys: 5 } }, /redis\.keys is 5: it must be a glob/],
  [
    { type: 'redis', redis: { ...redis, kyes: 1 } },
    /redis\.kyes is not a known key: the allowed keys are keys, exclude/,
  ],
  [{ type: 'redis', redis, coherence: {} }, /coherence is not a known key/],
  [
    { type: 'redis', redis: { ...redis, feed: 'poll' } },
    /redis\.feed is "poll": it must be one of auto, tracking, keyspace, scan/,
  ],
  [
    { type: 'redis', redis: { ...redis, url: 'http://host' } },
    /redis\.url is "http:\/\/host": it must look like redis:/,
  ],
  [{ type: 'redis', redis: { ...redis, query: 'a = = 1' } }, /redis\.query is "a = = 1": .*position/],
  [
    { type: 'redis', redis, index: { bulkSize: 'many' } },
    /index\.bulkSize is "many": it must be a whole number from 1 to/,
  ],
  [{ type: 'redis', redis, index: { bulkSize: 0 } }, /index\.bulkSize is 0/],
  [{ type: 'redis', redis, index: { index: 'Products' } }, /index\.index is "Products": .*lower case/],
  [{ type: 'redis', redis, index: { index: 'a,b*' } }, /index\.index is "a,b\*"/],
  [{ type: 'redis', redis, index: 'products' }, /index is "products": it must be an object/],
  [{ type: 'redis', redis, reconcile: { every: 60 } }, /reconcile\.every is 60: it must be a duration/],
  [
    { type: 'redis', redis, reconcile: { maxDeleteShare: 50 } },
    /maxDeleteShare is 50: it must be a number from 0 to 1/,
  ],
  [
    { type: 'redis', redis, pipeline: [{ cast: { a: 'money' } }] },
    /pipeline\[0\]\.cast\.a is "money": it must be one of/,
  ],
  [{ type: 'redis', redis, outputs: [{ index: {} }] }, /outputs\[0\]\.index\.index is missing/],
  [
    { type: 'redis', redis, outputs: [{ index: { index: 'shop' } }] },
    /each output needs an index of its own/,
  ],
])('%j is refused by key, value and what is allowed', (document, reason) => {
  expect(() => define('shop', document)).toThrow(reason);
});

test('a sidecar stays ready while the shard of its new registry starts', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();
  const readiness = [];
  rig.proxy.intercept(async ({ path }, forward) => {
    if (!path.startsWith(`/${rig.namespace}/_search`)) return forward();
    readiness.push((await rig.api.request('GET', '/readyz')).status);
    return readiness.length === 1 ? { status: 503 } : forward();
  });
  await until(() => readiness.length >= 2);
  expect(readiness.slice(0, 2)).toEqual([200, 200]);
});

test("the original plugin's keys are accepted, with what replaces them", () => {
  const { targets, warnings } = define('r', {
    type: 'coherence',
    coherence: { configPath: 'a.xml' },
    index: { type: 't', bulkSize: '100' },
  });
  expect(targets[0].index).toMatchObject({ index: 'coherence', bulkSize: 100 });
  expect(warnings).toEqual([
    expect.stringContaining('index.type'),
    expect.stringContaining('coherence.address'),
  ]);
});

test('bodies are JSON as people save it, whatever the Content-Type, and errors have one shape', async () => {
  const rig = await startRig();
  const { request } = await rig.sidecar();
  const put = (body, type) =>
    request('PUT', `/_river/${rig.name}/_meta`, body, { headers: { 'content-type': type } });
  const text = JSON.stringify(rig.document(), null, 2);
  expect((await put(text, 'application/x-www-form-urlencoded')).status).toBe(201);
  expect((await put(`\uFEFF${text.replaceAll('\n', '\r\n')}\r\n`, 'nonsense')).body.result).toBe('unchanged');
  expect(await rig.ok('GET', '/_meta')).toEqual(rig.document());
  const reasonOf = async (reply, status) => {
    const { body } = await reply;
    expect(body).toEqual({ status, error: { type: expect.any(String), reason: expect.any(String) } });
    return body.error.reason;
  };
  expect(await reasonOf(put('{\n"type": "redis",\n}', 'application/json'), 400)).toMatch(
    /trailing comma.*line 3/,
  );
  expect(await reasonOf(put(Buffer.from(`\uFEFF${text}`, 'utf16le'), 'application/json'), 400)).toMatch(
    /UTF-8/,
  );
  expect(await reasonOf(put('['.repeat(100_000), 'application/json'), 400)).toMatch(/deep/);
  expect(await reasonOf(request('PUT', '/_river/a%20b/_meta', text), 400)).toMatch(/name "a b"/);
  expect(await reasonOf(request('GET', '/_river/nobody/_status'), 404)).toMatch(/nobody/);
  expect(await reasonOf(rig.call('POST', '/_flush?timeout=30'), 400)).toMatch(/timeout is "30".*units/);
  expect(await reasonOf(rig.call('POST', '/_reconcile?allow_delete=true'), 400)).toMatch(/allow_deletes/);
  expect(await reasonOf(request('GET', '/nowhere'), 404)).toMatch(/route/);
});

test('one river owns an index, and one with documents must be adopted', async () => {
  const rig = await startRig();
  await rig.search('PUT', `/${rig.name}/_doc/p:gone`, { n: 0 });
  await rig.search('PUT', `/${rig.name}/_doc/foreign`, { n: 0 });
  await rig.fill([1]);
  const { request } = await rig.sidecar();
  const refused = await rig.call('PUT', '/_meta', rig.document());
  expect(refused).toMatchObject({
    status: 400,
    body: { error: { reason: expect.stringMatching(/2 documents.*index\.adopt/) } },
  });
  await rig.start({ index: { adopt: true } });
  await rig.ok('POST', '/_changes', '{"op":"delete","id":"foreign"}');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ foreign: { n: 0 }, 'p:1': { n: 1 } });

  const holder = () =>
    request('PUT', '/_river/holder/_meta', rig.document({ index: { index: rig.name, adopt: true } }));
  expect(await holder()).toMatchObject({
    status: 400,
    body: { error: { reason: expect.stringContaining(`owned by the river "${rig.name}"`) } },
  });
  expect((await request('GET', '/_river')).body.rivers.map(({ name }) => name)).toEqual([rig.name]);
  await rig.ok('DELETE', '');
  expect((await holder()).status).toBe(201);
});

test('a bad mapping is the answer to the request and leaves nothing behind; a changed one points to _reindex', async () => {
  const rig = await startRig();
  await rig.sidecar();
  const mappings = (type) => ({ properties: { n: { type } } });
  const bad = await rig.call(
    'PUT',
    '/_meta',
    rig.document({ outputs: [{ index: { index: `${rig.name}-b`, mappings: mappings('lung') } }] }),
  );
  expect(bad).toMatchObject({
    status: 400,
    body: { error: { reason: expect.stringMatching(/outputs\[0\].*lung/) } },
  });
  expect(await rig.search('GET', `/${rig.name}-*`)).toEqual({});
  const twice = await rig.call(
    'PUT',
    '/_meta',
    rig.document({ outputs: [{ index: { index: `${rig.name}-1` } }] }),
  );
  expect(twice.body.error.reason).toMatch(/already writes/);
  await rig.start({ index: { mappings: mappings('long') } });
  for (const index of [{ mappings: mappings('keyword') }, { mappings: mappings('long'), partitions: 2 }]) {
    const changed = await rig.call('PUT', '/_meta', rig.document({ index }));
    expect(changed).toMatchObject({
      status: 400,
      body: { error: { reason: expect.stringContaining('_reindex') } },
    });
  }
});

test('the same registration from two sidecars at once makes one river and one index', async () => {
  const rig = await startRig();
  const sidecars = [await rig.sidecar(), await rig.sidecar()];
  await rig.fill(range(5));
  const replies = await Promise.all(
    sidecars.map(({ request }) => request('PUT', `/_river/${rig.name}/_meta`, rig.document())),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 201]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));
  expect(Object.keys(await rig.search('GET', `/${rig.name}-*`))).toHaveLength(1);
});

test('river documents that the search server lost are stored again', async () => {
  const rig = await startRig();
  await rig.start();
  await rig.search('DELETE', `/${rig.namespace}`);
  await until(() => rig.search('GET', `/${rig.namespace}/_doc/${rig.name}`));
  expect(await (await rig.sidecar()).request('GET', `/_river/${rig.name}/_meta`)).toMatchObject({
    body: rig.document(),
  });
});

test('stored format 1 opens whole, pending changes included, and a later format is left alone', async () => {
  const rig = await startRig();
  const stored = JSON.parse(
    readFileSync(new URL('stored-format-1.json', import.meta.url), 'utf8').replaceAll('RIVER', rig.name),
  );
  for (const [key, command, ...values] of stored.state) {
    await rig.redis.call(
      command,
      `${rig.namespace}:${key}`,
      ...values.map((value) => (value === null ? Buffer.of(255) : value)),
    );
  }
  await rig.search('PUT', `/${rig.namespace}/_doc/${rig.name}?refresh=true`, stored.record);
  await rig.search('PUT', `/${rig.namespace}/_doc/future?refresh=true`, { format: 2, updated: 1 });
  const { request } = await rig.sidecar();
  await rig.flush();
  expect(await rig.indexed()).toEqual({ a: { n: 1 } });
  expect((await request('GET', '/_river/future/_status')).body).toMatchObject({
    state: 'blocked',
    problem: { cause: expect.stringContaining('format 2') },
  });
  expect((await request('PUT', '/_river/future/_meta', rig.document())).status).toBe(503);
});

test('with its servers down at start, a sidecar says which, and keeps trying', async () => {
  const rig = await startRig({ proxied: true });
  await rig.server.kill();
  rig.proxy.intercept(() => ({ status: 502 }));
  const { request, output } = await rig.process();
  await until(
    () => /Redis .*cannot be reached/.test(output()) && /Elasticsearch answers HTTP 502/.test(output()),
  );
  expect((await request('GET', '/healthz')).status).toBe(200);
  expect(await request('GET', '/readyz')).toMatchObject({
    status: 503,
    body: { error: { reason: expect.stringMatching(/Redis.*Elasticsearch/) } },
  });
  expect((await rig.call('PUT', '/_meta', rig.document())).status).toBe(503);
  await rig.server.restart();
  rig.proxy.intercept();
  await until(async () => (await request('GET', '/readyz')).status === 200);
  await rig.start();
});

test('a grid that cannot be reached blocks its river with the cause, and no other', async () => {
  const rig = await startRig();
  await rig.start();
  const url = `redis://127.0.0.1:${await freePort()}`;
  await rig.api.request('PUT', `/_river/${rig.name}-away/_meta`, rig.document({ redis: { url } }));
  await until(async () =>
    /the grid.*ECONNREFUSED/.test(
      (await rig.api.request('GET', `/_river/${rig.name}-away/_status`)).body.problem.cause,
    ),
  );
  await rig.fill([1]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('a river document that is restored from an older snapshot takes effect', async () => {
  const rig = await startRig();
  await rig.fill([1]);
  await rig.start();
  const record = `/${rig.namespace}/_doc/${rig.name}`;
  const { _source: older } = await rig.search('GET', record);
  await rig.start({ pipeline: [{ set: { newer: true } }] });
  await rig.search('PUT', `${record}?refresh=true`, older);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});
