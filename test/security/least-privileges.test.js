import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../src/doctor/doctor.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { searchOptions } from '../../src/settings/search-settings.ts';
import { settingsOf } from '../../src/settings.ts';
import { createCertificates } from '../servers/certificates.js';
import { startNode } from '../servers/redis-node.js';
import { startElasticsearch } from '../servers/search.js';
import { until } from '../support/until.js';
import { CANARY, fileWith, httpClient, sidecarForThisTest } from './clients.js';
import { documentedAcl, documentedLineageRole, documentedRole } from './documented.js';
import { denials, startTlsCluster, startTlsRedis } from './tls-redis.js';
import { liveAWholeLife } from './whole-life.js';

const OPTIONAL_PERMISSIONS = ['client|no-touch', '_grid-river-access-test'];
const PASSWORD = `${CANARY}@:/#%,pw`;
const modules = fileURLToPath(new URL('modules', import.meta.url));

let certificates;
let nameOnly;
let server;
let search;

beforeAll(async () => {
  certificates = await createCertificates();
  nameOnly = await certificates.issue(['localhost']);
  server = await startElasticsearch({
    heap: '512m',
    security: {
      tls: certificates.server,
      roles: { 'grid-river': documentedRole(), lineage: documentedLineageRole() },
      users: {
        river: { password: PASSWORD, roles: ['grid-river'] },
        joiner: { password: PASSWORD, roles: ['grid-river', 'lineage'] },
        admin: { password: 'admin-password', roles: ['superuser'] },
      },
    },
  });
  search = httpClient(server.url, { ca: certificates.ca.cert, auth: 'admin:admin-password' });
});

afterAll(() => server?.kill());

beforeEach(async () => {
  for (const index of Object.keys((await search('GET', '/products*,grid-river*/_settings')).body))
    await search('DELETE', `/${index}`);
});

const ownServer = async (starting) => {
  const started = await starting;
  onTestFinished(started.stop);
  return started;
};
const grant = ({ admin }, heading, options) => admin.call(...documentedAcl(heading, PASSWORD, options));
const expectNoDenials = async (redis, ...optional) =>
  expect(
    (await denials(redis)).filter((denied) => ![...OPTIONAL_PERMISSIONS, ...optional].includes(denied)),
  ).toEqual([]);
const redisTls = () => ({
  redisCa: certificates.ca.certFile,
  redisCert: certificates.client.certFile,
  redisKey: certificates.client.keyFile,
});
const searchLogin = (user = 'river') => ({
  elasticsearch: server.url.replace('//', `//${user}:${encodeURIComponent(PASSWORD)}@`),
  elasticsearchCa: certificates.ca.certFile,
});
const stateStoreAt = (host, { port }) => ({
  redis: `rediss://grid-river:${encodeURIComponent(PASSWORD)}@${host}:${port}`,
  ...redisTls(),
});

test('a state store with jobs, and a read-only grid elsewhere on the tracking feed', async () => {
  const store = await ownServer(startTlsRedis(certificates));
  const grid = await ownServer(startTlsRedis(certificates));
  for (const heading of ['The state store', 'Jobs']) await grant(store, heading);
  for (const heading of ['The grid', 'The tracking feed']) await grant(grid, heading);
  await grant(grid, 'The grid', { block: 1 });
  const passwordFile = fileWith(`${PASSWORD}\n`);
  const sidecar = await sidecarForThisTest(
    {
      redis: `rediss://127.0.0.1:${store.port}`,
      redisUsername: 'grid-river',
      redisPasswordFile: passwordFile,
      ...redisTls(),
      // It stands for https://127.0.0.1:PORT, so that no name is looked up.
      elasticsearchCloudId: `local:${btoa(`0.0.1:${server.port}$127$kibana`)}`,
      elasticsearchUsername: 'river',
      elasticsearchPasswordFile: passwordFile,
      elasticsearchCa: certificates.ca.certFile,
      secrets: dirname(fileWith(certificates.ca.cert, 'grid-ca')),
      modules,
    },
    { env: { GRID_RIVER_SECRET_GRID: PASSWORD } },
  );
  const { cert, key } = certificates.client;
  const section = {
    url: `rediss://localhost:${grid.port}`,
    username: 'river-reader',
    password: { env: 'GRID_RIVER_SECRET_GRID' },
    tls: { ca: { file: 'grid-ca' }, cert, key },
  };

  await liveAWholeLife({
    sidecar,
    grid: grid.admin,
    results: store.admin,
    search,
    section,
    feed: 'tracking',
  });

  await expectNoDenials(store);
  await expectNoDenials(grid, 'evalsha', 'set');
  const reader = grid.admin.duplicate({
    username: 'river-reader',
    password: PASSWORD,
    enableReadyCheck: false,
  });
  onTestFinished(() => reader.disconnect());
  await expect(reader.get('payroll:1')).rejects.toThrow('NOPERM');
  expect(sidecar.transcript()).not.toContain(key.split('\n')[1]);
});

