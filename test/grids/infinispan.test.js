import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { DEFAULT_TIMEOUTS } from '../../src/grid-listener/infinispan/connection.ts';
import { infinispan } from '../../src/grid-listener/infinispan/index.ts';
import { InfinispanGrid } from '../../src/grid-listener/infinispan/infinispan-grid.ts';
import { startInfinispan } from '../servers/infinispan.js';
import { freePort } from '../servers/process.js';
import { uniqueName } from '../support/names.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';
import { gridConformance, listenTo, readAll, scanAll } from './conformance.js';
import { javaCache } from './java-cache.js';
import {
  byNumber,
  javaBrakeCases,
  javaLookupCase,
  javaRiverCase,
  javaSerializationCase,
} from './java-river.js';
import { halfScanned, missing, scanConformance } from './scan-conformance.js';
import { contents, typedKeyCases } from './typed-keys.js';

const PROTOSTREAM = 'application/x-protostream';
const OBJECTS = 'application/x-java-object';
const UNDECLARED = '';

let server;
beforeAll(async () => {
  server = await startInfinispan();
});
afterAll(() => server?.kill());

const at = (port) => `127.0.0.1:${port}`;
const cacheNamed = (cache, gridType = infinispan) =>
  javaCache(gridType, server, cache, { address: at(server.port), cache });

async function freshCache(encoding = PROTOSTREAM, kind = 'local') {
  const cache = cacheNamed(uniqueName());
  await cache.tell('create', encoding, kind);
  // Caches of earlier tests would be rebalanced whenever a member joins or leaves.
  onTestFinished(() => cache.tell('cleanUp'));
  return cache;
}

gridConformance('Infinispan', async () => {
  const timeouts = { ...DEFAULT_TIMEOUTS };
  const open = (settings, { reveal }) => new InfinispanGrid(settings, reveal, timeouts);
  const fixture = await cacheNamed((await freshCache()).name, { ...infinispan, open }).forConformance();
  const { swallow } = fixture.proxy;
  // The timeout is shortened only once no response can arrive, so that a slow machine cannot exceed it.
  fixture.proxy.swallow = () => {
    timeouts.silenceTimeoutSeconds = 0;
    swallow();
  };
  return fixture;
});
typedKeyCases('Infinispan', freshCache);
javaRiverCase('infinispan', freshCache, 'secret:a');
javaBrakeCases('infinispan', async () => byNumber(server, await freshCache()));
javaLookupCase('infinispan', async () => byNumber(server, await freshCache()));

