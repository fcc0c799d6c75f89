import { Cluster, type Redis } from 'ioredis';
import { isDenial, isOutOfMemory } from '../redis/dial.ts';
import { MEBIBYTE } from '../support/memory-budget.ts';

const KIB = 1024;
/** The share of a primary's free memory that the change maps of a group may use. */
const FREE_MEMORY_SHARE = 1 / 10;
/** The group's budget on a server without free memory. */
const MIN_GROUP_BYTES = 256 * KIB;
/** An evicting cache is always full, so its minimum grows with its size, by this share of `maxmemory`. */
const EVICTING_SHARE = 1 / 200;
/** The group's budget on a server that does not report its limit. Hosted servers have 30 MB or more. */
const UNKNOWN_LIMIT_BYTES = 2 * MEBIBYTE;
/** If such a server reports `used_memory`, the budget is at least this share of it. */
const UNKNOWN_LIMIT_SHARE = 1 / 50;
/** Each map's minimum, which holds a few dozen ids. */
const MIN_MAP_BYTES = 16 * KIB;
/** The limit of the ids that wait in this process for all maps together. */
const QUEUED_BYTES = 32 * MEBIBYTE;
const SAMPLE_MAX_AGE_MS = 500;
/**
 * A sample also expires once this process has offered the maps this many bytes, or this share of `used_memory` if that
 * is more. Otherwise evictions could feed the maps on an outdated budget, and empty a cache within the sample's age.
 */
const SAMPLE_MAX_GROWTH = { bytes: 64 * KIB, share: 1 / 500 };
/** A server that denied INFO is asked again after this time, since it logs each denial. */
const DENIAL_MAX_AGE_MS = 60_000;
/** Redis refuses a script without the `allow-oom` flag while it is out of memory. */
const OOM_PROBE = '#!lua\nreturn 1';

/** Returns a group's budget in bytes from the text of `INFO memory`, or undefined if that has no memory limit. */
export function computeGroupBudget(info: string): number | undefined {
  const limitBytes = parseField(info, 'maxmemory');
  // With `maxmemory 0` the limit is the host's memory.
  const capacityBytes = limitBytes === 0 ? parseField(info, 'total_system_memory') : limitBytes;
  const usedBytes = parseField(info, 'used_memory');
  if (!capacityBytes || usedBytes === undefined) return undefined;
  const freeBytes = capacityBytes - usedBytes + (parseField(info, 'mem_not_counted_for_evict') ?? 0);
  const isEvicting = /^maxmemory_policy:(allkeys|volatile)/m.test(info);
  const evictingBytes = isEvicting ? (limitBytes ?? 0) * EVICTING_SHARE : 0;
  return Math.max(MIN_GROUP_BYTES, evictingBytes, freeBytes * FREE_MEMORY_SHARE);
}

function parseField(info: string, name: string): number | undefined {
  const digits = new RegExp(`^${name}:(\\d+)`, 'm').exec(info)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

interface MemorySample {
  groupBytes: number;
  usedBytes: number;
  evictsExpiringKeys: boolean;
}

type UseRedis = <T>(commands: (redis: Redis | Cluster) => Promise<T>) => Promise<T>;

/**
 * Limits the memory of a group's change maps, in the state store and in this process. Every sidecar runs every river,
 * so each computes the same equal share for a map, and maps in different Cluster slots need no common ledger.
 */
export class StateMemoryBudget {
  private mapCount = 0;
  private cached: { sample: Promise<MemorySample>; expiresAt: number; remainingBytes: number } | undefined;
  private infoDeniedUntil = 0;
  private readonly useRedis: UseRedis;

  constructor(useRedis: UseRedis) {
    this.useRedis = useRedis;
  }

  /** The limit in bytes of the ids that wait in this process because one map's budget is used up. */
  get queuedBytesPerMap(): number {
    return QUEUED_BYTES / Math.max(1, this.mapCount);
  }

  /** Gives `count` more maps a share, until `signal` aborts. */
  registerMaps(count: number, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.mapCount += count;
    signal.addEventListener('abort', () => (this.mapCount -= count), { once: true });
  }

  /** Returns the bytes that one map may use, for a caller that is about to offer it `growthBytes`. Rejects if the state store is down. */
  async getMapBudget(growthBytes = 0): Promise<number> {
    const { groupBytes } = await this.getSample(growthBytes);
    return Math.floor(Math.max(MIN_MAP_BYTES, groupBytes / Math.max(1, this.mapCount)));
  }

  /** Returns whether a primary is out of memory under a policy that may then evict each key with a TTL at once. */
  async checkEvictsExpiringKeys(): Promise<boolean> {
    return (await this.getSample()).evictsExpiringKeys;
  }

  /** Callers share one promise, so that their scripts are sent in the order of their calls. */
  private getSample(growthBytes = 0): Promise<MemorySample> {
    if (this.cached) {
      this.cached.remainingBytes -= growthBytes;
      if (this.cached.remainingBytes >= 0 && performance.now() < this.cached.expiresAt)
        return this.cached.sample;
    }
    const cached = { sample: this.samplePrimaries(), expiresAt: Infinity, remainingBytes: Infinity };
    cached.sample.then(
      ({ usedBytes }) => {
        cached.expiresAt = performance.now() + SAMPLE_MAX_AGE_MS;
        cached.remainingBytes = Math.max(SAMPLE_MAX_GROWTH.bytes, usedBytes * SAMPLE_MAX_GROWTH.share);
      },
      () => (cached.expiresAt = 0),
    );
    this.cached = cached;
    return cached.sample;
  }

  /** All maps may be on one primary of a Cluster, or move there, so the smallest budget applies. */
  private samplePrimaries(): Promise<MemorySample> {
    return this.useRedis(async (redis) => {
      const primaries = redis instanceof Cluster ? redis.nodes('master') : [redis];
      if (primaries.length === 0) throw new Error('the Cluster has no known primary');
      const samples = await Promise.all(primaries.map((primary) => this.samplePrimary(primary)));
      return {
        groupBytes: Math.min(...samples.map(({ groupBytes }) => groupBytes)),
        usedBytes: Math.min(...samples.map(({ usedBytes }) => usedBytes)),
        evictsExpiringKeys: samples.some(({ evictsExpiringKeys }) => evictsExpiringKeys),
      };
    });
  }

  private async samplePrimary(primary: Redis): Promise<MemorySample> {
    const info = await this.readMemoryInfo(primary);
    const groupBytes = computeGroupBudget(info);
    const usedBytes = parseField(info, 'used_memory') ?? 0;
    const needsProbe = groupBytes === undefined || /^maxmemory_policy:volatile/m.test(info);
    if (needsProbe && (await primary.eval(OOM_PROBE, 0).then(() => false, isOutOfMemory)))
      return { groupBytes: MIN_GROUP_BYTES, usedBytes, evictsExpiringKeys: true };
    return {
      groupBytes: groupBytes ?? Math.max(UNKNOWN_LIMIT_BYTES, usedBytes * UNKNOWN_LIMIT_SHARE),
      usedBytes,
      evictsExpiringKeys: false,
    };
  }

  /** Returns '' if the server denies INFO. */
  private async readMemoryInfo(primary: Redis): Promise<string> {
    if (performance.now() < this.infoDeniedUntil) return '';
    try {
      return await primary.info('memory');
    } catch (error) {
      if (!isDenial(error)) throw error;
      this.infoDeniedUntil = performance.now() + DENIAL_MAX_AGE_MS;
      return '';
    }
  }
}
