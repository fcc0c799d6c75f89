import { isOutOfMemory } from '../../redis/dial.ts';
import { pause } from '../../support/waiting.ts';
import type { Feed } from '../grid.ts';
import type { FeedListener } from './feed.ts';

const SUBSCRIBE_RETRY_MS = 1000;

/**
 * Returns the feed that `open` returns. If Redis refuses to subscribe because it is out of memory, it returns a feed
 * without events, so that writers, reconciles and `_flush` work. Such a Redis accepts no write but a removal. That
 * feed is lost as soon as Redis stops refusing, and the gap of the reconnect covers the changes until then.
 */
export async function openFeedOrScan(
  listener: FeedListener,
  open: (listener: FeedListener) => Promise<Feed>,
): Promise<Feed> {
  try {
    return await open(listener);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
  }
  const closing = new AbortController();
  const probeListener: FeedListener = {
    ...listener,
    fields: listener.fields && { ...listener.fields, heard() {} },
    heard() {},
    gap() {},
    lost() {},
  };
  void waitForMemory(() => open(probeListener), closing.signal).then(() => {
    if (!closing.signal.aborted) listener.lost(new Error('Redis no longer answers SUBSCRIBE with OOM'));
  });
  return { name: 'scan', missesEmptyings: true, close: () => closing.abort() };
}

/** Resolves when `openProbe` has any other outcome than an OOM error, or `signal` aborts. */
async function waitForMemory(openProbe: () => Promise<Feed>, signal: AbortSignal): Promise<void> {
  for (;;) {
    await pause(SUBSCRIBE_RETRY_MS, signal, { ref: false });
    if (signal.aborted) return;
    try {
      return (await openProbe()).close();
    } catch (error) {
      if (!isOutOfMemory(error)) return;
    }
  }
}