describe('Infinispan values', () => {
  const ORDER =
    '{"id":9007199254740993,"weight":0.1,"price":2.0,"state":"OPEN","note":"é\\n\\"語\\"",' +
    '"lines":[{"sku":"a","count":2},{"sku":"b","count":3}],' +
    '"stock":{"b":-9223372036854775808,"c":10000000000},"serials":[9223372036854775807]}';
  const SHELF =
    '{"names":{"1":"a","2":"b"},"lines":{"x":{"sku":"a","count":2},"y":{"sku":"b","count":3}},"after":"end"}';
  const EXACT = '{"n": 9007199254740993, "text": "<é>"}';
  const because = (words) => ['unreadable', expect.stringMatching(words)];

  it.each([
    [PROTOSTREAM, `string:${EXACT}`, ['bytes', EXACT]],
    [PROTOSTREAM, 'bytes:é', ['bytes', 'é']],
    [PROTOSTREAM, 'long:9007199254740993', ['json', '9007199254740993']],
    [PROTOSTREAM, 'order:', ['json', ORDER]],
    [PROTOSTREAM, 'shelf:', ['json', SHELF]],
    [PROTOSTREAM, 'secret:a', because(/hidden.Secret.*schema of the value registered/)],
    [PROTOSTREAM, 'instant:', because(/no fields/)],
    ['application/json', `string:${EXACT}`, ['bytes', EXACT]],
    ['application/json', 'order:', ['json', ORDER]],
    ['text/plain', `string:${EXACT}`, ['bytes', EXACT]],
    [OBJECTS, `string:${EXACT}`, ['bytes', EXACT]],
    [OBJECTS, 'string:no JSON', ['bytes', 'no JSON']],
    [OBJECTS, 'shelf:', ['json', SHELF]],
    [UNDECLARED, `string:${EXACT}`, ['bytes', EXACT]],
    [UNDECLARED, 'order:', because(/declares no encoding/)],
  ])('in a cache of "%s", reads %s', async (encoding, value, expected) => {
    const cache = await freshCache(encoding);
    const grid = cache.open();
    const heard = await listenTo(grid);
    await cache.put([
      ["string:k='é'", value],
      ['long:1', 'string:{}'],
    ]);
    const readings = await readAll(grid, ["k='é'", '1', '2']);
    expect(
      readings.map(({ state, value, reason }) => [value?.kind ?? state, value?.bytes.toString() ?? reason]),
    ).toEqual([expected, ['bytes', '{}'], ['absent', undefined]]);
    await until(() => heard.ids.size === 2);
    expect([heard.ids, await scanAll(grid)]).toEqual(Array(2).fill(new Set(["k='é'", '1'])));
    heard.feed.close();
  });

  it.each([UNDECLARED, 'application/octet-stream', 'application/json'])(
    'in a cache of "%s", reads the bytes that a client outside Java stored',
    async (encoding) => {
      const cache = await freshCache(encoding);
      await cache.tell('putStored', 'bytes:7', `bytes:${EXACT}`);
      expect(await contents(cache.open())).toEqual({ 7: EXACT });
    },
  );

  it('reads the maps of an application that embeds Infinispan', async () => {
    expect(await contents(cacheNamed('objects').open({ address: at(server.embeddedPort) }))).toEqual({
      text: '{"n":1}',
      7: '{"array":[1,2],"exact":9007199254740993,"list":[10000000000],"nested":{"a":1}}',
    });
  });

  for (const [encoding, key] of [
    [UNDECLARED, 'serialized:long'],
    ['application/x-java-serialized-object', 'serialized:string'],
    ['text/plain application/x-java-serialized-object', 'bytes'],
  ]) {
    async function start() {
      const cache = await freshCache(encoding);
      return {
        section: cache.settings,
        put: (n) => cache.tell('putStored', `${key}:${n}`, 'serialized:counts:'),
      };
    }
    javaSerializationCase(`a cache of "${encoding}"`, 'infinispan', start, { a: 1 });
  }

  it('takes a made-up id for absent, and sends no bytes from it to a cache of objects', async () => {
    const cache = await freshCache(OBJECTS);
    // The server refuses the byte "cw". The other spells a key that exists: the String "a" in ProtoStream.
    await cache.put([['string:a', 'string:{}']]);
    const ids = ['cw', 'SgFh', '0'.repeat(32)].map((rest) => `unsupported-key:${rest}`);
    for (const grid of [cache.open(), cacheNamed('objects').open({ address: at(server.embeddedPort) })])
      expect(Object.values(await contents(grid, ids))).toEqual(['absent', 'absent', 'absent']);
  });
});

