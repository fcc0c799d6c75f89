import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { serve } from '../../../src/index.ts';
import { java } from '../../servers/coherence.js';
import { temporaryDirectory } from '../../servers/process.js';
import { startRedis } from '../../servers/redis.js';
import { searchServer } from '../../servers/search.js';
import { requester, startSidecar } from '../../servers/sidecar.js';
import { startGrpcProxy } from '../../support/grpc-proxy.js';
import { uniqueName } from '../../support/names.js';
import { searchClient } from '../../support/search-client.js';
import { until } from '../../support/until.js';
import { javaBrakeCases, javaLookupCase } from '../java-river.js';
import { at } from './open-grid.js';
import { server } from './shared-server.js';

const namespace = uniqueName('group');
let redis;
let elasticsearch;
let search;
let sidecar;

async function dropIndex(name) {
  for (const index of Object.keys(await search('GET', `/${name}?ignore_unavailable=true`)))
    await search('DELETE', `/${index}`);
}

/** Registers a river for the running test. */
async function register(document, { name = uniqueName('river'), node = sidecar } = {}) {
  const { index } = typeof document === 'string' ? { index: 'coherence' } : document.index;
  const call = (method, path) => node.request(method, `/_river/${name}${path}`);
  // An index that is there already is not this test's to delete.
  await expect(search('GET', `/${index}`)).rejects.toMatchObject({ status: 404 });
  const reply = await node.request('PUT', `/_river/${name}/_meta`, document);
  expect(reply.status, JSON.stringify(reply.body)).toBe(201);
  onTestFinished(async () => {
    await call('DELETE', '');
    await dropIndex(index);
  });
  async function documents() {
    const { hits } = await search('GET', `/${index}/_search?size=2000`);
    return Object.fromEntries(hits.hits.map(({ _id, _source }) => [_id, _source]));
  }
  return {
    index,
    documents,
    status: async () => (await call('GET', '/_status')).body,
    failures: async () => (await call('GET', '/_failures')).body.failures,
    async flushed() {
      const { status, body } = await call('POST', '/_flush?timeout=60s');
      expect(status, JSON.stringify(body)).toBe(200);
      return documents();
    },
  };
}

const riverOn = (cache, section, index) => ({
  type: 'coherence',
  coherence: { address: at(server.port), cache: cache.name, ...section },
  index: { index: uniqueName('index'), ...index },
});
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => from + n);
const numbered = (from, to) => range(from, to).map((n) => [n, { n }]);

function cacheByNumber() {
  const cache = server.cache();
  return {
    section: riverOn(cache).coherence,
    put: (numbers) => cache.put(numbers.map((n) => [n, { n }])),
    remove: (numbers) => Promise.all(numbers.map(cache.remove)),
    clear: cache.clear,
  };
}

