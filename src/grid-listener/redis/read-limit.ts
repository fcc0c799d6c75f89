import { Cluster } from 'ioredis';
import { isDenial } from '../../redis/dial.ts';
import type { RedisLink } from '../../redis/link.ts';
import { computeGroupBudget } from '../../state-store/state-memory-budget.ts';
import { MAX_CHUNK_BYTES } from '../../support/read-budget.ts';
import { pause } from '../../support/waiting.ts';

/** A value is in Redis's memory several times while it is read: in Lua, in the reply, and in concurrent reads. */
const BUDGET_SHARE = 1 / 4;
const SAMPLE_MAX_AGE_MS = 1000;
/** A server that denied INFO is asked again after this time, since it logs each denial. */
const DENIAL_MAX_AGE_MS = 60_000;
/** A Cluster node that does not respond must not delay the reads of the others. */
const SAMPLE_TIMEOUT_MS = 100;

interface ReadLimit {
  bytes: number;
  expiresAt: number;
  refreshed?: Promise<unknown>;
}

const limits = new WeakMap<RedisLink, ReadLimit>();

async function refreshLimit({ client }: RedisLink, limit: ReadLimit): Promise<void> {
  limit.expiresAt = performance.now() + SAMPLE_MAX_AGE_MS;
  try {
    const primaries = client instanceof Cluster ? client.nodes('master') : [client];
    const infos = await Promise.all(primaries.map((primary) => primary.info('memory')));
    const budgetBytes = Math.min(...infos.map((info) => computeGroupBudget(info) ?? Infinity));
    limit.bytes = Math.min(MAX_CHUNK_BYTES, budgetBytes * BUDGET_SHARE);
  } catch (error) {
    // The read that follows reports any other error.
    if (isDenial(error)) limit.expiresAt = performance.now() + DENIAL_MAX_AGE_MS;
  }
}

/**
 * Returns how many bytes of values one command may read. Redis counts replies and Lua's heap towards `maxmemory`, so on
 * a full cache a large read evicts entries.
 */
export async function getReadLimit(link: RedisLink): Promise<number> {
  const limit = limits.getOrInsertComputed(link, () => ({ bytes: MAX_CHUNK_BYTES, expiresAt: 0 }));
  if (performance.now() >= limit.expiresAt)
    limit.refreshed = Promise.race([
      refreshLimit(link, limit),
      pause(SAMPLE_TIMEOUT_MS, undefined, { ref: false }),
    ]);
  await limit.refreshed;
  return limit.bytes;
}
