import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { RiverClient, RiverError } from '../../src/client/index.ts';
import { blocksOf } from '../docs/manual.js';
import { run } from '../servers/process.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { documentsOf, startRig } from '../support/rig.js';

const TOKEN = 'a-token-for-these-tests';

async function proxyTo({ url }, interceptor) {
  const proxy = await startHttpProxy(url);
  onTestFinished(proxy.stop);
  proxy.intercept(interceptor);
  return proxy;
}

test('each call gives the reply of its route', async () => {
  const rig = await startRig();
  await rig.start({ index: { settings: { refresh_interval: -1 } } });
  const river = new RiverClient({ urls: `${rig.api.url}/`, river: rig.name });
  const awkward = 'p:a/b?c#d %2F ü/';
  await rig.fill([1]);
  await rig.redis.set(awkward, '{"n":2}');

  expect(await river.flush({ ids: ['p:1', awkward] })).toEqual({
    name: rig.name,
    result: 'flushed',
    failures: 0,
  });
  expect(await rig.indexed()).toEqual({ ...documentsOf([1]), [awkward]: { n: 2 } });
  expect(await river.explain(awkward)).toMatchObject({ id: awkward, indexed: { n: 2 }, verdict: 'right' });

  await rig.redis.mset('p:2', '{broken', 'p:3', '{broken');
  expect(await river.flush()).toMatchObject({ failures: 2 });
  expect(await river.status()).toMatchObject({ name: rig.name, failures: 2 });
  const { failures } = await river.failures();
  expect(failures.map(({ id }) => id).sort()).toEqual(['p:2', 'p:3']);
  expect(await river.failures({ from: 1, size: 1 })).toMatchObject({ total: 2, failures: [failures[1]] });
  expect(await river.history()).toEqual({ events: expect.any(Array) });
  await expect(river.history({ size: 0 })).rejects.toMatchObject({
    status: 400,
    reason: expect.stringContaining('size'),
  });
});

test('ids and documents are sent with all their digits, under the prefix of a proxy', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push' });
  const requests = [];
  const proxy = await proxyTo(rig.api, (request, forward) => {
    requests.push(request);
    return forward({ path: request.path.replace(/^\/search/, '') });
  });
  const river = new RiverClient({ urls: [`${proxy.url}/search`], river: rig.name });
  const big = 9007199254740993n;

  expect(await river.changes([])).toEqual({ accepted: 0, superseded: 0 });
  expect(
    await river.changes([
      { op: 'add', id: big, doc: { n: -big, text: 'two\nlines' }, timestamp: 200 },
      { op: 'add', id: 7, doc: { n: 7 } },
    ]),
  ).toEqual({ accepted: 2, superseded: 0 });
  expect(await river.changes({ op: 'delete', id: big, timestamp: 100 })).toEqual({
    accepted: 1,
    superseded: 1,
  });
  await river.flush({ ids: new Set([big, 7]) });

  expect(requests.at(-1)).toMatchObject({
    path: expect.stringMatching(`^/search/_river/${rig.name}/_flush\\?timeout=\\d+ms$`),
    body: `{"ids":[${big},7]}`,
  });
  const stored = await fetch(`${process.env.GRID_RIVER_TEST_ELASTICSEARCH}/${rig.name}/_source/${big}`);
  expect(await stored.text()).toBe(`{"n":-${big},"text":"two\\nlines"}`);
  expect(await river.explain(7)).toMatchObject({ id: '7', indexed: { n: 7 } });
});

test('the token is sent, and shows neither in errors nor in a logged client', async () => {
  const rig = await startRig();
  const sidecar = await rig.sidecar({ token: TOKEN });
  const errorOf = (options) =>
    new RiverClient({ urls: sidecar.url, river: 'nowhere', token: `${TOKEN}\n`, ...options })
      .status()
      .catch((error) => error);
  const quoting = (status) =>
    proxyTo(sidecar, ({ headers }) => ({
      status,
      body: { error: { type: headers.authorization, reason: `Refused ${headers.authorization}` } },
    }));

  const errors = [
    await errorOf(),
    await errorOf({ token: `${TOKEN}-wrong` }),
    await errorOf({ urls: (await quoting(403)).url }),
    await errorOf({ urls: (await quoting(503)).url, timeout: 1500 }),
  ];

  expect(errors.map(({ status }) => status)).toEqual([404, 401, 403, undefined]);
  expect(errors[1]).toMatchObject({ name: 'RiverError', type: 'unauthorized', reason: errors[1].message });
  expect(errors[3].reason).toContain('Refused Bearer ***');
  for (const error of errors) expect(error).toBeInstanceOf(RiverError);
  const client = new RiverClient({ urls: sidecar.url, river: 'a', token: TOKEN });
  expect(inspect([errors, client], { depth: null, showHidden: true })).not.toContain(TOKEN);
});

