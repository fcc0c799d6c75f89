import { readGrid } from '../checker.js';
import { redisFaults } from '../faults/redis.js';
import { readRelated, SHOP } from '../join.js';
import { KEY_PATTERN, LONGEST_TTL_MS } from '../workload.js';

// An error of a script would not tell a key that is absent or of the other type from a fault.
const WRITE_HASH = `if redis.call('TYPE', KEYS[1]).ok == 'string' then redis.call('DEL', KEYS[1]) end
redis.call('HSET', KEYS[1], unpack(ARGV))`;
const TOGGLE = `if redis.call('SADD', KEYS[1], ARGV[1]) == 0 then redis.call('SREM', KEYS[1], ARGV[1]) end`;
const RENAME = `if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('RENAME', KEYS[1], KEYS[2]) end`;

/** Returns the writes of a workload, on the database of `client`. */
function createWriteOperations(client) {
  const buildRename = (from, to) => ({
    weight: 1,
    keys: [from, to],
    write: () => client.eval(RENAME, 2, from, to),
  });
  return {
    set: (entries) => Promise.all(entries.map(([key, value]) => client.set(key, JSON.stringify(value)))),
    remove: (keys) => Promise.all(keys.map((key) => client.del(key))),
    otherChanges: ({ key, sibling, outside, nextValue, random }) => [
      {
        weight: 4,
        keys: [key],
        write: () => client.eval(WRITE_HASH, 1, key, ...Object.entries(nextValue()).flat()),
      },
      { weight: 1, keys: [key], write: () => client.pexpire(key, random.between(1, LONGEST_TTL_MS)) },
      buildRename(key, sibling),
      buildRename(key, outside),
      buildRename(outside, key),
    ],
  };
}

/** Returns a source on database 1 of `redis`, which no river follows. */
function openOtherDatabase(stage, redis) {
  const client = redis.connect(1).on('error', () => {});
  stage.onStop(() => client.disconnect());
  return { ...createWriteOperations(client), empty: () => client.flushdb() };
}

/**
 * A source is what a river follows: its part of the river `document`; `read`, `set`, `remove` and `empty`, which no
 * proxy hinders; `otherChanges` to a pair of keys; and its `faults`. That of a joined river also has
 * `readRelated` and `toggleMember`.
 */
export async function redisSource(stage, { feed, state, joined, otherDatabase }) {
  const redis = state === 'grid' ? stage.state : await stage.deploy();
  const { client } = redis;
  const url = redis === stage.state ? undefined : await stage.routeTo(redis);
  return {
    redis,
    announcesRemovals: feed !== 'scan',
    hasBarrier: feed !== 'scan',
    document: {
      type: 'redis',
      redis: { keys: KEY_PATTERN, url, feed },
      ...(feed === 'scan' && { reconcile: { every: '2s' } }),
    },
    read: async (keys) => readGrid(client, joined && !(await client.exists(SHOP)) ? [] : keys),
    readRelated: joined ? () => readRelated(client) : undefined,
    toggleMember: (key, member) => client.eval(TOGGLE, 1, key, member),
    ...createWriteOperations(client),
    empty: async () => Promise.all((await redis.primaries()).map((node) => node.call('FLUSHALL'))),
    otherDatabase: otherDatabase ? openOtherDatabase(stage, redis) : undefined,
    faults: () => redisFaults(stage, redis),
  };
}
