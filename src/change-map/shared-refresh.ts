import { pause, shareRuns } from '../support/waiting.ts';
import type { ChangeMap } from './change-map.ts';

/** Between the starts of two refreshes that callers cause, across all sidecars. */
const REFRESH_INTERVAL_MS = 100;
const POLL_MS = 10;

/**
 * Gives a function that resolves once a refresh that began after its call has ended, on whichever sidecar.
 * `map` is the target's first.
 */
export function sharedRefresh(map: ChangeMap, refresh: () => Promise<void>): () => Promise<void> {
  const takeTurn = async () => {
    const args = [await map.drawTime(), REFRESH_INTERVAL_MS];
    for (;;) {
      const { done, seq } = await map.scripts.run<{ done?: true; seq?: string }>('refreshTurn', args);
      if (done) return;
      if (seq) {
        await refresh();
        return void (await map.scripts.run('refreshed', [seq]));
      }
      await pause(POLL_MS);
    }
  };
  return shareRuns(takeTurn, REFRESH_INTERVAL_MS);
}
