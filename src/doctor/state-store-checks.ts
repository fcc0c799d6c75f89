import { RedisConnector } from '../redis/connector.ts';
import { endpointText } from '../redis/endpoint.ts';
import type { RedisLink } from '../redis/link.ts';
import { Script } from '../redis/script.ts';
import { stateKey, stateKeyPrefix } from '../redis/state-keys.ts';
import type { Primary } from '../redis/topology.ts';
import type { Settings } from '../settings.ts';
import { checkGroupProtocol } from '../state-store/protocol.ts';
import { checkScriptSupport, serverName } from '../state-store/script-support.ts';
import { type Check, fail, ok, skip, type Verdict, warn } from './finding.ts';

const DENIED_COMMANDS = new Script(new URL('denied-commands.lua', import.meta.url));
const FULL_SHARE = 0.9;

/** What rivers run on the state store, by the least number of arguments. */
export const STATE_COMMANDS = [
  'TIME PING',
  'DEL EXISTS HGETALL HKEYS HLEN PTTL SMEMBERS UNLINK ZCARD ZPOPMIN',
  'HDEL HGET HMGET HSCAN HSTRLEN PEXPIRE PUBLISH SADD ZREM ZSCORE',
  'HINCRBY HINCRBYFLOAT HSET ZADD ZCOUNT ZRANGE ZRANGEBYSCORE ZREMRANGEBYRANK ZREMRANGEBYSCORE ZREVRANGEBYSCORE',
].flatMap((names, count) => names.split(' ').map((name) => [name, count] as const));

async function checkServer(link: RedisLink, namespace: string): Promise<Verdict> {
  await checkScriptSupport(link, stateKey(namespace, 'group', 'nodes'));
  return ok(`${await serverName(link)}, ${link.mode}, at ${endpointText(link.endpoint)}`);
}

async function checkPermissions(link: RedisLink, namespace: string): Promise<Verdict> {
  const channel = stateKey(namespace, 'group', 'bus');
  const denied = await DENIED_COMMANDS.run<string[]>(link.client, [channel], STATE_COMMANDS.flat());
  if (denied.length > 0) {
    const all = `${stateKeyPrefix(namespace, '')}*`;
    const grants = denied.map((name) => `+${name.toLowerCase()}`).join(' ');
    return fail(
      `The user may not run ${denied.join(', ')} on the river's own keys and channel`,
      `Its rules must cover ~${all} and &${all}. Grant the commands with ACL SETUSER ${link.endpoint.username ?? 'default'} ${grants}`,
    );
  }
  const subscriber = await link.dial(link.topology.primaries[0] as Primary);
  await subscriber.subscribe(channel).finally(() => subscriber.disconnect());
  return ok('the user may run the scripts and commands of a river');
}

async function checkProtocol(link: RedisLink, namespace: string): Promise<Verdict> {
  const olderSidecars = await checkGroupProtocol(link.client, stateKey(namespace, 'group', 'nodes'));
  if (!olderSidecars) return ok('no sidecar of an older release is running');
  return warn(olderSidecars.problem.cause, olderSidecars.problem.fix);
}

/** `INFO memory` of each primary; empty where it is forbidden. */
function memoryReports(link: RedisLink): Promise<string[]> {
  return Promise.all(
    link.topology.primaries.map(async (primary) => {
      const node = await link.dial(primary);
      return node
        .info('memory')
        .catch(() => '')
        .finally(() => node.disconnect());
    }),
  );
}

async function checkEviction(link: RedisLink): Promise<Verdict> {
  for (const report of await memoryReports(link)) {
    const field = (name: string) => new RegExp(`^${name}:(\\S+)`, 'm').exec(report)?.[1];
    const policy = field('maxmemory_policy');
    if (!policy) return skip('INFO is not allowed: make sure that maxmemory-policy is noeviction');
    if (policy !== 'noeviction') {
      return warn(
        `maxmemory-policy is ${policy}: each eviction of the river's state costs a reconcile, and loses pushed requests`,
        'Run CONFIG SET maxmemory-policy noeviction, or give --redis another server and name the grid in redis.url.',
      );
    }
    if (Number(field('used_memory')) > FULL_SHARE * (Number(field('maxmemory')) || Infinity)) {
      return warn(
        `${field('used_memory_human')} of ${field('maxmemory_human')} are in use: on a full server the change maps have their minimum budget`,
        'Raise maxmemory or free memory.',
      );
    }
  }
  return ok('maxmemory-policy is noeviction');
}

/** Writes nothing. */
export async function checkStateStore(check: Check, { redis, namespace }: Settings): Promise<void> {
  const connector = new RedisConnector(() => redis, 'the state store');
  const onLink = (examine: (link: RedisLink) => Promise<Verdict>) => () =>
    connector
      .link()
      .then(examine)
      .catch((error) => Promise.reject(connector.explain(error)));
  if (
    await check(
      'connection',
      onLink((link) => checkServer(link, namespace)),
    )
  ) {
    const isPermitted = await check(
      'permissions',
      onLink((link) => checkPermissions(link, namespace)),
    );
    if (isPermitted)
      await check(
        'protocol',
        onLink((link) => checkProtocol(link, namespace)),
      );
    await check('eviction', onLink(checkEviction));
  }
  connector.close();
}
