import { fileURLToPath } from 'node:url';
import { uniqueName } from '../support/names.js';
import { freePort, startProcess } from './process.js';

export const MAIN = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
/** The command as users install it, for the demo and the benchmarks. */
export const BUILT_MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const TIMINGS_PRELOAD = new URL('timings-preload.js', import.meta.url);

/** A `body` that is not text or bytes is sent as JSON; a JSON reply is parsed. `options` go to `fetch`. */
export const requester = (url) => async (method, path, body, options) => {
  const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
  const reply = await fetch(url + path, { method, body: raw ? body : JSON.stringify(body), ...options });
  const headers = Object.fromEntries(reply.headers);
  const text = await reply.text();
  const isJson = text !== '' && headers['content-type']?.startsWith('application/json');
  return { status: reply.status, headers, body: isJson ? JSON.parse(text) : text };
};

/**
 * A real `grid-river serve` process from the source. `redis` and `elasticsearch` are URLs, or servers that have one.
 * `timings` replaces values of src/support/timings.ts.
 */
export async function startSidecar({
  redis,
  elasticsearch,
  namespace = uniqueName('group'),
  nodeId = uniqueName('node'),
  port,
  args = [],
  env,
  timings,
  main = MAIN,
}) {
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  const flags = {
    redis: redis.url ?? redis,
    elasticsearch: elasticsearch.url ?? elasticsearch,
    namespace,
    'node-id': nodeId,
    port,
  };
  const server = await startProcess({
    command: process.execPath,
    args: [
      ...(timings
        ? [`--import=${TIMINGS_PRELOAD}?${new URLSearchParams({ timings: JSON.stringify(timings) })}`]
        : []),
      main,
      'serve',
      ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
      ...args,
    ],
    env,
    ready: () =>
      fetch(`${url}/healthz`, { signal: AbortSignal.timeout(5000) }).then((reply) =>
        reply.text().then(() => true),
      ),
  });

  return { ...server, url, port, nodeId, namespace, request: requester(url) };
}
