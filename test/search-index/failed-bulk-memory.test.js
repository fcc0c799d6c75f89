import { expect, onTestFinished, test, vi } from 'vitest';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { startHttpProxy } from '../support/http-proxy.js';

test('the error of a failed bulk request does not copy its body into an object with one key for each byte', async () => {
  const proxy = await startHttpProxy(process.env.GRID_RIVER_TEST_ELASTICSEARCH);
  const client = new SearchClient({ nodes: [proxy.url] });
  onTestFinished(() => client.close().then(proxy.stop));
  proxy.intercept(() => Promise.reject(new Error('close the connection')));
  const bulkBody = Buffer.from('{"delete":{"_id":"a"}}\n');
  using entries = vi.spyOn(Object, 'entries');

  await expect(client.bytes({ method: 'POST', path: ['index', '_bulk'], bulkBody })).rejects.toThrow(
    proxy.url,
  );

  expect(entries.mock.calls.filter(([value]) => value === bulkBody)).toEqual([]);
});
