import type { Redis } from 'ioredis';
import { type DatabaseWatch, endWatch } from './database-watch.ts';
import { unlessDenied, unlessRejected } from './replies.ts';

/** The minimum age at which a watch is renewed without a suspected clear, to replace a key that was written. */
const WATCH_RENEWAL_MS = 1000;
const MARKER_TTL_MS = 60_000;
/** The TTL of a marker that has disappeared once. `volatile-ttl` evicts the shortest TTL first, and each eviction is a clear. */
const EXTENDED_MARKER_TTL_MS = 30 * 24 * 3_600_000;

const COMMAND_CALLS = {
  flushes: /^cmdstat_(flushdb|flushall):calls=\d+/gm,
  swaps: /^cmdstat_swapdb:calls=\d+/gm,
  /** The commands that can load another data set, for which tracking also sends a flush report. */
  reloads: /^cmdstat_(debug|replicaof|slaveof):calls=\d+/gm,
};

type CommandCalls = Record<keyof typeof COMMAND_CALLS, string>;

/** What happened to the river's database between the end of the previous observation and the end of this one. */
export interface Observation {
  /** There is a sign of a clear other than a flush report. */
  isClearSuspected: boolean;
  /** It was certainly neither flushed nor swapped. */
  isIntact: boolean;
  /** Some database was swapped. */
  hasSwap: boolean;
  /** It may have received keys without events. */
  mayBeReplaced: boolean;
  isEmpty: boolean;
}

export interface ClearEvidence {
  /** May return undefined if `hasFlushReport` is false and there is no sign of a clear. Calls must not overlap. */
  observe(hasFlushReport: boolean): Promise<Observation | undefined>;
}

async function readCommandCalls(node: Redis): Promise<CommandCalls> {
  const statistics = await node.info('commandstats');
  const findCalls = (pattern: RegExp) => (statistics.match(pattern) ?? []).sort().join();
  const { flushes, swaps, reloads } = COMMAND_CALLS;
  return { flushes: findCalls(flushes), swaps: findCalls(swaps), reloads: findCalls(reloads) };
}

const haveSameClears = (first: CommandCalls, second: CommandCalls) =>
  first.flushes === second.flushes && first.swaps === second.swaps;

/** Finds flushes and swaps in `INFO commandstats`. Returns undefined if `INFO` is denied. */
export async function openCounterEvidence(
  connect: () => Promise<Redis>,
  watch: DatabaseWatch,
  hasFlushReports: boolean,
): Promise<ClearEvidence | undefined> {
  const initialCalls = await unlessDenied(readCommandCalls(await connect()));
  if (!initialCalls) return undefined;
  let lastCalls = initialCalls;
  let renewedAt = -Infinity;
  return {
    async observe(hasFlushReport) {
      const node = await connect();
      const [previousCalls, currentCalls] = [lastCalls, await readCommandCalls(node)];
      const isRenewalDue = performance.now() - renewedAt > WATCH_RENEWAL_MS;
      if (!hasFlushReport && !isRenewalDue && haveSameClears(previousCalls, currentCalls)) return undefined;
      const renewalCalls = await watch.renew(node, () => readCommandCalls(node));
      lastCalls = renewalCalls?.[1] ?? (await readCommandCalls(node));
      renewedAt = performance.now();
      const hasSwap = lastCalls.swaps !== previousCalls.swaps;
      return {
        isClearSuspected: hasSwap || (!hasFlushReports && lastCalls.flushes !== previousCalls.flushes),
        // No key is watched during the renewal.
        isIntact: renewalCalls !== undefined && haveSameClears(...renewalCalls),
        hasSwap,
        mayBeReplaced: hasSwap || lastCalls.reloads !== previousCalls.reloads,
        isEmpty: watch.isEmpty,
      };
    },
  };
}

/**
 * For a user without `INFO`: keeps an expiring key of the feed's own in the database. Nothing else writes that key, so
 * it disappears only by a flush, a swap or an eviction, and its watch also shows a swap that was reverted. Returns
 * undefined if the key cannot be written or watched.
 */
export async function openMarkerEvidence(
  connect: () => Promise<Redis>,
  markerKey: string,
): Promise<ClearEvidence | undefined> {
  let ttlMs = MARKER_TTL_MS;
  const writeMarker = async (node: Redis) => {
    await node.set(markerKey, '', 'PX', ttlMs);
    return node.watch(markerKey);
  };
  const isMarkerIntact = async (node: Redis) => {
    const [isWatchValid, keyCount] = await Promise.all([
      endWatch(node),
      node.pexpire(markerKey, ttlMs),
      node.watch(markerKey),
    ]);
    if (keyCount === 0) {
      ttlMs = EXTENDED_MARKER_TTL_MS;
      await endWatch(node);
      await writeMarker(node);
    }
    return isWatchValid && keyCount === 1;
  };
  const firstNode = await connect();
  if ((await unlessRejected(writeMarker(firstNode).then(() => isMarkerIntact(firstNode)))) === undefined)
    return undefined;
  return {
    async observe() {
      const isIntact = await isMarkerIntact(await connect());
      return {
        isClearSuspected: !isIntact,
        isIntact,
        hasSwap: false,
        mayBeReplaced: !isIntact,
        isEmpty: false,
      };
    },
  };
}
