import { failuresIn } from '../../change-map/map-state.ts';
import type { Target } from '../sync/target.ts';

export async function listFailures(targets: Target[], { from, size }: { from: number; size: number }) {
  const lists = await Promise.all(
    targets.map(async ({ partitions, name }) => ({
      states: await partitions.inspect(),
      failures: (await partitions.failures(from + size)).map((failure) => ({ ...failure, index: name })),
    })),
  );
  const states = lists.flatMap((list) => list.states);
  const unlisted = states.reduce((sum, state) => sum + state.unlistedFailures, 0);
  const failures = lists.flatMap((list) => list.failures).sort((a, b) => b.timestamp - a.timestamp);
  return {
    total: failuresIn(states),
    unlisted,
    failures: failures.slice(from, from + size),
  };
}
