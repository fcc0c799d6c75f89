import { type Redis, ReplyError } from 'ioredis';
import { isDenial } from '../../redis/dial.ts';
import { isStateKey } from '../../redis/state-keys.ts';
import { isKeyDenial } from './measure.ts';
import { unlessDenied } from './replies.ts';

const RANDOM_KEY_COUNT = 8;
/** Only a user without key restrictions may access this key. Testing it keeps the application's keys out of `ACL LOG`. */
const ACCESS_TEST_KEY = '_grid-river-access-test';

/**
 * Ends the connection's `WATCH` with an empty transaction. Returns true if no watched key was modified, flushed or
 * swapped.
 */
export async function endWatch(node: Redis): Promise<boolean> {
  const [, result] = await Promise.all([node.call('MULTI'), node.call('EXEC')]);
  return result !== null;
}

/**
 * A `WATCH` of one existing key, which need not belong to a river. Redis invalidates it when the key's database is
 * flushed or swapped, and not when another database is. A write to the key invalidates it too, so only a valid watch
 * is evidence.
 */
export class DatabaseWatch {
  /** Whether the last renewal found no key in the database. */
  isEmpty = false;
  private watched: { node: Redis; key: Buffer } | undefined;
  private isDenied = false;
  private mayAccessAllKeys: boolean | undefined;
  private readonly isSubscribed: (key: Buffer) => boolean;

  constructor(isSubscribed: (key: Buffer) => boolean) {
    this.isSubscribed = isSubscribed;
  }

  /**
   * Starts a new watch. If the previous one was still valid, it returns the results of `readCounters` from just before
   * and after the interval in which no key was watched. All those commands are sent in one write, so that Redis
   * seldom runs another client's command between them.
   */
  async renew<T>(node: Redis, readCounters: () => Promise<T>): Promise<[before: T, after: T] | undefined> {
    const previous = this.watched;
    this.watched = undefined;
    this.isEmpty = false;
    if (this.isDenied) return undefined;
    try {
      if (previous?.node === node) {
        node.stream.cork();
        const replies = Promise.all([
          readCounters(),
          endWatch(node),
          this.watchKey(node, previous.key),
          readCounters(),
        ]);
        node.stream.uncork();
        const [before, wasValid, isWatching, after] = await replies;
        if (wasValid && isWatching) return [before, after];
        this.watched = undefined;
        await endWatch(node);
      }
      const key = await this.selectKey(node);
      if (key) await this.watchKey(node, key);
    } catch (error) {
      if (!(error instanceof ReplyError)) throw error;
      this.isDenied = isDenial(error) && !isKeyDenial(error);
    }
    return undefined;
  }

  private async watchKey(node: Redis, key: Buffer): Promise<boolean> {
    const [, keyCount] = await Promise.all([node.watch(key), node.exists(key)]);
    // A flush does not invalidate the watch of a missing key.
    if (keyCount === 1) this.watched = { node, key };
    else await endWatch(node);
    return keyCount === 1;
  }

  /** Prefers the application's keys, since the state store rewrites its own every second. */
  private async selectKey(node: Redis): Promise<Buffer | undefined> {
    const firstKey = await node.randomkeyBuffer();
    this.isEmpty = firstKey === null;
    if (this.isEmpty) return undefined;
    const otherKeys = await Promise.all(
      Array.from({ length: RANDOM_KEY_COUNT - 1 }, () => node.randomkeyBuffer()),
    );
    let keys = [firstKey, ...otherKeys].filter((key) => key !== null);
    if (!keys.every(this.isSubscribed)) {
      this.mayAccessAllKeys ??= (await unlessDenied(node.exists(ACCESS_TEST_KEY))) !== undefined;
      if (!this.mayAccessAllKeys) keys = keys.filter(this.isSubscribed);
    }
    return keys.find((key) => !isStateKey(key.toString())) ?? keys[0];
  }
}