test.each([
  { name: 'the scan feed', feed: 'scan' },
  { name: 'the keyspace feed', feed: 'keyspace', blocks: [0] },
  { name: 'state and grid at once', feed: 'tracking', user: 'grid-river' },
  { name: 'the keyspace feed without CONFIG', feed: 'keyspace', blocks: [0, 1] },
])('a state store without jobs, and a user for $name', async ({ feed, blocks = [], user }) => {
  const redis = await ownServer(startTlsRedis(certificates, { config: 'notify-keyspace-events KA' }));
  for (const heading of ['The state store', 'The grid']) await grant(redis, heading, { user });
  if (feed === 'tracking') await grant(redis, 'The tracking feed', { user });
  for (const block of blocks) await grant(redis, 'The keyspace feed', { block });
  const sidecar = await sidecarForThisTest({ ...stateStoreAt('127.0.0.1', redis), ...searchLogin() });
  const section = user ? {} : { username: 'river-reader', password: PASSWORD, feed };
  // An index under the public name is adopted, and a reindex has to clone it.
  if (feed === 'scan') await search('PUT', '/products');

  await liveAWholeLife({ sidecar, grid: redis.admin, results: null, search, section, feed });

  await expectNoDenials(
    redis,
    'evalsha',
    'info',
    'set',
    'config|get',
    'product:1',
    'product:2',
    'product:3',
    'product:9',
  );
});

test('one user for state, jobs and grid in a Cluster whose certificates carry only a host name', async () => {
  const cluster = await ownServer(startTlsCluster(certificates, Array(3).fill({ identity: nameOnly })));
  for (const node of cluster.nodes) {
    for (const heading of ['The state store', 'Jobs', 'The grid', 'The tracking feed'])
      await grant(node, heading, { user: 'grid-river' });
  }
  const sidecar = await sidecarForThisTest({
    ...stateStoreAt('localhost', cluster),
    ...searchLogin(),
    modules,
  });

  await liveAWholeLife({ sidecar, grid: cluster.admin, search, feed: 'tracking' });

  for (const node of cluster.nodes) await expectNoDenials(node);
});

test('lookups of every type with a routing, where a related key that is denied fails its dependent', async () => {
  const redis = await ownServer(startTlsRedis(certificates));
  for (const heading of ['The state store', 'The grid', 'The tracking feed', 'Lookups and routing'])
    await grant(redis, heading);
  const sidecar = await sidecarForThisTest({ ...stateStoreAt('127.0.0.1', redis), ...searchLogin('joiner') });
  const river = async (method, path, body) =>
    (await sidecar.request(method, `/_river/products${path}`, body)).body;
  const { admin } = redis;
  await admin.mset('product:1', '{"of":["maker:l","maker:s","maker:z"]}', 'product:2', '{"of":"payroll:1"}');
  await Promise.all([
    admin.rpush('maker:l', 'a'),
    admin.sadd('maker:s', 'b'),
    admin.zadd('maker:z', 1, 'c'),
    admin.hset('maker:h', 'c', 'd'),
  ]);
  const pipeline = [
    { lookup: { key: '${of}', into: 'of' } },
    ...['z', 'h'].map((into) => ({ lookup: { key: `maker:${into}`, member: 'c', into } })),
  ];
  const section = { keys: 'product:*', username: 'river-reader', password: PASSWORD };
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  const document = { type: 'redis', redis: section, index: { routing: '${h}' }, pipeline };
  expect(await river('PUT', '/_meta', document)).toMatchObject({ result: 'created' });
  await river('POST', '/_flush');
  await admin.hset('maker:h', 'c', 'e');

  expect(await river('POST', '/_flush')).toMatchObject({ failures: 1 });
  expect((await river('GET', '/_explain/product:1')).indexed).toEqual({
    of: [['a'], ['b'], ['c']],
    z: 1,
    h: 'e',
  });
  expect((await river('GET', '/_failures')).failures[0].reason).toMatch(/"payroll:1" cannot be read: NOPERM/);
  expect((await river('GET', '/_status')).warnings.join()).not.toMatch(/shard statistics/);
  await river('DELETE', '');
  expect((await search('GET', '/grid-river-lineage-*')).body).toEqual({});
  expect(sidecar.output()).not.toMatch(/security_exception/);
});

