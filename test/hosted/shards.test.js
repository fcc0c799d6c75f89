import { expect, onTestFinished, test } from 'vitest';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { PAGE_DOCUMENTS, StoredDocuments } from '../../src/search-index/stored-documents.ts';
import { range, startRig } from '../support/rig.js';

test('paging by _seq_no returns each id once where the server chose several shards', async () => {
  const { name, search } = await startRig();
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  onTestFinished(() => client.close());
  await search('PUT', `/${name}`, { settings: { number_of_shards: 7 } });
  const ids = range(2 * PAGE_DOCUMENTS + 500).map((n) => `p:${n}`);
  const bulkBody = Buffer.from(ids.map((id) => `{"index":{"_id":"${id}"}}\n{}\n`).join(''));
  await client.json({ method: 'POST', path: [name, '_bulk'], query: { refresh: true }, bulkBody });

  const pages = await Array.fromAsync(new StoredDocuments(client, name).idsLatestFirst({ match_all: {} }));
  expect(pages.flat().sort()).toEqual(ids.sort());
});