describe('a Coherence river', () => {
  beforeAll(async () => {
    [redis, elasticsearch] = await Promise.all([startRedis(), searchServer()]);
    search = searchClient(elasticsearch.url);
    sidecar = await serve({
      redis: redis.url,
      elasticsearch: elasticsearch.url,
      namespace,
      port: 0,
      logLevel: 'silent',
    });
    sidecar.request = requester(sidecar.url);
  });
  afterAll(async () => {
    await sidecar?.close();
    await Promise.all([redis?.kill(), sidecar && dropIndex(namespace)]);
  });

  javaBrakeCases('coherence', cacheByNumber);
  javaLookupCase('coherence', cacheByNumber);

  it("takes the original plugin's registration as it is", async () => {
    const defaultPort = createServer((socket) =>
      pipeline(socket, connect(server.port, '127.0.0.1'), socket, () => {}),
    );
    await once(defaultPort.listen(1408, '127.0.0.1'), 'listening');
    onTestFinished(() => void defaultPort.close());
    await server.cache('TEST_CACHE').put(numbered(0, 999));
    const river = await register(
      '{"type":"coherence","coherence":{"cache":"TEST_CACHE","query":"key() between 500 and 800"}}',
      { name: 'coherence_river' },
    );
    const documents = await river.flushed();
    expect(Object.keys(documents)).toHaveLength(301);
    expect(documents).toEqual(Object.fromEntries(numbered(500, 800)));
  });

  it('follows puts from before and after registration, updates and removals, by events alone', async () => {
    const cache = server.cache();
    await cache.put([...numbered(0, 1), ['word', { n: 2 }], [java('long', '9007199254740993'), { n: 3 }]]);
    const river = await register(riverOn(cache, { query: 'n is null or n < 100' }));
    expect(await river.flushed()).toEqual({
      0: { n: 0 },
      1: { n: 1 },
      word: { n: 2 },
      '9007199254740993': { n: 3 },
    });
    await cache.put([
      [0, { replaced: true }],
      [java('long', '5'), '{"n":5}'],
      ['word', { n: 100 }],
    ]);
    await cache.remove(1);
    await cache.expire(java('long', '9007199254740993'), 100);
    await expect.poll(river.documents, { timeout: 30_000 }).toEqual({ 0: { replaced: true }, 5: { n: 5 } });
  });

  it("keeps a value's longs, arrays and nested maps intact", async () => {
    const cache = server.cache();
    const value = { long: 10_000_000_000, array: [1, 2, 3], map: { inner: { word: 'é語' } } };
    await cache.put([
      [1, value],
      [2, java('product', 'lamp')],
    ]);
    const river = await register(riverOn(cache));
    expect(await river.flushed()).toMatchObject({ 1: value, 2: { name: 'lamp', size: 'LARGE' } });
    const source = await (await fetch(`${elasticsearch.url}/${river.index}/_source/2`)).text();
    expect(source).toContain('"serial":9223372036854775807');
  });

  it.each([
    ['numbers', Number],
    ['strings', String],
  ])("takes the plugin's bulk settings as %s, and warns of those that it ignores", async (_, as) => {
    const cache = server.cache();
    await cache.put(numbered(0, 49));
    const bulk = { bulkSize: as(7), bulkThreadLimit: as(2), bulkFlushInterval: as(1) };
    const river = await register(
      riverOn(cache, { configPath: 'cache-config.xml' }, { ...bulk, type: 'entry' }),
    );
    expect(await river.flushed()).toEqual(Object.fromEntries(numbered(0, 49)));
    const warnings = JSON.stringify((await river.status()).warnings);
    expect(warnings).toContain('configPath');
    expect(warnings).toContain('index.type');
  });

  it('lists what makes no document, keeps what was indexed for it, and forgets it once it is gone', async () => {
    const cache = server.cache();
    const uuid = java('uuid', '550e8400-e29b-41d4-a716-446655440000');
    await cache.put([...numbered(1, 2), [uuid, { n: 0 }]]);
    const river = await register(riverOn(cache));
    await river.flushed();
    await cache.put([[1, java('unlisted')]]);
    expect(await river.flushed()).toEqual(Object.fromEntries(numbered(1, 2)));
    expect((await river.failures()).map(({ reason }) => reason).sort()).toEqual([
      expect.stringContaining('java.util.UUID'),
      expect.stringContaining('package-aliases.properties'),
    ]);
    await Promise.all([cache.remove(1), cache.remove(uuid)]);
    expect(await river.flushed()).toEqual({ 2: { n: 2 } });
    expect(await river.failures()).toEqual([]);
  });

  it('repairs the index unasked after a truncate, a destroy and a restart of the proxy', async () => {
    const cache = server.cache();
    await cache.put(numbered(0, 4));
    const river = await register(riverOn(cache));
    const holds = (entries) =>
      expect.poll(river.documents, { timeout: 40_000 }).toEqual(Object.fromEntries(entries));
    await river.flushed();
    await cache.truncate();
    await cache.put(numbered(5, 6));
    await holds(numbered(5, 6));

    await cache.destroy();
    await cache.put(numbered(7, 8));
    await holds(numbered(7, 8));

    await server.stopProxy();
    await cache.remove(7);
    await cache.put(numbered(9, 9));
    await until(async () => /coherence\.address/.test((await river.status()).problem?.fix));
    await holds(numbered(7, 8));
    await server.startProxy();
    await holds(numbered(8, 9));
  });

  it('gives the install command when the client package is missing', async () => {
    const project = fileURLToPath(new URL('../../..', import.meta.url));
    const copy = temporaryDirectory('without-coherence');
    for (const name of ['src', 'package.json'])
      cpSync(join(project, name), join(copy, name), { recursive: true });
    mkdirSync(join(copy, 'node_modules'));
    for (const name of readdirSync(join(project, 'node_modules')))
      if (name !== '@oracle')
        symlinkSync(join(project, 'node_modules', name), join(copy, 'node_modules', name));
    const node = await startSidecar({
      redis,
      elasticsearch,
      main: join(copy, 'src/cli/main.ts'),
      env: { NODE_PATH: '' },
    });
    onTestFinished(async () => {
      await node.stop();
      await dropIndex(node.namespace);
    });
    const river = await register(riverOn(server.cache()), { node });
    await expect
      .poll(async () => (await river.status()).problem?.fix, { timeout: 30_000 })
      .toContain('npm install @oracle/coherence');
  });

  it('is blocked, with the fix, while the proxy has a serializer allow list without java', async () => {
    let isAllowed = false;
    const refusal = 'invalid request format, client-selected serializer is not allowed';
    const proxy = await startGrpcProxy(
      server.port,
      (request) => !isAllowed && request.includes('\x04java') && refusal,
    );
    onTestFinished(proxy.stop);
    const cache = server.cache();
    await cache.put(numbered(1, 3));
    const river = await register(riverOn(cache, { address: at(proxy.port) }));
    const fix = expect.stringContaining('coherence.grpc.serializer.allowlist=java');
    expect(await until(async () => (await river.status()).problem)).toEqual({
      cause: expect.stringContaining(refusal),
      fix,
    });
    expect((await sidecar.request('POST', '/_doctor')).body.findings).toContainEqual(
      expect.objectContaining({ result: 'fail', fix }),
    );
    isAllowed = true;
    expect(await river.flushed()).toEqual(Object.fromEntries(numbered(1, 3)));
  });
});
