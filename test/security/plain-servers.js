import { afterAll, beforeAll } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';
import { searchClient } from '../support/search-client.js';

/** A private Redis and the shared Elasticsearch for one test file. Its indices must start with `name`. */
export function usePlainServers() {
  const elasticsearch = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
  const search = searchClient(elasticsearch);
  const name = uniqueName('secure');
  const servers = {
    name,
    elasticsearch,
    search,
    /** For a sidecar with a group of its own. */
    options: () => ({ redis: servers.redis.url, elasticsearch, namespace: uniqueName(name) }),
  };
  beforeAll(async () => {
    servers.redis = await startRedis();
  });
  afterAll(async () => {
    await servers.redis.kill();
    for (const index of Object.keys(await search('GET', `/${name}*/_settings`)))
      await search('DELETE', `/${index}`);
  });
  return servers;
}
