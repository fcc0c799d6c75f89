import type { RedisLink } from '../../redis/link.ts';
import type { Op } from '../grid.ts';
import { isKeyDenial } from './measure.ts';
import { unlessDenied } from './replies.ts';
import { callOnKeyOwner } from './routed-command.ts';

const EXPIRY_SET_PREFIXES = ['redisson__timeout__set', 'redisson__idle__set'];
const PAGE_SIZE = 1000;
/**
 * The application computes deadlines by its own clock, so it can set or extend one that has just passed by that of
 * Redis, without writing the hash. Deadlines of this recent period are therefore read again.
 */
const LOOKBACK_MS = 5000;
/** With more deadlines than this in that period, it is not read again. */
const MAX_RECENT_DEADLINES = 2000;

const linksWithoutTime = new WeakSet<RedisLink>();

type Deadline = [name: Buffer, epochMs: number];

/** Returns the keys of the sorted sets in which an RMapCache keeps its TTL and max-idle deadlines. */
export const getExpirySetKeys = (hash: string) =>
  EXPIRY_SET_PREFIXES.map((prefix) => (hash.includes('{') ? `${prefix}:${hash}` : `${prefix}:{${hash}}`));

/**
 * Returns the time on the primary of `key` in epoch milliseconds, so that a listener and a writer on different hosts
 * agree on what has expired. Returns the local time if `TIME` is denied.
 */
export async function readServerTime(link: RedisLink, key: string): Promise<number> {
  const time = linksWithoutTime.has(link)
    ? undefined
    : await unlessDenied(callOnKeyOwner<[Buffer, Buffer]>(link.client, key, 'TIME'));
  if (time) return Number(time[0]) * 1000 + Math.floor(Number(time[1]) / 1000);
  linksWithoutTime.add(link);
  return Date.now();
}

/** Yields the deadlines after `minMs` and up to `maxMs`. It pages by score, since removals shift the ranks. */
async function* readDeadlines(
  { client }: RedisLink,
  key: string,
  minMs: number,
  maxMs: number,
): AsyncGenerator<Deadline[], void> {
  const readRange = async (...args: (string | number)[]) => {
    const reply = (await client.callBuffer('zrangebyscore', key, ...args)) as Buffer[];
    return Array.from(
      { length: reply.length / 2 },
      (_, index): Deadline => [reply[2 * index] as Buffer, Number(reply[2 * index + 1])],
    );
  };
  for (let afterMs = minMs; ;) {
    const page = await readRange(`(${afterMs}`, maxMs, 'WITHSCORES', 'LIMIT', 0, PAGE_SIZE);
    if (page.length < PAGE_SIZE) {
      yield page;
      return;
    }
    const [, lastMs] = page.at(-1) as Deadline;
    yield page.filter(([, epochMs]) => epochMs < lastMs);
    yield await readRange(lastMs, lastMs, 'WITHSCORES');
    afterMs = lastMs;
  }
}

/** Reports the entries of one expiry set as their deadlines pass, for which Redis sends no event. */
export class ExpiryPoller {
  /** Deadlines up to this time are not read again. Those before the first poll are left to the feed's reconcile. */
  private settledMs: number | undefined;
  /** The reported deadlines after `settledMs`, by the field's name in Latin-1. */
  private recentDeadlines = new Map<string, number>();
  private readonly key: string;
  private readonly onChange: (name: Buffer, op: Op) => void;

  constructor(key: string, onChange: (name: Buffer, op: Op) => void) {
    this.key = key;
    this.onChange = onChange;
  }

  /** Resolves once every entry that expired before the call has been reported. Calls must not overlap. */
  async poll(link: RedisLink): Promise<void> {
    const [nowMs, hasSet] = await Promise.all([readServerTime(link, this.key), this.hasSet(link)]);
    const lookbackStartMs = nowMs - LOOKBACK_MS;
    const minMs = this.settledMs ?? lookbackStartMs;
    const unconfirmed = new Map(this.recentDeadlines);
    const recentDeadlines = new Map<string, number>();
    for await (const page of hasSet ? readDeadlines(link, this.key, minMs, nowMs) : []) {
      for (const [name, epochMs] of page) {
        const text = name.toString('latin1');
        if (unconfirmed.get(text) !== epochMs) this.onChange(name, 'delete');
        unconfirmed.delete(text);
        if (epochMs > lookbackStartMs && recentDeadlines.size <= MAX_RECENT_DEADLINES)
          recentDeadlines.set(text, epochMs);
      }
    }
    // These deadlines were extended or removed.
    for (const text of unconfirmed.keys()) this.onChange(Buffer.from(text, 'latin1'), 'add');
    const hasOverflowed = recentDeadlines.size > MAX_RECENT_DEADLINES;
    this.settledMs = hasOverflowed ? nowMs : Math.max(minMs, lookbackStartMs);
    this.recentDeadlines = hasOverflowed ? new Map() : recentDeadlines;
  }

  /** The user of a plain RMap needs no access to the set. Without it, no entry of an RMapCache can be read. */
  private hasSet({ client }: RedisLink): Promise<boolean> {
    return client
      .exists(this.key)
      .then(Boolean, (error) => (isKeyDenial(error) ? false : Promise.reject(error)));
  }
}
