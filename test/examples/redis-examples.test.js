import { readFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseJson } from '../../src/document/json.ts';
import { startRedis } from '../servers/redis.js';
import { searchServer } from '../servers/search.js';
import { startSidecar } from '../servers/sidecar.js';
import { uniqueName } from '../support/names.js';
import { searchClient } from '../support/search-client.js';

const namespace = uniqueName('examples');
let server, redis, elasticsearch, sidecar;

beforeAll(async () => {
  [server, elasticsearch] = await Promise.all([startRedis(), searchServer()]);
  redis = new Redis(server.url);
  sidecar = await startSidecar({ redis: server, elasticsearch, namespace });
});

afterAll(async () => {
  await sidecar?.stop();
  redis?.disconnect();
  await server?.stop();
  const search = searchClient(elasticsearch.url);
  for (const index of Object.keys(await search('GET', `/*${namespace}*/_alias?expand_wildcards=all`)))
    await search('DELETE', `/${index}`);
});

const read = (path) => readFileSync(new URL(`../../examples/${path}`, import.meta.url), 'utf8');

/** Loads the example's data as redis-cli would, and registers its river under a name of this run's own. */
async function startExample(name, dataFile) {
  for (const line of read(`${name}/${dataFile}`).trim().split('\n')) {
    const words = [...line.matchAll(/"(.*?)"|'(.*?)'|\S+/g)].map(
      ([bare, double, single]) => double ?? single ?? bare,
    );
    await redis.call(...words);
  }
  const index = `${namespace}-${name}`;
  const river = JSON.parse(read(`${name}/river.json`));
  river.index.index = index;
  expect(await sidecar.request('PUT', `/_river/${name}/_meta`, river)).toMatchObject({ status: 201 });
  return {
    async search(query = '*') {
      expect(await sidecar.request('POST', `/_river/${name}/_flush?timeout=60s`)).toMatchObject({
        status: 200,
      });
      const reply = await fetch(`${elasticsearch.url}/${index}/_search?q=${query}`);
      return Object.fromEntries(parseJson(await reply.text()).hits.hits.map((hit) => [hit._id, hit._source]));
    },
    failures: async () => (await sidecar.request('GET', `/_river/${name}/_failures`)).body.failures,
  };
}

test('the catalogue does what its README says', async () => {
  const { search, failures } = await startExample('catalogue', 'products.redis');
  const products = await search();
  expect(Object.keys(products).sort()).toEqual(['product:1', 'product:2', 'product:3']);
  expect(products['product:1']).toEqual({
    name: 'Desk lamp',
    price: 40,
    stock: 12,
    sale: false,
    tags: ['light', 'office'],
    barcode: '0012345678905',
    currency: 'EUR',
  });
  expect(await failures()).toMatchObject([
    { id: 'product:5', reason: expect.stringMatching(/"price".*19,90/) },
  ]);

  await redis.hset('product:5', 'price', '19.90');
  await redis.hset('product:1', 'status', 'draft');
  expect(Object.keys(await search('name:lamp')).sort()).toEqual(['product:3', 'product:5']);
  expect(await failures()).toEqual([]);
});

test('the Spring Data entity becomes a nested document, and the repository’s other keys none', async () => {
  const { search, failures } = await startExample('spring-data', 'orders.redis');
  expect(Object.keys(await search()).sort()).toEqual(['order:1001', 'order:1002']);
  expect(await search('lines.title:lamp')).toEqual({
    'order:1001': {
      id: '1001',
      status: 'shipped',
      paid: true,
      placed: '2024-03-31',
      address: { city: 'Helsinki', zip: '00100' },
      lines: [
        { sku: 9007199254740993n, title: 'Desk lamp', quantity: 1, price: 40 },
        { sku: 77, title: 'Bulb', quantity: 3, price: 2.5 },
      ],
      notes: { gift: '1' },
      items: 4,
    },
  });
  // Had 40.0 lost its point on the way, the field would be mapped as a long, and 29.9 indexed as 29.
  expect(Object.keys(await search('lines.price:[29.5 TO 30]'))).toEqual(['order:1002']);
  expect(await failures()).toEqual([]);
});

test('the flights show their airports, tags and likes, and follow them', async () => {
  const { search, failures } = await startExample('flights', 'flights.redis');
  expect(await search('to.city:chicago')).toEqual({
    1: expect.objectContaining({
      from: { city: 'San Francisco', name: 'San Francisco International' },
      to: { city: 'Chicago', name: "Chicago O'Hare International" },
      tags: ['early', 'window'],
      likes: 3,
    }),
  });
  expect((await sidecar.request('GET', '/_river/flights/_explain/1')).body.related).toHaveLength(4);
  expect(await search('_id:8')).toEqual({});

  await redis.hset('airport:SFO', 'name', 'Bay Area');
  await redis.hset('airport:DEN', 'name', 'Denver Intl');
  await redis.incr('likes:1');
  expect(Object.keys(await search('bay'))).toHaveLength(6);
  expect(Object.keys(await search('denver OR likes:4'))).toEqual(['1', '8']);
  expect(await failures()).toEqual([]);
});
