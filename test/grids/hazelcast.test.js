import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { hazelcast } from '../../src/grid-listener/hazelcast/index.ts';
import { countWords, jobGroup, PARAGRAPHS, WORD_COUNT, wordsOf } from '../jobs/job-group.js';
import { startTlsTerminator } from '../security/tls-terminator.js';
import { createCertificates } from '../servers/certificates.js';
import { startHazelcast } from '../servers/hazelcast.js';
import { freePort } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import { gridConformance, listenTo, readAll, scanAll } from './conformance.js';
import { javaCache } from './java-cache.js';
import {
  byNumber,
  javaBrakeCases,
  javaLookupCase,
  javaRiverCase,
  javaSerializationCase,
  javaTakeoverCase,
} from './java-river.js';
import { halfScanned, missing, scanConformance, scanPart } from './scan-conformance.js';
import { contents, typedKeyCases } from './typed-keys.js';

let server;
beforeAll(async () => {
  server = await startHazelcast();
});
afterAll(() => server?.kill());

function freshMap(prefix) {
  const map = uniqueName(prefix);
  // Entries of earlier tests would be migrated whenever a member joins or crashes.
  onTestFinished(() => server.tell('destroy', map));
  return javaCache(hazelcast, server, map, { address: `127.0.0.1:${server.port}`, map });
}

// A smart client would learn the member's own address, and go around the proxy.
gridConformance('Hazelcast', () => freshMap().forConformance({ smartRouting: false }));
scanConformance('Hazelcast', () => freshMap().forScans());
typedKeyCases('Hazelcast', freshMap);
javaRiverCase('hazelcast', freshMap, 'legacy:a');
javaBrakeCases('hazelcast', async () => byNumber(server, await freshMap()));
javaLookupCase('hazelcast', async () => byNumber(server, await freshMap()));
javaSerializationCase(
  'a map',
  'hazelcast',
  async () => {
    const map = await freshMap();
    return { section: map.settings, put: (n) => map.put([[`int:${n}`, 'legacy:a']]) };
  },
  { name: 'a' },
);
javaTakeoverCase('hazelcast', async () => byNumber(server, await freshMap()));

it('runs a word count job over a Hazelcast map with keys of three types', async () => {
  const redis = await startRedis();
  onTestFinished(redis.kill);
  const map = freshMap();
  const buildKey = (index) => `${['int', 'long', 'string'][index % 3]}:${index}`;
  await map.put(PARAGRAPHS.map((text, index) => [buildKey(index), `string:${wordsOf(text).join(' ')}`]));
  const group = jobGroup(redis.url);
  const jobs = await group.join({ modulesDirectory: WORD_COUNT });

  const status = await jobs.run(
    group.request('word-count', { input: { type: 'hazelcast', hazelcast: map.settings } }),
  );
  expect(status).toMatchObject({ state: 'completed', input: { type: 'hazelcast', map: map.name } });
  expect(await group.results()).toEqual(countWords(PARAGRAPHS));
});

