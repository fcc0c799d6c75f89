import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createCertificates } from '../servers/certificates.js';
import { until } from '../support/until.js';
import { CANARY, fileWith, httpClient, launchSidecar, runCli, sidecarForThisTest } from './clients.js';
import { usePlainServers } from './plain-servers.js';

const TOKEN = `${CANARY}-token`;
const bearer = (token) => ({ authorization: `Bearer ${token}` });
const servers = usePlainServers();

async function readySidecar(...args) {
  const sidecar = await launchSidecar(...args);
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  return sidecar;
}

describe('with a token and TLS', () => {
  let certificates;
  let sidecar;
  let tokenFile;
  const statusOf = async (path, headers) => (await sidecar.request('GET', path, undefined, headers)).status;

  beforeAll(async () => {
    certificates = await createCertificates();
    // As Notepad saves it.
    tokenFile = fileWith(`\uFEFF${TOKEN}\r\n`);
    const { certFile: tlsCert, keyFile: tlsKey } = certificates.server;
    sidecar = await readySidecar(
      { ...servers.options(), tokenFile, tlsCert, tlsKey },
      { client: { ca: certificates.ca.cert, servername: 'localhost' } },
    );
  });
  afterAll(() => sidecar.stop());

  test('only the whole token passes', async () => {
    expect(sidecar.url).toMatch(/^https:/);
    expect(await statusOf('/_river', bearer(TOKEN))).toBe(200);
    expect(await statusOf('/_river', { authorization: `bearer  ${TOKEN}` })).toBe(200);
    for (const wrong of ['', TOKEN.slice(0, -1), `${TOKEN}x`, TOKEN.toUpperCase()])
      expect(await statusOf('/_river', bearer(wrong))).toBe(401);
    expect(await statusOf('/_river', { authorization: TOKEN })).toBe(401);
    expect((await sidecar.request('GET', '/_river')).headers['www-authenticate']).toBe('Bearer');
  });

  test('the probes need no token, and what tells or changes anything does', async () => {
    expect([await statusOf('/healthz'), await statusOf('/readyz')]).toEqual([200, 200]);
    for (const path of ['/metrics', '/_jobs', '/_river/a/_meta', '/_river/a/_explain/healthz', '/nowhere'])
      expect(await statusOf(path), path).toBe(401);
    expect((await sidecar.request('PUT', '/_river/a/_meta', { type: 'push' })).status).toBe(401);
    expect(await statusOf(`/_river?token=${TOKEN}`)).toBe(401);
    expect(await statusOf(`/_river?token=${TOKEN}`, bearer(TOKEN))).toBe(400);
    expect(sidecar.transcript()).not.toContain(CANARY);
  });

  test('any Host passes, and no foreign Origin', async () => {
    const headers = { ...bearer(TOKEN), host: 'river.example' };
    expect(await statusOf('/_river', { ...headers, origin: 'https://river.example' })).toBe(200);
    expect(await statusOf('/_river', { ...headers, origin: 'https://other.example' })).toBe(403);
  });

  test('the command trusts a private CA, and says what it lacks', async () => {
    const ca = ['--ca', certificates.ca.certFile];
    const status = (url, ...args) =>
      runCli(['list', '--json', '--url', url, ...args], { GRID_RIVER_TOKEN: '' });
    const [fine, noCa, noTls, wrongToken] = await Promise.all([
      status(sidecar.url, ...ca, '--token-file', tokenFile),
      status(sidecar.url, '--token', TOKEN),
      status(sidecar.url.replace('https', 'http'), '--token', TOKEN),
      status(sidecar.url, ...ca, '--token', `${TOKEN}x`),
    ]);
    expect(fine).toMatchObject({ code: 0 });
    expect(noCa).toMatchObject({ code: 2, output: expect.stringContaining('--ca') });
    expect(noTls).toMatchObject({ code: 2, output: expect.stringContaining('use https://') });
    expect(wrongToken).toMatchObject({ code: 2, output: expect.stringContaining('--token') });
    expect(JSON.stringify([noCa, noTls, wrongToken])).not.toContain(CANARY);
  });
});

describe('without a token', () => {
  let sidecar;
  const answerTo = async (headers) => {
    const { status, body } = await sidecar.request('GET', '/_river', undefined, headers);
    return body.error?.type ?? status;
  };

  beforeAll(async () => {
    const empty = ['TOKEN', 'TOKEN_FILE', 'HOST', 'MODULES', 'NODE_ID', 'RATE_LIMIT', 'REDIS_CA'];
    const env = Object.fromEntries(empty.map((name) => [`GRID_RIVER_${name}`, '']));
    sidecar = await readySidecar(servers.options(), { env });
  });
  afterAll(() => sidecar.stop());

  test('empty variables count as unset', () => {
    expect(sidecar.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  });

  test('only a loopback Host passes', async () => {
    for (const host of ['localhost', 'LOCALHOST:1', '127.0.0.1:1', '[::1]:1'])
      expect(await answerTo({ host }), host).toBe(200);
    for (const host of ['river.example', 'localhost.example', '127.0.0.1.example', '192.0.2.1'])
      expect(await answerTo({ host }), host).toBe('unknown_host');
  });

  test('only its own Origin passes', async () => {
    expect(await answerTo({ origin: sidecar.url })).toBe(200);
    for (const origin of ['http://river.example', 'http://127.0.0.1:1', 'null', 'file://'])
      expect(await answerTo({ origin }), origin).toBe('foreign_origin');
  });

  test('a request over a size limit is refused before its body is sent', async () => {
    const announcing = (path, length) =>
      sidecar.request('POST', path, undefined, { 'content-length': length, 'content-type': 'text/plain' });
    const MiB = 2 ** 20;
    expect((await announcing('/_river/_preview', MiB + 1)).body.error.reason).toContain(`${MiB} bytes`);
    expect((await announcing('/_river/a/_changes', 20 * MiB + 1)).status).toBe(413);
    expect((await sidecar.request('POST', '/_river/_preview', '{}'.padEnd(MiB))).status).toBe(400);
    expect((await sidecar.request('GET', '/_river', undefined, { note: 'x'.repeat(17_000) })).status).toBe(
      431,
    );
  });

  test('a tight loop stays under the default rate', async () => {
    const statuses = new Set();
    const loop = async () => {
      for (let at = 0; at < 100; at++) statuses.add((await sidecar.request('GET', '/nowhere')).status);
    };
    await Promise.all(Array.from({ length: 8 }, loop));
    expect([...statuses]).toEqual([404]);
  });
});

test('past --rate-limit it answers 429 for a moment, to wrong tokens too, but never to a probe', async () => {
  const sidecar = await sidecarForThisTest({ ...servers.options(), rateLimit: 2, token: TOKEN });
  const request = httpClient(sidecar.url);
  const burst = (path) => Promise.all(Array.from({ length: 30 }, () => request('GET', path)));

  const [guesses, ...probes] = await Promise.all(['/_river', '/healthz', '/readyz'].map(burst));

  expect(guesses.find(({ status }) => status === 429)).toMatchObject({
    headers: { 'retry-after': '1' },
    body: { error: { type: 'too_many_requests', reason: expect.stringContaining('--rate-limit') } },
  });
  expect(probes.flat().map(({ status }) => status)).not.toContain(429);
  await until(async () => (await request('GET', '/_river', undefined, bearer(TOKEN))).status === 200);
});
