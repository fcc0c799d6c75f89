import { pause } from '../support/waiting.ts';

/** How long an API request waits for a map that admits nothing. A writer that works frees memory sooner. */
export const ADMISSION_TIMEOUT_MS = 2000;
const MIN_DELAY_MS = 5;
const MAX_DELAY_MS = 250;

/** Returns the delay before the next attempt, for a map that has admitted nothing in the last `stalledMs`. */
export const getAdmissionDelayMs = (stalledMs: number) =>
  Math.min(MAX_DELAY_MS, Math.max(MIN_DELAY_MS, stalledMs / 4));

/**
 * Calls `offer`, which returns the items that the map refused, until none remains. Returns false if the map admits
 * no item for `timeoutMs`. Rejects if `signal` aborts.
 */
export async function offerUntilAdmitted<T>(
  items: T[],
  offer: (remaining: T[]) => Promise<T[]>,
  { signal, timeoutMs = Infinity }: { signal?: AbortSignal | undefined; timeoutMs?: number },
): Promise<boolean> {
  for (let remaining = items, admittedAt = performance.now(); ;) {
    const refused = await offer(remaining);
    if (refused.length === 0) return true;
    if (refused.length < remaining.length) admittedAt = performance.now();
    remaining = refused;
    const stalledMs = performance.now() - admittedAt;
    if (stalledMs >= timeoutMs) return false;
    await pause(getAdmissionDelayMs(stalledMs), signal);
    signal?.throwIfAborted();
  }
}
