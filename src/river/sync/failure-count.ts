import { failuresIn, type MapState } from '../../change-map/map-state.ts';
import { pollUntil } from '../../support/waiting.ts';
import type { Target } from './target.ts';

/**
 * Returns the number of failing entries of a target whose changes are settled in `states`. The ids of unlisted failures are not
 * stored, so their count does not fall when an entry is fixed, and rises each time one fails again. So a reconcile
 * counts them first, unless the river is a push river, which has no grid to count them in.
 */
export async function countFailures(
  { partitions, definition }: Pick<Target, 'partitions' | 'definition'>,
  states: MapState[],
  signal: AbortSignal,
): Promise<number> {
  const hasUnlisted = states.some(({ unlistedFailures }) => unlistedFailures > 0);
  if (!hasUnlisted || definition.index.isNeverCompared) return failuresIn(states);
  await partitions.raiseGap('flush');
  const { gap } = await partitions.inspectFirst();
  // A reconcile ends in one map at a time, and each map's count is replaced only then.
  await pollUntil(async () => {
    const [first, ...others] = (await partitions.inspect()) as [MapState, ...MapState[]];
    return first.repaired >= gap && others.every(({ reconciledAt }) => reconciledAt >= first.reconciledAt);
  }, signal);
  return failuresIn(await partitions.inspect());
}