describe('an Infinispan cache', () => {
  it('is understood one byte at a time', async () => {
    const cache = await freshCache();
    await cache.put([['long:300', 'line:é']]);
    const proxy = await startTcpProxy(server.port);
    onTestFinished(() => proxy.stop());
    proxy.fragment(1);
    const grid = cache.open({ address: at(proxy.port) });
    const heard = await listenTo(grid);
    expect(await contents(grid)).toEqual({ 300: '{"sku":"é","count":1}' });
    await cache.put([['int:1', 'string:a']]);
    await cache.tell('remove', 'long:300');
    await until(() => heard.ids.size === 2);
    expect(heard).toMatchObject({ ids: new Set(['1', '300']), losses: [] });
    heard.feed.close();
  });

  it('still has the entries that it evicted to its store', async () => {
    const cache = await freshCache(PROTOSTREAM, 'stored');
    await cache.put([1, 2, 3].map((n) => [`int:${n}`, `string:${n}`]));
    expect(await contents(cache.open())).toEqual({ 1: '1', 2: '2', 3: '3' });
  });

  it('ends its feed when removed, and then blocks instead of reading as empty', async () => {
    const cache = await freshCache();
    const grid = cache.open();
    await scanAll(grid);
    const heard = await listenTo(grid);
    await cache.tell('destroy');
    await until(() => heard.losses.length > 0);
    for (const use of [() => scanAll(grid), () => readAll(grid, ['1']), () => listenTo(grid)])
      await expect(use()).rejects.toThrow(`has no cache "${cache.name}"`);
  });

  it('ends its feed when replaced between two heartbeats, and follows the new encoding', async () => {
    const [cache, other] = [await freshCache(), await freshCache()];
    const grid = cache.open();
    await scanAll(grid);
    const [heard, bystander] = [await listenTo(grid), await listenTo(other.open())];
    await cache.tell('recreate', 'text/plain');
    await until(
      async () => {
        for (const each of [cache, other]) await each.put([['int:1', 'string:a']]);
        return heard.losses.length > 0;
      },
      // Slower than the heartbeat, so that the bystander's feed also checks itself with a probe listener.
      { interval: 2200 },
    );
    expect(bystander.losses).toEqual([]);
    expect(await contents(grid, ['1'])).toEqual({ 1: 'a' });
    bystander.feed.close();
  });
});

describe('a secured Infinispan server', () => {
  let cache;
  beforeAll(async () => {
    cache = cacheNamed(uniqueName());
    await cache.tell('create', PROTOSTREAM, 'local');
    await cache.put([['int:1', 'string:a']]);
  });
  const open = (settings) => cache.open({ address: at(server.saslPort), ...server.account, ...settings });

  it.each([undefined, 'plain', 'SCRAM-SHA-1', 'SCRAM-SHA-256', 'SCRAM-SHA-384', 'SCRAM-SHA-512'])(
    'takes the right password and no other by %s',
    async (saslMechanism) => {
      expect(await contents(open({ saslMechanism }))).toEqual({ 1: 'a' });
      const { problem } = await scanAll(open({ saslMechanism, password: 'hunter2' })).catch((error) => error);
      expect(problem.cause).toContain('refused the login');
      expect(JSON.stringify(problem)).not.toContain('hunter2');
    },
  );

  it('says when credentials are missing or not wanted', async () => {
    const anonymous = open({ username: undefined, password: undefined });
    for (const use of [() => readAll(anonymous, ['1']), () => scanAll(anonymous), () => listenTo(anonymous)])
      await expect(use()).rejects.toMatchObject({
        problem: { fix: expect.stringContaining('infinispan.username') },
      });
    await expect(scanAll(open({ address: at(server.port) }))).rejects.toThrow('authentication turned off');
  });

  it('speaks mutual TLS, and checks the certificate', async () => {
    const { ca, client } = server.certificates;
    const trust = { ca: ca.cert, cert: client.cert, key: client.key };
    const secure = (tls) => open({ address: at(server.tlsPort), tls });
    expect(await contents(secure(trust))).toEqual({ 1: 'a' });
    await expect(scanAll(secure({ ...trust, servername: 'other.test' }))).rejects.toThrow('altnames');
    await expect(scanAll(secure({ ...trust, key: client.keyFile }))).rejects.toThrow(
      'tls settings cannot be used',
    );
    for (const tls of [true, false, { ca: ca.cert }])
      await expect(scanAll(secure(tls))).rejects.toMatchObject({
        problem: { fix: expect.stringContaining('infinispan.tls') },
      });
  });
});

