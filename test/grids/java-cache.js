import { onTestFinished } from 'vitest';
import { secretReader } from '../../src/support/secrets.ts';
import { startTcpProxy } from '../support/tcp-proxy.js';

/** Larger writes use one `putAll`, which costs the server far less than a `put` for each entry. */
const MAX_SINGLE_PUTS = 200;

const key = (id) => `${['int', 'long', 'string'][id % 3]}:${id}`;

/** One cache of a server that takes a Java program's commands. `settings` say how a river reaches it. */
export function javaCache(gridType, server, name, settings) {
  const create = (more) =>
    gridType.open(gridType.settings.parse({ ...settings, ...more }), { reveal: secretReader() });
  const cache = {
    name,
    settings,
    tell: (command, ...words) => server.tell(command, name, ...words),
    put: (entries) =>
      server.tellAll(
        entries.length > MAX_SINGLE_PUTS
          ? [['putAll', name, ...entries.flat()]]
          : entries.map((entry) => ['put', name, ...entry]),
      ),

    /** A grid that is closed after the test. */
    open(more) {
      const grid = create(more);
      onTestFinished(() => grid.close());
      return grid;
    },

    /** What `scanConformance` asks for, with keys of all three types. */
    forScans: () => ({
      open: cache.open,
      id: String,
      put: (entries) => cache.put(entries.map(([id, value]) => [key(id), `string:${JSON.stringify(value)}`])),
      remove: (id) => cache.tell('remove', key(id)),
    }),

    /** What `gridConformance` asks for. */
    async forConformance(more) {
      const proxy = await startTcpProxy(server.port);
      return {
        ...cache.forScans(),
        grid: create({ ...more, address: `127.0.0.1:${proxy.port}` }),
        proxy,
        expire: (id, ms) => cache.tell('expire', key(id), ms),
        clear: () => cache.tell('clear'),
        close: () => proxy.stop(),
      };
    },
  };
  return cache;
}
