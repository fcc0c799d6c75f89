import type { Generation } from '../sync/generation.ts';

const SHORTEST_WAIT_MS = 10_000;

export const shareSource = (rebuild: Generation, live: Generation) =>
  rebuild.source.fingerprint(rebuild.id) === live.source.fingerprint(live.id);

/**
 * Whether the live generation reads a rebuild's source, and has caught up with it without holding a delete.
 * Then the grid was not emptied, and whatever the rebuild lacks is rightly missing.
 */
export async function liveConfirmsGrid(rebuild: Generation, live: Generation): Promise<boolean> {
  if (!shareSource(rebuild, live)) return false;
  // Catching up may take a whole reconcile, and the rebuild's age is a measure of that.
  const waitMs = Math.max(SHORTEST_WAIT_MS, 3 * (performance.now() - rebuild.startedAt));
  return live.flusher.flushWithin(waitMs, rebuild.signal).then(
    () => true,
    () => false,
  );
}
