import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';
import { searchClient } from '../support/search-client.js';
import { differences, MOST_DOCUMENTS, readGrid, readIndex } from './checker.js';
import { entryOfHit, staleJoins } from './join.js';

test('the checker tells missing, stale and orphaned documents from right ones', async () => {
  const ask = searchClient(process.env.GRID_RIVER_TEST_ELASTICSEARCH);
  const index = uniqueName('checker');
  const server = await startRedis();
  const redis = new Redis(server.url, { protocol: 2 });
  onTestFinished(async () => {
    redis.disconnect();
    await server.stop();
    await ask('DELETE', `/${index}`);
  });
  await redis.mset({ text: '{"n":"1"}', missing: '{"n":"2"}', stale: '{"n":"4"}' });
  await redis.hset('hash', { n: '5' });
  await ask('PUT', `/${index}`, { settings: { max_result_window: MOST_DOCUMENTS } });
  for (const [id, n] of Object.entries({ text: '1', stale: '3', hash: '5', orphaned: '6' })) {
    await ask('PUT', `/${index}/_doc/${id}?refresh`, { n });
  }

  const grid = await readGrid(redis, ['text', 'hash', 'missing', 'stale', 'absent']);

  expect(differences(grid, await readIndex(ask, index))).toEqual([
    { kind: 'missing', id: 'missing', grid: { n: '2' } },
    { kind: 'stale', id: 'stale', grid: { n: '4' }, index: { n: '3' } },
    { kind: 'orphaned', id: 'orphaned', index: { n: '6' } },
  ]);
});

test('it also finds a second copy, a wrong routing and a stale join', async () => {
  const ask = searchClient(process.env.GRID_RIVER_TEST_ELASTICSEARCH);
  const index = uniqueName('checker');
  onTestFinished(() => ask('DELETE', `/${index}`));
  await ask('PUT', `/${index}`, { settings: { max_result_window: MOST_DOCUMENTS, number_of_shards: 5 } });
  const entry = { tenant: 'a', owner: 'o' };
  const copies = [
    ['right', 'a', 2],
    ['stale', 'a', 1],
    ['moved', 'b', 2],
    ...[...'abcde'].map((each) => ['twice', each, 2]),
  ];
  for (const [id, routing, n] of copies)
    await ask('PUT', `/${index}/_doc/${id}.doc?refresh&routing=${routing}`, { ...entry, by: { n } });

  const found = await readIndex(ask, index, entryOfHit);

  expect(differences(new Map(copies.map(([id]) => [id, entry])), found).map(({ id }) => id)).toEqual([
    'moved',
    'twice',
  ]);
  expect(staleJoins(new Map([['owner:o', { n: 2 }]]), [[index, found]])).toMatchObject([
    { id: 'stale', related: 'owner:o' },
  ]);
});