test('what is no sidecar is named, and a redirect is not followed', async () => {
  const rig = await startRig();
  await rig.start();
  for (const reply of [
    { status: 200, headers: { 'content-type': 'text/html' }, body: '<h1>Sign in</h1>' },
    { status: 200, body: { ok: true } },
    { status: 404, body: { error: 'Not found' } },
    { status: 307, headers: { location: `${rig.api.url}/_river/${rig.name}/_flush` } },
  ]) {
    const { url } = await proxyTo(rig.api, () => reply);
    await expect(new RiverClient({ urls: url, river: rig.name }).flush()).rejects.toMatchObject({
      status: reply.status,
      type: 'unexpected_reply',
      reason: expect.stringContaining(url),
    });
  }
});

test.each([
  [{ urls: [] }, 'urls must list at least one'],
  [{ urls: undefined }, 'urls must list at least one'],
  [{ urls: ['http://127.0.0.1:1', 'localhost:9400'] }, 'urls[1] must be a URL'],
  [{ urls: [undefined] }, 'urls[0] must be a URL'],
  [{ urls: 'http://one,http://two' }, 'as an array'],
  [{ urls: `http://user:${TOKEN}@127.0.0.1:1` }, 'no login'],
  [{ urls: `http://127.0.0.1:1?token=${TOKEN}` }, 'no login, query'],
  [{ river: undefined }, 'river must be given'],
  [{ river: '..' }, 'a URL cannot carry'],
  [{ token: `${TOKEN}\nmore` }, 'one line of ASCII'],
  [{ timeout: '5s' }, 'timeout is "5s", and must be a number of milliseconds'],
  [{ timeout: Infinity }, 'timeout is Infinity'],
])('the options %j are refused', (options, message) => {
  const create = () => new RiverClient({ urls: 'http://127.0.0.1:1', river: 'a', ...options });
  expect(create).toThrow(TypeError);
  expect(create).toThrow(message);
  expect(create).toThrow(expect.objectContaining({ stack: expect.not.stringContaining(TOKEN) }));
});

test("a call's wrong argument is a rejection", async () => {
  const river = new RiverClient({ urls: 'http://127.0.0.1:1', river: 'a' });
  await expect(river.flush({ timeout: 0 })).rejects.toThrow('timeout is 0');
  await expect(river.explain()).rejects.toThrow('id must be given');
  await expect(river.flush(['p:1'])).rejects.toThrow('must be an object: { ids, timeout, signal }');
  await expect(river.flush('p:1')).rejects.toThrow('must be an object');
  await expect(river.flush({ id: 'p:1' })).rejects.toThrow('"id" is no option');
  await expect(river.history({ from: 1 })).rejects.toThrow('"from" is no option');
});

test("the manual's example runs, and leaves nothing that keeps its process alive", async () => {
  const rig = await startRig();
  await rig.start({ redis: { keys: 'product:*' }, index: { settings: { refresh_interval: -1 } } });
  const example = blocksOf('docs/client.md', 'js')
    .join('')
    .replace(/urls: .*/, `urls: ['${rig.api.url}'], timeout: 86_400_000,`)
    .replace("'products'", `'${rig.name}'`)
    .replace("'1001'", "'product:1001'");
  const script = `import { Redis } from 'ioredis';
    const redis = new Redis('${rig.server.url}');
    ${example}
    redis.disconnect();`;

  await run(process.execPath, ['--input-type=module', '--eval', script], { timeout: 60_000 });

  expect(await rig.indexed()).toEqual({ 'product:1': { name: 'Desk lamp', price: 39 } });
});
