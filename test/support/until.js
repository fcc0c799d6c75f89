import { setTimeout as sleep } from 'node:timers/promises';

const MIN_INTERVAL_MS = 25;
const MAX_INTERVAL_MS = 400;

/**
 * Polls until `condition` gives something truthy, and returns that. A condition that throws is not met yet;
 * its last error becomes the cause of the timeout. Without an `interval` in milliseconds, the polls slow down as the
 * wait goes on, since most of them cost a sidecar and its servers CPU time.
 */
export async function until(condition, { timeout = 30_000, interval } = {}) {
  const startedAt = performance.now();
  const deadline = startedAt + timeout;
  for (;;) {
    let cause;
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) {
      throw new Error(`Not met within ${timeout} ms: ${condition}${cause ? `\n${cause}` : ''}`, { cause });
    }
    await sleep(interval ?? Math.min(MAX_INTERVAL_MS, MIN_INTERVAL_MS + (performance.now() - startedAt) / 4));
  }
}