describe('Hazelcast values', () => {
  async function readingOf(value) {
    const map = freshMap();
    await map.put([['string:k', value]]);
    const [{ value: found, reason }] = await readAll(map.open(), ['k']);
    return found ? [found.kind, found.bytes.toString()] : ['unreadable', reason];
  }

  it.each([
    ['string:é', 'bytes', 'é'],
    ['bytes:é', 'bytes', 'é'],
    ['json:{"n": 9007199254740993}', 'json', '{"n": 9007199254740993}'],
    [
      'order:',
      'json',
      '{"day":"2024-02-29","id":9007199254740993,"lines":[{"count":2,"sku":"a"}],"missing":null,' +
        '"note":"é\\n\\"語\\"","price":2.0,"rank":-3,"serials":[9223372036854775807],' +
        '"slots":{"7":{"count":3,"sku":"c"}},"state":"OPEN","stock":{"b":-9223372036854775808},' +
        '"total":12345678901234567890.10,"weight":0.1}',
    ],
    [
      'map:',
      'json',
      '{"__proto__":"text","array":[1,2],"bytes":"AQI=","date":"1970-01-01T00:00:00.000Z",' +
        '"exact":9007199254740993,"huge":-123456789012345678901234567890,"json":{"n":9007199254740995},' +
        '"list":["a",null,true,"c",-1,0.1,"NaN"],"long":10000000000,"nested":{"1":{"count":2,"sku":"a"}},' +
        '"set":[1,2],"time":"2024-02-29T10:15:30+01:00","uuid":"00000000-0000-0001-0000-000000000002"}',
    ],
    ['serializables:', 'json', '[{"name":"a"},"OPEN",[1],"after"]'],
    ['external:', 'unreadable', expect.stringMatching(/java.io.Externalizable.*Compact serialization/)],
    ['holding:json:1,"admin":true', 'unreadable', expect.stringContaining('JSON')],
    ['twins:', 'unreadable', expect.stringContaining('two keys that spell "1"')],
  ])('reads %s as %s', async (value, kind, text) => {
    expect(await readingOf(value)).toEqual([kind, text]);
  });

  it('refuses nesting past the limit', async () => {
    expect((await readingOf(`${'holding:'.repeat(101)}int:1`))[1]).toContain('more than 100 deep');
  });
});

describe('a Hazelcast map', () => {
  it('pages a partition that holds more than a page of keys', async () => {
    const map = freshMap();
    await map.tell('crowd', 'int:2500');
    const pages = [];
    for await (const page of map.open().scan()) pages.push(page);
    expect(pages.length).toBeGreaterThan(2);
    expect(new Set(pages.flat()).size).toBe(2500);
  });

  it('does not call a partition finished before its last page', async () => {
    const map = freshMap();
    await map.tell('crowd', 'int:2500');
    const { ids, position } = await scanPart(map.open(), 1);
    expect(ids.size).toBeLessThan(2500);
    expect((await scanAll(map.open(), { position })).size).toBe(2500);
  });

  it('is read without a call to its MapLoader, and reports what the application loads or evicts', async () => {
    const map = freshMap('loading');
    const grid = map.open();
    const heard = await listenTo(grid);
    expect(await contents(grid, ['1'])).toEqual({ 1: 'absent' });
    expect(await map.tell('size')).toBe('0');

    await map.tell('get', 'int:1');
    await until(() => heard.ids.delete('1'));
    expect(await contents(grid)).toEqual({ 1: '{"loaded":true}' });
    await map.tell('evict', 'int:1');
    await until(() => heard.ids.has('1'));
    heard.feed.close();
  });

  it('lets an entry idle out while the river keeps reading it', async () => {
    const map = freshMap('idling');
    const grid = map.open();
    await scanAll(grid);
    await until(async () => {
      await map.put([['int:1', 'string:a']]);
      return (await contents(grid, ['1']))[1] === 'a';
    });
    await until(async () => (await contents(grid, ['1']))[1] === 'absent');
  });

  it('ends its feed when destroyed, and only its own', async () => {
    const [map, other] = [freshMap(), freshMap()];
    await map.put([['int:1', 'string:a']]);
    const [heard, bystander] = [await listenTo(map.open()), await listenTo(other.open())];
    await map.tell('destroy');
    await until(() => heard.losses.length > 0);
    expect(heard.losses.map(({ message }) => message)).toEqual([expect.stringContaining('was destroyed')]);
    await other.put([['int:2', 'string:b']]);
    await until(() => bystander.ids.has('2'));
    expect(bystander.losses).toEqual([]);
    bystander.feed.close();
  });
});

