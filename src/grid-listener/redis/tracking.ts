import { hello, isDenial } from '../../redis/dial.ts';
import { messageOf } from '../../support/problem.ts';
import { FeedRefused, type Subscribe } from './subscription.ts';

/** Client-side-caching invalidations: they need no server setting, and they report FLUSHDB and FLUSHALL. */
export const subscribeToTracking: Subscribe = async ({
  link,
  subscriber,
  prefixes,
  probe,
  heard,
  onFlushReport,
}) => {
  subscriber.on('messageBuffer', (_channel, keys: unknown) => {
    if (keys === null) onFlushReport();
    else if (Array.isArray(keys)) for (const key of keys) heard(key, 'unknown');
  });
  try {
    const id = (await hello(subscriber)).get('id') as number;
    const options = prefixes.flatMap((prefix) => (prefix ? ['PREFIX', prefix] : []));
    await subscriber.call('CLIENT', 'TRACKING', 'ON', 'REDIRECT', id, 'BCAST', ...options);
    await subscriber.subscribe('__redis__:invalidate');
  } catch (error) {
    throw isDenial(error) ? new FeedRefused(messageOf(error)) : error;
  }
  // Where no probe can be written, the server's OK to CLIENT TRACKING is the proof.
  const events = await probe.eventsOf(() => link.client.set(probe.key, '', 'PX', 1));
  if (events === 0)
    throw new FeedRefused('the server accepted CLIENT TRACKING but did not report a test write');
  return undefined;
};
