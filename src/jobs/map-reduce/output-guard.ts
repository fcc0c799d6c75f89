import type { GridContext } from '../../grid-listener/grid.ts';
import { type RedisSettings, redis } from '../../grid-listener/redis/index.ts';
import { binaryKeyOf } from '../../grid-listener/redis/key-text.ts';
import { endpointText, parseRedisUrl, type RedisEndpoint } from '../../redis/endpoint.ts';
import { Script } from '../../redis/script.ts';
import { isStateKey, stateKeyPrefix } from '../../redis/state-keys.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { compileGlob, escapeGlob, literalPrefix } from '../../support/glob.ts';
import { messageOf } from '../../support/problem.ts';
import { Refusal } from '../../support/refusal.ts';
import { jobsKey } from '../state/keys.ts';
import type { MapReduceRequest } from './request.ts';

const MAY_WRITE = new Script(new URL('may-write.lua', import.meta.url));

/** A hash from each result key under the prefix to the job that last wrote it. */
export function manifestKey(store: StateStore, prefix: string): string {
  return jobsKey(store, `results:${prefix}`);
}

/** What a stored result has before its value. */
export const resultStart = (key: string) => `{"key":${JSON.stringify(key)},"value":`;

/** The manifest knows only names, and someone may have put a value of their own under one. */
function looksLikeResult(store: StateStore, prefix: string, key: string): Promise<boolean> {
  const start = resultStart(key.slice(prefix.length));
  return store.use(async (client) => {
    try {
      return (await client.getrange(key, 0, Buffer.byteLength(start) - 1)) === start;
    } catch (error) {
      if (messageOf(error).startsWith('WRONGTYPE')) return false;
      throw error;
    }
  });
}

const refuse = (prefix: string, why: string) =>
  new Refusal(400, 'invalid_output', `The output prefix ${JSON.stringify(prefix)} ${why}`);

/** Some key under the prefix matches the glob exactly if the prefix matches some start of the glob. */
function overlaps(glob: string, prefix: string): boolean {
  const literal = literalPrefix(glob);
  if (literal.startsWith(prefix)) return true;
  if (!prefix.startsWith(literal)) return false;
  const ends = [...glob.matchAll(/\\.|\[(?:\\.|[^\]])*\]?|./gs)].map(
    ({ index, 0: token }) => index + token.length,
  );
  return ends.some((end) => compileGlob(glob.slice(0, end))(prefix));
}

function overlappingGlob({ input, output: { prefix } }: MapReduceRequest, own: RedisEndpoint) {
  if (input.type !== 'redis') return undefined;
  const { url, hash, keys = [], exclude } = input.grid as RedisSettings;
  const source = url === undefined ? own : (parseRedisUrl(url) as RedisEndpoint);
  if (endpointText(source) !== endpointText(own) || source.db !== own.db) return undefined;
  if (hash !== undefined) return hash.startsWith(prefix) ? hash : undefined;
  const excludesAll = (glob: string) =>
    glob === `${literalPrefix(glob)}*` && prefix.startsWith(literalPrefix(glob));
  return exclude.some(excludesAll) ? undefined : keys.find((glob) => overlaps(glob, prefix));
}

/** Refuses a prefix under which a job could overwrite or remove anything but earlier results. */
export async function checkOutput(request: MapReduceRequest, store: StateStore, context: GridContext) {
  const { prefix } = request.output;
  if (isStateKey(prefix) || stateKeyPrefix(store.namespace, '').startsWith(prefix))
    throw refuse(prefix, "overlaps the sidecars' own keys. Choose another.");
  if (store.mode === 'cluster' && store.endpoint.db !== 0)
    throw refuse(
      prefix,
      `is in database ${store.endpoint.db}, and in a Cluster jobs write only to database 0. Take the number out of --redis.`,
    );
  const glob = overlappingGlob(request, store.endpoint);
  if (glob !== undefined)
    throw refuse(
      prefix,
      `overlaps the input ${JSON.stringify(glob)}. Choose another, or exclude it from the input.`,
    );
  const manifest = manifestKey(store, prefix);
  if (!(await store.run(MAY_WRITE, [manifest], [`${prefix}key`])))
    throw refuse(prefix, 'is closed to the Redis user. Allow it GET, SET and UNLINK on those keys.');

  const keys = [`${escapeGlob(prefix)}*`];
  const existing = redis.open(
    { keys, exclude: [], feed: 'scan' },
    { ...context, defaultRedis: store.endpoint },
  );
  try {
    for await (const page of existing.scan()) {
      if (page.length === 0) continue;
      const writers = await store.use((client) => client.hmget(manifest, ...page));
      const areResults = await Promise.all(
        page.map((key, at) => writers[at] !== null && looksLikeResult(store, prefix, key)),
      );
      for (const key of page.filter((_, at) => !areResults[at])) {
        // A job that is publishing may have removed the key since the scan.
        if (!binaryKeyOf(key) && !(await store.use((client) => client.exists(key)))) continue;
        const why = `holds ${JSON.stringify(key)}, which no job with that prefix wrote. Choose another, or delete such keys.`;
        throw refuse(prefix, why);
      }
    }
  } finally {
    await existing.close();
  }
}
