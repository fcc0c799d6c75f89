import type { RedisConnector } from '../../redis/connector.ts';
import { hello } from '../../redis/dial.ts';
import type { RedisLink } from '../../redis/link.ts';
import type { Feed } from '../grid.ts';
import { type FeedListener, removeBarrier } from './feed.ts';
import { isKeyDenial } from './measure.ts';
import { openPollingFeed } from './polling-feed.ts';
import { isRedisAtLeast } from './server-version.ts';

/** Follows a prefix in a key that only an ACL pattern for the whole prefix matches. */
const TEST_KEY_SUFFIX = '_grid-river-access-test';

async function findDeniedPrefixes(link: RedisLink, prefixes: string[]): Promise<string[]> {
  const results = await link.together(() =>
    prefixes.map((prefix) =>
      link.client.type(prefix + TEST_KEY_SUFFIX).then(
        () => [],
        (error) => (isKeyDenial(error) ? [prefix] : Promise.reject(error)),
      ),
    ),
  );
  return results.flat();
}

/**
 * From Redis 8.10, tracking omits the keys that the user may not read. On such a server the returned feed has a barrier
 * only if the user may read all keys with the listener's prefixes, and is lost when that permission changes.
 */
export async function openAccessCheckedTracking(
  connector: RedisConnector,
  listener: FeedListener,
  open: (listener: FeedListener) => Promise<Feed>,
): Promise<Feed> {
  const { client } = await connector.link();
  if (!isRedisAtLeast(await hello(client), 8, 10)) return open(listener);
  let initiallyDenied: string[] | undefined;
  const checkAccess = async () => {
    const denied = await findDeniedPrefixes(await connector.link(), listener.prefixes);
    initiallyDenied ??= denied;
    if (JSON.stringify(denied) !== JSON.stringify(initiallyDenied))
      throw new Error(
        `the user's access to the key prefixes ${JSON.stringify(listener.prefixes)} has changed`,
      );
  };
  const feed = await openPollingFeed((lost) => open({ ...listener, lost }), checkAccess, listener.lost);
  if (initiallyDenied?.length === 0) return feed;
  return removeBarrier(feed, {
    cause: `The Redis user may not read every key with the prefixes ${JSON.stringify(initiallyDenied)}, so tracking may omit changes, and each _flush without ids waits for a reconcile`,
    fix: 'Add "%R~PREFIX*" to the ACL of the user for each of these prefixes.',
  });
}
