import { readdirSync, readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import Ajv from 'ajv';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { define } from '../../src/river/definition/definition.ts';
import { freePort } from '../servers/process.js';
import { startSidecar } from '../servers/sidecar.js';

const json = (path) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'));
const packaged = json('dist/river.schema.json');
const editorAccepts = new Ajv().compile(packaged);
const redis = (more, section) => ({ type: 'redis', redis: { keys: 'a:*', ...section }, ...more });
const authorized = { headers: { authorization: 'Bearer a-token-for-these-tests' } };

let sidecar;
let openapi;

beforeAll(async () => {
  // Neither server is there: the descriptions need none.
  sidecar = await startSidecar({
    redis: `redis://127.0.0.1:${await freePort()}`,
    elasticsearch: `http://127.0.0.1:${await freePort()}`,
    args: ['--token', 'a-token-for-these-tests'],
  });
  openapi = (await sidecar.request('GET', '/openapi.json', undefined, authorized)).body;
});

afterAll(() => sidecar.stop());

test.each([
  ...readdirSync(new URL('../../examples', import.meta.url), { recursive: true })
    .filter((path) => path.endsWith('river.json'))
    .map((path) => json(`examples/${path}`)),
  { type: 'push', $schema: './river.schema.json' },
  { type: 'coherence', coherence: { configPath: 'a.xml' }, index: { type: 'old', bulkSize: '100' } },
  { type: 'hazelcast', hazelcast: { address: [' [FE80::1]:5701 ', 'grid'], password: { file: 'pw' } } },
  {
    type: 'infinispan',
    infinispan: { saslMechanism: 'plain', tls: { ca: { env: 'GRID_RIVER_SECRET_CA' } } },
  },
  redis({ index: { adopt: 'true', bulkFlushInterval: '0.5', partitions: ' 2 ' } }, { exclude: [] }),
  redis({ index: { bulkFlushInterval: '250ms' }, reconcile: { every: '1.5 h', maxDeleteShare: '.5' } }),
  redis({ pipeline: [{ include: 'name' }, { exclude: ['a.b'] }, { set: { a: null } }] }),
  redis({ outputs: [{ index: { index: 'größe', bulkSize: '5' }, pipeline: [{ filter: 'a = 1' }] }] }),
])('the schema and the server both accept %j', (document) => {
  expect(define('river', document).type).toBe(document.type);
  expect(editorAccepts(document) || editorAccepts.errors).toBe(true);
});

test.each([
  {},
  { type: 'memcached' },
  { type: 'redis' },
  redis({ hazelcast: {} }),
  redis({}, { feed: 'polling' }),
  redis({}, { password: { env: 'HOME' } }),
  redis({ indx: {} }),
  redis({ index: { bulkSize: 0 } }),
  redis({ index: { bulkSize: 'many' } }),
  redis({ index: { bulkSize: '1s' } }),
  redis({ index: { adopt: 'yes' } }),
  redis({ reconcile: { every: '60' } }),
  redis({ pipeline: [{ include: ['a'], exclude: ['b'] }] }),
  redis({ outputs: [{ index: {} }] }),
])('the schema and the server both refuse %j', (document) => {
  expect(() => define('river', document)).toThrow(expect.objectContaining({ status: 400 }));
  expect(editorAccepts(document)).toBe(false);
});

test('an editor gets the packaged schema without a token', async () => {
  expect(await sidecar.request('GET', '/river.schema.json')).toMatchObject({ status: 200, body: packaged });
  expect(packaged.properties.index.properties.partitions.default).toBe(1);
});

test('/openapi.json is valid OpenAPI 3.1', async () => {
  expect(await new Validator().validate(openapi)).toEqual({ valid: true });
  const ids = Object.values(openapi.paths).flatMap((path) => Object.values(path).map((o) => o.operationId));
  expect(new Set(ids).size).toBe(ids.length);
});

test('it describes parameters and bodies as the server reads them', () => {
  const { parameters } = openapi.paths['/_river/{name}/_failures'].get;
  expect(Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]))).toMatchObject({
    name: { type: 'string' },
    size: { type: 'integer', minimum: 0, maximum: 10_000, default: 100 },
    rebuild: { type: 'boolean', default: false },
  });
  expect(openapi.paths['/_river/{name}/_meta'].put.requestBody).toEqual({
    required: true,
    content: { 'application/json': { schema: { $ref: '#/components/schemas/River' } } },
  });
  expect(openapi.paths['/_river/{name}/_reindex'].post.requestBody.required).toBe(false);
  expect(openapi.paths['/healthz'].get.security).toEqual([]);
});

test('the server has every route that it describes', async () => {
  for (const [path, operations] of Object.entries(openapi.paths)) {
    for (const method of Object.keys(operations)) {
      const url = `${path.replace(/\{\w+\}/g, 'x')}?unknown`;
      const { body } = await sidecar.request(method.toUpperCase(), url, undefined, authorized);
      expect(body.error.reason, `${method} ${path}`).toContain('unknown is not a known key');
    }
  }
});
