import { hello, isDenial } from '../../redis/dial.ts';
import { addressText } from '../../redis/endpoint.ts';
import { spansSlots } from '../../redis/slots.ts';
import { messageOf } from '../../support/problem.ts';
import { unlessDenied } from './replies.ts';
import { isRedisAtLeast } from './server-version.ts';
import { FeedRefused, type Subscribe, type Subscription } from './subscription.ts';

const REMOVALS = new Set(['del', 'expired', 'evicted', 'rename_from', 'move_from', 'json.del']);
/** The events that change no value: a read of a missing key, a changed TTL, and `new`, which precedes the write's own event. */
export const NON_CHANGE_EVENTS = new Set(['keymiss', 'new', 'expire', 'persist', 'hexpire', 'hpersist']);
/** Generic commands, strings, hashes, expiry and eviction. `A` stands for all of them. */
const NEEDED_CLASSES = 'g$hxe';
/** Lists, sets and sorted sets, which only a lookup reads. */
const COLLECTION_CLASSES = 'lsz';
const MODULE_CLASS = 'd';

interface ServerRequirements {
  hasJson: boolean;
  /** The feed needs the `overwritten` event, whose class `o` is not part of `A`. */
  needsOverwrites: boolean;
}

/** Returns false if CONFIG is forbidden, or its reply is inconclusive. */
async function checkSetting(
  { connect, needsCollections, needsSubkeys }: Subscription,
  { hasJson, needsOverwrites }: ServerRequirements,
): Promise<boolean> {
  const node = await connect();
  const needed =
    NEEDED_CLASSES + (needsCollections ? COLLECTION_CLASSES : '') + (hasJson ? MODULE_CLASS : '');
  const flags = (
    (await unlessDenied(node.config('GET', 'notify-keyspace-events'))) as string[] | undefined
  )?.[1];
  if (flags === undefined) return false;
  if (needsSubkeys && !flags.includes('S'))
    throw new FeedRefused(`notify-keyspace-events is "${flags}" and needs "S"`);
  if (needsOverwrites && !flags.includes('o')) {
    // Before Redis 8.12, CONFIG GET omits `o` if `A` is set.
    if (flags.includes('A')) return false;
    throw new FeedRefused(`notify-keyspace-events is "${flags}" and needs "o", to report HIMPORT SET`);
  }
  if (flags.includes('K') && (flags.includes('A') || [...needed].every((flag) => flags.includes(flag))))
    return true;
  const why = hasJson ? `, where ${MODULE_CLASS} is for the events of JSON keys` : '';
  throw new FeedRefused(`notify-keyspace-events is "${flags}" and needs "K${needed}" or "KA"${why}`);
}

type ProbeStep = [kind: string, events: number, write: () => Promise<unknown>];

/** False where the user may not write the probe key. */
async function checkByProbe(
  { link, primary, probe, needsCollections, needsSubkeys }: Subscription,
  { hasJson, needsOverwrites }: ServerRequirements,
): Promise<boolean> {
  const { client, topology } = link;
  if (!probe.isPossible) {
    const now = topology.primaries.find((each) => addressText(each) === addressText(primary));
    if (now?.slots.length) throw new Error('a primary got its first slot, and its events must be tried');
    return true;
  }
  const expire = async () => {
    await client.pexpire(probe.key, 1);
    while (await client.exists(probe.key));
  };
  const collectionSteps = Object.entries({
    list: () => client.rpush(probe.key, ''),
    set: () => client.sadd(probe.key, ''),
    'sorted set': () => client.zadd(probe.key, 0, ''),
  }).flatMap(([kind, write]): ProbeStep[] => [
    [kind, 1, write],
    ['', 0, expire],
  ]);
  const overwriteStep: ProbeStep = ['overwrite (class o)', 2, () => client.set(probe.key, '')];
  const steps: ProbeStep[] = [
    ...(needsCollections ? collectionSteps : []),
    ['hash', needsSubkeys ? 2 : 1, () => client.hset(probe.key, 'probe', '')],
    ['string', 1, () => client.set(probe.key, '')],
    ...(needsOverwrites ? [overwriteStep] : []),
    ['generic or expiry', 2, expire],
  ];
  const unheard: string[] = [];
  for (const [kind, expected, write] of steps) {
    const events = await probe.eventsOf(write);
    if (events === undefined) return false;
    if (events < expected) unheard.push(kind);
  }
  // Where the user may not write JSON, there is no telling.
  if (hasJson && (await probe.eventsOf(() => client.call('JSON.SET', probe.key, '$', '{}'))) === 0)
    unheard.push(`JSON (class ${MODULE_CLASS})`);
  if (hasJson) await expire();
  if (unheard.length === 0) return true;
  throw new FeedRefused(`notify-keyspace-events lets no ${unheard.join(', ')} events through`);
}

export const subscribeToKeyspace: Subscribe = async (subscription) => {
  const { link, namespace, subscriber, connect, prefixes, probe, heard } = subscription;
  const channelStart = `__keyspace@${link.endpoint.db}__:`;
  subscriber.on('pmessageBuffer', (_pattern, channel, message) => {
    const event = message.toString();
    const key = channel.subarray(channelStart.length);
    if (!NON_CHANGE_EVENTS.has(event)) heard(key, REMOVALS.has(event) ? 'delete' : 'add', event);
    else if (event === 'expire') probe.notice(key.toString());
  });
  try {
    await subscriber.psubscribe(...prefixes.map((prefix) => `${channelStart}${prefix}*`));
  } catch (error) {
    throw isDenial(error) ? new FeedRefused(messageOf(error)) : error;
  }
  const server = await hello(await connect());
  const requirements = {
    // RedisJSON's events are of the modules' class. Those of Valkey's JSON module are generic ones.
    hasJson: ((server.get('modules') ?? []) as unknown[]).flat().includes('ReJSON'),
    // HIMPORT SET replaces a hash, and its subkey notification does not name the removed fields.
    needsOverwrites: subscription.needsSubkeys === true && isRedisAtLeast(server, 8, 10),
  };
  const canReadSetting = await checkSetting(subscription, requirements);
  if (!canReadSetting && !(await checkByProbe(subscription, requirements))) {
    throw new FeedRefused('the user may neither read notify-keyspace-events nor write a test key to try it');
  }
  // A proxy before several shards may answer a PING ahead of a shard's events.
  const isProxied = link.mode !== 'cluster' && !(await spansSlots(link, namespace));
  if (isProxied) subscription.distrustBarrier();
  // The setting can be turned off at any time, and the feed would only fall silent.
  return async () => {
    if (!canReadSetting) await checkByProbe(subscription, requirements);
    else if (!(await checkSetting(subscription, requirements)))
      throw new Error('CONFIG GET no longer confirms notify-keyspace-events');
  };
};
