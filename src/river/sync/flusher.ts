import { setMaxListeners } from 'node:events';
import type { GenerationMaps } from '../../change-map/generation-maps.ts';
import { hasOpenGap, isSameIn, type MapState } from '../../change-map/map-state.ts';
import type { BarrierKind, Barriers } from '../../grid-listener/barriers.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { pollUntil, shareRuns, unlessAborted } from '../../support/waiting.ts';
import { countFailures } from './failure-count.ts';
import {
  DISTURBANCES,
  refuseIfUnrepaired,
  untilUndisturbed,
  waitForDeferredDeletes,
} from './flush-rounds.ts';
import type { Target } from './target.ts';
import { unrepairedProblem } from './target-problems.ts';

const SILENCE_MS = 15_000;
/** Node runs a timer with a longer delay after 1 ms. */
const MAX_TIMER_MS = 2 ** 31 - 1;

interface FlusherParts {
  river: string;
  store: StateStore;
  barriers: Barriers;
  maps: GenerationMaps;
  targets: Target[];
}

/** Waits for one generation's indices to show all that changed before the call. */
export class Flusher {
  private readonly sharedBarriers = {
    flush: shareRuns(() => this.askListener('flush')),
    changes: shareRuns(() => this.askListener('changes')),
  };
  private readonly parts: FlusherParts;

  constructor(parts: FlusherParts) {
    this.parts = parts;
  }

  /** Gives the number of failures, whose changes the indices do not show. */
  flush(signal: AbortSignal): Promise<number> {
    return untilUndisturbed(() => this.flushOnce(signal), signal);
  }

  async flushWithin(ms: number, signal: AbortSignal): Promise<void> {
    const late = new AbortController();
    using _timer = setTimeout(
      () => late.abort(new Error(`it did not catch up within ${Math.round(ms / 1000)} s`)),
      Math.min(ms, MAX_TIMER_MS),
    );
    const either = AbortSignal.any([signal, late.signal]);
    setMaxListeners(0, either);
    await this.flush(either);
  }

  /** Calls that overlap share one barrier request. */
  private async passBarrier(kind: 'flush' | 'changes', signal: AbortSignal): Promise<void> {
    await untilUndisturbed(() => unlessAborted(this.sharedBarriers[kind](), signal), signal);
  }

  /** Undefined after a while without an answer, so that a question ends when nobody waits for it any more. */
  private askListener(kind: BarrierKind): Promise<true | undefined> {
    const silence = AbortSignal.timeout(SILENCE_MS);
    return this.parts.barriers.pass(kind, silence).then(
      () => true,
      (error) => (silence.aborted ? undefined : Promise.reject(error)),
    );
  }

  /** Undefined if something happened meanwhile that calls for another round. */
  private async flushOnce(signal: AbortSignal): Promise<number | undefined> {
    const { river, store, maps, targets } = this.parts;
    const { session } = store;
    await this.passBarrier('flush', signal);
    // What the last reconcile had to leave wrong may have been fixed by now.
    if (unrepairedProblem(river, await maps.inspect())) await maps.raiseGap('flush');
    const owed = await maps.inspect();
    const at = (index: number) => owed[index] as MapState;
    if (owed.some(hasOpenGap)) {
      await pollUntil(
        async () => (await maps.inspect()).every(({ repaired }, index) => repaired >= at(index).gap),
        signal,
      );
      // An entry that changed as the scan passed it is covered by its event, not by the scan.
      await this.passBarrier('changes', signal);
    }
    const results = await Promise.all(
      targets.map(async ({ partitions, definition, refresh }) => {
        const states = await waitForDeferredDeletes(partitions, await partitions.settle(signal), signal);
        // The count precedes the refresh, since a failure that a retry fixes after it is not searchable yet.
        const failureCount = await countFailures({ partitions, definition }, states, signal);
        await refresh();
        return { failureCount, wasHolding: states.some(({ heldDeletes }) => heldDeletes > 0) };
      }),
    );
    // A refresh succeeds even if a shard is missing, or has lost its history since the barrier.
    await Promise.all([store.confirm(), ...targets.map((target) => target.ensureIndex())]);
    const states = await maps.inspect();
    if (!isSameIn(DISTURBANCES, owed, states) || store.session !== session) return undefined;
    refuseIfUnrepaired(river, states);
    // A hold that has ended since cut the wait for deferred deletes short.
    if (results.some(({ wasHolding }) => wasHolding)) return undefined;
    return results.reduce((sum, { failureCount }) => sum + failureCount, 0);
  }
}
