import { DEFAULT_TIMEOUTS } from '../../../src/grid-listener/coherence/connection.ts';
import { startTcpProxy } from '../../support/tcp-proxy.js';
import { gridConformance } from '../conformance.js';
import { at, openGrid, SHORT_TIMEOUT_MS } from './open-grid.js';
import { long, server } from './shared-server.js';

gridConformance('Coherence', async () => {
  const cache = server.cache();
  const proxy = await startTcpProxy(server.port);
  const keyOf = (id) => [Number(id), long(id), id][id % 3];
  const timeouts = { ...DEFAULT_TIMEOUTS };
  return {
    grid: openGrid({ address: at(proxy.port), cache: cache.name }, timeouts),
    proxy: {
      ...proxy,
      swallow() {
        timeouts.requestTimeoutMs = SHORT_TIMEOUT_MS;
        proxy.swallow();
      },
    },
    id: String,
    put: (entries) => cache.put(entries.map(([id, value]) => [keyOf(id), value])),
    remove: (id) => cache.remove(keyOf(id)),
    expire: (id, ms) => cache.expire(keyOf(id), ms),
    clear: cache.clear,
    close: proxy.stop,
  };
});