describe('scans of Infinispan', () => {
  let secondPort;
  beforeAll(async () => {
    secondPort = await freePort();
    await server.tell('join', secondPort);
  });
  afterAll(() => server.tell('leave'));

  const forScans = (kind, encoding) => async () => (await freshCache(encoding, kind)).forScans();
  scanConformance('a distributed cache', forScans('distributed'), { count: 12_000 });
  scanConformance('a replicated cache', forScans('replicated'));
  scanConformance('a cache of objects, in 21 segments with one owner', forScans('coarse', OBJECTS), {
    count: 12_000,
  });
  for (const kind of ['local', 'invalidation'])
    scanConformance(`a cache of the mode ${kind}`, forScans(kind), { count: 2500, resumes: false });

  it('go on through another member, and start again with other segments or members', async () => {
    const cache = await freshCache(PROTOSTREAM, 'distributed');
    const { all, left, position } = await halfScanned(cache.forScans());
    const rest = await scanAll(cache.open({ address: at(secondPort) }), { position });
    expect(missing(left, rest)).toEqual([]);
    expect(rest.size).toBeLessThan(all.length);

    for (const kind of ['coarse', 'local']) {
      const other = await forScans(kind)();
      await other.put(all.map((id) => [id, {}]));
      expect(await scanAll(other.open(), { position })).toEqual(new Set(all));
    }

    await server.tell('leave');
    onTestFinished(() => server.tell('join', secondPort));
    await until(async () => (await scanAll(cache.open(), { position })).size === all.length);
  });
});

describe('an Infinispan cluster', () => {
  it('is reached through any of its addresses, and names a refused one', async () => {
    const nobody = at(await freePort());
    const cache = await freshCache();
    await expect(scanAll(cache.open({ address: nobody }))).rejects.toThrow('ECONNREFUSED');
    expect(await contents(cache.open({ address: [nobody, at(server.port)] }), ['1'])).toEqual({
      1: 'absent',
    });
  });

  it('is read from primaries, relays all events, and reports a lost member', async () => {
    await server.tell('join', await freePort());
    const cache = await freshCache(PROTOSTREAM, 'distributed');
    const grid = cache.open({ keyType: 'string' });
    const heard = await listenTo(grid);
    const ids = Array.from({ length: 40 }, (_, n) => `${'x'.repeat(n)}é`);
    await cache.put(ids.map((id) => [`string:${id}`, `string:${id}`]));
    await until(() => heard.ids.size === ids.length);

    const readsAt = async (primary, id) => {
      const before = Number(await cache.tell('reads', primary));
      expect(await contents(grid, [id])).toEqual({ [id]: id });
      return Number(await cache.tell('reads', primary)) - before;
    };
    const primaries = new Set();
    for (const id of ids) {
      const primary = await cache.tell('primary', `string:${id}`);
      // Reads do not wait long for a first connection to a member.
      if (!primaries.has(primary)) await until(() => readsAt(primary, id));
      expect(await readsAt(primary, id)).toBe(1);
      primaries.add(primary);
    }
    expect(primaries.size).toBe(2);

    heard.ids.clear();
    await cache.tell('clear');
    await until(() => heard.ids.size === ids.length);
    await cache.put(ids.map((id) => [`string:${id}`, `string:${id}`]));

    expect(heard.losses).toEqual([]);
    heard.gaps.length = 0;
    await server.tell('leave');
    // A heartbeat that fails as the member leaves ends the feed. That, too, is followed by a reconcile.
    await until(() => heard.gaps.includes('topology') || heard.losses.length > 0);
    for (const { message } of heard.losses) expect(message).toMatch(/Infinispan answered|no answer in/);
    expect(Object.values(await until(() => contents(grid))).sort()).toEqual(ids.toSorted());
    heard.feed.close();
  });

  it('ends the feed when it restarts, and is used again afterwards', async () => {
    const cache = await freshCache();
    const grid = cache.open();
    await scanAll(grid);
    const before = await listenTo(grid);
    await server.tell('restart');
    await until(() => before.losses.length > 0);
    expect(before.losses).toHaveLength(1);
    await cache.tell('create', PROTOSTREAM, 'local');
    const after = await listenTo(grid);
    await cache.put([['int:1', 'string:a']]);
    await until(() => after.ids.has('1'));
    expect(await contents(grid)).toEqual({ 1: 'a' });
    after.feed.close();
  });
});