describe('a Hazelcast cluster', () => {
  it.each([
    [{ clusterName: 'other' }, 'refused the cluster name or the credentials'],
    [{ username: 'river', password: 'hunter2' }, 'refused the cluster name or the credentials'],
  ])('names the cause when it refuses %j', async (settings, cause) => {
    const { problem } = await scanAll(freshMap().open(settings)).catch((error) => error);
    expect(problem.cause).toContain(cause);
    expect(JSON.stringify(problem)).not.toContain('hunter2');
  });

  it('is reached through any of its addresses, and names a refused one', async () => {
    const nobody = `127.0.0.1:${await freePort()}`;
    const map = freshMap();
    await expect(scanAll(map.open({ address: nobody }))).rejects.toThrow('ECONNREFUSED');
    expect(await contents(map.open({ address: [nobody, map.settings.address] }), ['1'])).toEqual({
      1: 'absent',
    });
  });

  // Only Hazelcast Enterprise has TLS of its own.
  it('is reached through a TLS terminator that it can trust', async () => {
    const { ca, server: identity, client, issue } = await createCertificates({ names: ['grid.test'] });
    const terminator = await startTlsTerminator({
      ...identity,
      ca: ca.cert,
      requestCert: true,
      targetPort: server.port,
    });
    const map = freshMap();
    await map.put([['int:1', 'string:a']]);
    const open = (tls) => map.open({ address: terminator.address, smartRouting: false, tls });
    const trust = { ca: ca.cert, cert: client.cert, key: client.key };

    expect(await contents(open({ ...trust, servername: 'grid.test' }))).toEqual({ 1: 'a' });
    await expect(scanAll(open(trust))).rejects.toThrow('altnames');
    await expect(scanAll(open(true))).rejects.toThrow('certificate');

    terminator.setCertificate({ ...(await issue(['127.0.0.1'])), ca: ca.cert });
    expect(await contents(open(trust))).toEqual({ 1: 'a' });
  });

  it("relays a new member's events, and reports its arrival and its crash as gaps", async () => {
    const map = freshMap();
    const grid = map.open();
    const heard = await listenTo(grid);
    await server.tell('join', await freePort());
    await until(() => heard.gaps.length === 1);
    const ids = Array.from({ length: 200 }, (_, n) => `${n}`);
    await map.put(ids.map((id) => [`int:${id}`, `string:${id}`]));
    await until(() => heard.ids.size === ids.length);
    const all = Object.fromEntries(ids.map((id) => [id, id]));
    expect(await contents(grid)).toEqual(all);

    await server.tell('crash');
    await until(() => heard.gaps.length === 2);
    expect(heard).toMatchObject({ gaps: ['topology', 'topology'], losses: [] });
    expect(await until(() => contents(grid))).toEqual(all);
    heard.feed.close();
  });

  it('goes on with a scan through another member, and starts it again once a member is lost', async () => {
    const port = await freePort();
    await server.tell('join', port);
    const map = freshMap();
    const { all, left, position } = await halfScanned(map.forScans());
    const rest = await scanAll(map.open({ address: `127.0.0.1:${port}`, smartRouting: false }), { position });
    expect(missing(left, rest)).toEqual([]);
    expect(rest.size).toBeLessThan(all.length);

    const grid = map.open();
    const heard = await listenTo(grid);
    await server.tell('crash');
    await until(() => heard.gaps.length > 0);
    heard.feed.close();
    expect(await until(() => scanAll(map.open(), { position }))).toEqual(new Set(all));
  });

  it('ends the feed when it restarts, and is used again afterwards', async () => {
    const map = freshMap();
    const grid = map.open();
    await scanAll(grid);
    const before = await listenTo(grid);
    await server.tell('restart');
    await until(() => before.losses.length > 0);
    expect(before.losses).toHaveLength(1);
    const after = await listenTo(grid);
    await map.put([['int:1', 'line:a']]);
    await until(() => after.ids.has('1'));
    expect(await contents(grid)).toEqual({ 1: '{"count":1,"sku":"a"}' });
    after.feed.close();
  });
});
