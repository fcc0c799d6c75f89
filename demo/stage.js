import { Redis } from 'ioredis';
import { onInterrupt } from '../test/servers/process.js';
import { redisServer } from '../test/servers/redis.js';
import { searchServer } from '../test/servers/search.js';
import { BUILT_MAIN, startSidecar } from '../test/servers/sidecar.js';
import { uniqueName } from '../test/support/names.js';
import { searchClient } from '../test/support/search-client.js';

/** The demo's servers and two sidecars. `stop()` and Ctrl-C remove all that it made, also from the user's servers. */
export async function startStage() {
  const [grid, search] = await Promise.all([redisServer(), searchServer()]);
  const redis = new Redis(grid.url, { protocol: 2 });
  const ask = searchClient(search.url);
  const shared = process.env.GRID_RIVER_TEST_REDIS || process.env.GRID_RIVER_TEST_ELASTICSEARCH;
  const name = shared ? uniqueName('cities') : 'cities';
  const namespace = uniqueName('demo');
  const sidecars = await Promise.all(
    ['one', 'two'].map((nodeId) =>
      startSidecar({ redis: grid.url, elasticsearch: search.url, namespace, nodeId, main: BUILT_MAIN }),
    ),
  );

  async function removeEverything() {
    await Promise.all(sidecars.map((sidecar) => sidecar.stop()));
    for (const match of [`${name}:*`, `${namespace}*`]) {
      for await (const keys of redis.scanStream({ match, count: 5000 }))
        if (keys.length > 0) await redis.unlink(keys);
    }
    redis.disconnect();
    const indices = await ask('GET', `/${name}*,*${namespace}*/_settings?expand_wildcards=all`);
    for (const index of Object.keys(indices)) await ask('DELETE', `/${index}`);
    await Promise.all([grid.stop(), search.stop()]);
  }

  let stopping;
  const stop = () => (stopping ??= removeEverything());
  onInterrupt(stop);
  return { name, redis, redisUrl: grid.url, ask, searchUrl: search.url, sidecars, stop };
}
