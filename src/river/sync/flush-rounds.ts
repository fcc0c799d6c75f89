import type { MapState } from '../../change-map/map-state.ts';
import type { Partitions } from '../../change-map/partitions.ts';
import { Refusal } from '../../support/refusal.ts';
import { pollUntil } from '../../support/waiting.ts';
import { unrepairedProblem } from './target-problems.ts';

export const notFlushed = (reason: string) => new Refusal(408, 'flush_incomplete', reason);

export function refuseIfUnrepaired(river: string, states: MapState[]): void {
  const problem = unrepairedProblem(river, states);
  if (problem) throw notFlushed(`${problem.cause}. ${problem.fix}`);
}

/**
 * Waits until a reconcile has counted the deletes that were deferred before `barriers`, which `Partitions.settle` or
 * `settleEntries` returned. Returns the states of the maps then, or as soon as they show a hold.
 */
export async function waitForDeferredDeletes(
  partitions: Partitions,
  barriers: number[],
  signal: AbortSignal,
): Promise<MapState[]> {
  let states: MapState[] = [];
  await pollUntil(async () => {
    states = await partitions.inspect();
    const isCounted = barriers.every(
      (barrier, index) => (states[index] as MapState).oldestWithheld > barrier,
    );
    return isCounted || states.some(({ heldDeletes }) => heldDeletes > 0);
  }, signal);
  return states;
}

/** If one of these changes in a map, what a `_flush` has waited for no longer counts. */
export const DISTURBANCES = ['epoch', 'indexUuid', 'disruptiveGap'] as const;

/** Repeats a round that gives undefined, since something happened meanwhile. */
export async function untilUndisturbed<T>(
  round: () => Promise<T | undefined>,
  signal: AbortSignal,
): Promise<T> {
  for (;;) {
    const result = await round();
    if (result !== undefined) return result;
    signal.throwIfAborted();
  }
}
