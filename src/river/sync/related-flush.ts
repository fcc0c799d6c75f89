import type { MapState } from '../../change-map/map-state.ts';
import type { Partitions } from '../../change-map/partitions.ts';
import { chunks } from '../../support/batches.ts';
import { pollUntil } from '../../support/waiting.ts';
import type { Target } from './target.ts';

const IDS_PER_READ = 1000;

/** After a new index, revision or map, as `states` may show, the lineage is whole only when a reconcile has ended. */
export async function awaitLineage(
  partitions: Partitions,
  states: MapState[],
  signal: AbortSignal,
): Promise<void> {
  const isRepaired = ({ repaired }: MapState, at: number) => repaired >= (states[at] as MapState).voidingGap;
  await pollUntil(async () => (await partitions.inspect()).every(isRepaired), signal);
}

/** The listed failures that tried any of these related keys. */
export async function failedDependents({ partitions, index }: Target, names: string[]): Promise<string[]> {
  const named = new Set(names);
  const found: string[] = [];
  for (const ids of chunks(await partitions.failedIds(), IDS_PER_READ))
    for (const [id, { related }] of (await index.lineage?.get(ids)) ?? [])
      if (related.some((name) => named.has(name))) found.push(id);
  return found;
}
