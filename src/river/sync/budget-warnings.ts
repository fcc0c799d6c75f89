import type { MapState } from '../../change-map/map-state.ts';
import { plural } from '../../support/plural.ts';

/** How long after the last refusal the warning is shown, in microseconds. */
const WARNING_DURATION_US = 10_000_000;

/** Returns one warning if the memory budget of any of the maps of `indexName` is exhausted. */
export function getBudgetWarnings(indexName: string, states: MapState[]): string[] {
  const exhausted = states.find(
    ({ now, budgetExhaustedAt, queuedCount }) =>
      queuedCount > 0 || now - budgetExhaustedAt < WARNING_DURATION_US,
  );
  if (!exhausted) return [];
  const queuedCount = states.reduce((sum, state) => sum + state.queuedCount, 0);
  const detail = queuedCount > 0 ? `, with ${plural(queuedCount, 'id')} in the listener's memory` : '';
  return [
    `The change map of "${indexName}" is at its memory budget of ${Math.round(exhausted.budgetBytes / 1024)} KiB${detail}. The budget is a share of the state store's free memory: raise maxmemory, or give --redis another server`,
  ];
}
