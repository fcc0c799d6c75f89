import { gunzipSync, gzipSync } from 'node:zlib';
import { LONGEST_TTL_MS } from '../workload.js';
import { redisSource } from './redis.js';

const HASH = 'items';
const FIELDS_PER_COMMAND = 5000;

const fieldOf = (key) => JSON.stringify(key);
/** As Jackson writes a map. Half of the values are compressed. */
function encode(value) {
  const json = JSON.stringify({ '@class': 'java.util.HashMap', ...value });
  return json.length % 2 === 0 ? gzipSync(json) : json;
}

function decode(bytes) {
  const { '@class': _, ...value } = JSON.parse(bytes[0] === 0x1f ? gunzipSync(bytes) : bytes);
  return value;
}

function inParts(items, send) {
  const starts = Array.from(
    { length: Math.ceil(items.length / FIELDS_PER_COMMAND) },
    (_, at) => at * FIELDS_PER_COMMAND,
  );
  return Promise.all(starts.map((start) => send(items.slice(start, start + FIELDS_PER_COMMAND))));
}

/** One map of Redisson. Only on the keyspace feed does Redis say which field changed. */
export async function hashSource(stage, options) {
  const { redis, document, empty, faults } = await redisSource(stage, options);
  const { client } = redis;
  const { url, feed } = document.redis;
  return {
    redis,
    announcesRemovals: feed === 'keyspace',
    hasBarrier: feed === 'keyspace',
    document: {
      ...document,
      redis: { hash: HASH, url, feed, preset: 'redisson', format: 'jackson', compression: 'gzip' },
    },
    async read(keys) {
      const values = (await inParts(keys, (some) => client.hmgetBuffer(HASH, some.map(fieldOf)))).flat();
      return new Map(keys.flatMap((key, at) => (values[at] ? [[key, decode(values[at])]] : [])));
    },
    set: (entries) =>
      inParts(entries, (some) =>
        client.hset(
          HASH,
          some.flatMap(([key, value]) => [fieldOf(key), encode(value)]),
        ),
      ),
    remove: (keys) => inParts(keys, (some) => client.hdel(HASH, some.map(fieldOf))),
    empty,
    otherChanges: ({ key, random }) => [
      {
        weight: 1,
        keys: [key],
        write: () =>
          client.call('hpexpire', HASH, random.between(1, LONGEST_TTL_MS), 'FIELDS', 1, fieldOf(key)),
      },
    ],
    faults,
  };
}
