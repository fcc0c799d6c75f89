import { type Cluster, Redis, type RedisOptions } from 'ioredis';
import { messageOf } from '../support/problem.ts';
import { timings } from '../support/timings.ts';
import type { Address, RedisEndpoint } from './endpoint.ts';
import { buildNodeOptions } from './node-options.ts';

/**
 * One connection to one node. It never reconnects: what happened while it was down is unknown,
 * so its owner must notice and start afresh.
 */
export async function dial(
  endpoint: RedisEndpoint,
  address: Address,
  overrides: RedisOptions = {},
): Promise<Redis> {
  const redis = new Redis({
    ...buildNodeOptions(endpoint),
    ...address,
    lazyConnect: true,
    retryStrategy: null,
    enableOfflineQueue: false,
    connectTimeout: timings.redisTimeoutMs,
    socketTimeout: timings.redisTimeoutMs,
    disconnectTimeout: 0,
    ...overrides,
  }) as Redis;
  // The rejection only says "Connection is closed"; the event has the reason.
  let reason: Error | undefined;
  redis.on('error', (error) => {
    reason ??= error;
  });
  try {
    await redis.connect();
    return redis;
  } catch (error) {
    redis.disconnect();
    // A server without AUTH quotes the arguments of the command that it does not know.
    if (reason?.message.includes('with args beginning'))
      throw new Error(reason.message.split(', with args')[0]);
    throw reason ?? error;
  }
}

/** What the server says of itself. Redis 6.0 needs the protocol's version. */
export async function hello(node: Redis | Cluster): Promise<Map<string, unknown>> {
  return fieldsOf(await node.call('HELLO', '2'));
}

/** Ends a connection for good. */
export function hangUp(connection: Redis | Cluster): void {
  // A MOVED that arrives now keeps a Cluster from ever ending, and what it had queued would wait for ever.
  connection.options.enableOfflineQueue = false;
  connection.disconnect();
}

/** A reply of alternating names and values. */
export function fieldsOf(reply: unknown): Map<string, unknown> {
  const items = reply as unknown[];
  return new Map(items.flatMap((name, at) => (at % 2 === 0 ? [[String(name), items[at + 1]] as const] : [])));
}

/** True for a reply that says "not allowed" or "no such command", as opposed to an outage. */
export function isDenial(error: unknown): boolean {
  return /^(NOPERM|ERR)/.test((error as Error).message);
}

/** True for the reply of a server that is at `maxmemory` and can evict nothing. */
export function isOutOfMemory(error: unknown): boolean {
  return /\bOOM command not allowed/.test(messageOf(error));
}