test('the role allows no other index, and the refusal says what to grant', async () => {
  const redis = await ownServer(startTlsRedis(certificates));
  await grant(redis, 'The state store');
  const sidecar = await sidecarForThisTest({ ...stateStoreAt('127.0.0.1', redis), ...searchLogin() });
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);

  const { body } = await sidecar.request('PUT', '/_river/payroll/_meta', { type: 'push' });

  expect(body.error.reason).toMatch(/HTTP 403.*docs\/security\.md/);
});

test('a wrong password or a missing CA for Elasticsearch is named with its fix', async () => {
  const faultOf = async (fault) => {
    const client = new SearchClient(searchOptions({ ...searchLogin(), ...fault }));
    onTestFinished(() => client.close());
    return client
      .json({ method: 'GET', path: ['products'] })
      .catch(({ problem }) => Object.values(problem).join('. '));
  };

  const wrongPassword = await faultOf({ elasticsearchPassword: `${CANARY}-wrong` });
  const noCa = await faultOf({ elasticsearchCa: undefined });

  expect(wrongPassword).toMatch(/HTTP 401.*Correct the credentials/);
  expect(noCa).toMatch(/certificate.*--elasticsearch-ca/);
  expect(wrongPassword + noCa).not.toContain(CANARY);
});

test('discovery, and a river of one hash on the subkeys feed', async () => {
  const redis = await ownServer(startTlsRedis(certificates));
  await redis.admin.config('SET', 'notify-keyspace-events', 'Kg$hxeS');
  for (const heading of ['The state store', 'The grid', 'The keyspace feed', 'One hash'])
    await grant(redis, heading);
  const sidecar = await sidecarForThisTest({ ...stateStoreAt('127.0.0.1', redis), ...searchLogin() });
  const call = async (...request) => (await sidecar.request(...request)).body;
  await redis.admin.hset('product:all', 1, '{"n":1}');
  await redis.admin.set('payroll:1', '{}');
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  const login = { username: 'river-reader', password: PASSWORD };
  const [{ river }, denied] = (await call('POST', '/_discover', { redis: login })).families;
  expect(denied.reason).toContain('may not read');
  await call('PUT', '/_river/products/_meta', { ...river, redis: { ...river.redis, ...login } });
  await call('POST', '/_river/products/_flush');
  expect([
    await call('GET', '/_river/products/_status'),
    await call('GET', '/_river/products/_search'),
  ]).toMatchObject([{ feed: 'subkeys' }, { total: 1 }]);
});

test('the doctor passes the documented least privileges, and fails an index beyond them', async () => {
  const redis = await ownServer(startNode({}));
  for (const heading of ['The state store', 'The grid', 'The tracking feed'])
    await redis.call(...documentedAcl(heading, 'pass-word', { user: 'river' }));
  await redis.call('SET', 'product:1', '{}');
  const settings = settingsOf({ redis: redis.url.replace('//', '//river:pass-word@'), ...searchLogin() });
  const read = async () => ({ type: 'redis', redis: { keys: 'product:*' } });

  const { findings } = await diagnose(settings, [
    { name: 'products', read },
    { name: 'payroll', read },
  ]);

  expect(findings.filter(({ result }) => result !== 'ok')).toMatchObject([
    { subject: 'Elasticsearch', check: 'health', result: 'skip' },
    {
      subject: 'river payroll',
      result: 'fail',
      detail: expect.stringMatching(/^"river" lacks manage, read, write on payroll.*payroll/),
    },
  ]);
});
