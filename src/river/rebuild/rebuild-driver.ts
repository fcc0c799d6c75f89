import { SearchError } from '../../search-index/search-error.ts';
import { swapIn } from '../../search-index/swap.ts';
import { problemOf } from '../../support/problem.ts';
import type { ProblemTracker } from '../../support/problem-tracker.ts';
import { backoffMs, pause } from '../../support/waiting.ts';
import type { Term } from '../../writer-election/term.ts';
import { extractGeneration, type RebuildRecord, type RiverRecord } from '../registry/record.ts';
import type { Registry } from '../registry/registry.ts';
import type { River } from '../registry/river.ts';
import type { Generation } from '../sync/generation.ts';
import type { RebuildDuties } from '../sync/leader-duties.ts';
import { liveConfirmsGrid } from './live-generation.ts';
import { SwapGuard, SwapRefused } from './swap-guard.ts';

const RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;
/** While `swapping` is set the rebuild cannot be cancelled and every `_flush` waits for it too, so it has a limit. */
const SHORTEST_SWAP_TIMEOUT_MS = 30_000;

/** Run by a rebuild's listener: waits until it has caught up, then makes it the generation that users search. */
export class RebuildDriver implements RebuildDuties {
  private readonly registry: Pick<Registry, 'update' | 'removeLeftovers'>;
  private readonly river: Pick<River, 'name' | 'record' | 'current' | 'history'>;
  private readonly generation: Generation;

  constructor(
    registry: Pick<Registry, 'update' | 'removeLeftovers'>,
    river: Pick<River, 'name' | 'record' | 'current' | 'history'>,
    generation: Generation,
  ) {
    this.registry = registry;
    this.river = river;
    this.generation = generation;
  }

  async drive(problems: ProblemTracker, term: Term): Promise<void> {
    const { signal } = term;
    const { river, generation } = this;
    const began = performance.now();
    let timeoutMs: number | undefined;
    for (let failures = 0, refused = false; !signal.aborted && !generation.isServing;) {
      try {
        if (timeoutMs === undefined) {
          await generation.flusher.flush(signal);
          problems.clear();
          // Where the feed has no barrier, the swap's own flush is a whole reconcile.
          timeoutMs = Math.max(SHORTEST_SWAP_TIMEOUT_MS, 3 * (performance.now() - began));
        }
        // No token fences an alias, so a leader whose lease was taken early must be past moving it.
        await term.outwaitOverlap();
        if (!river.record.rebuild?.swapping) await this.checkNothingIsLost();
        if (refused) problems.clear();
        await this.swap(timeoutMs, term);
      } catch (error) {
        if (signal.aborted || generation.isServing) break;
        refused = error instanceof SwapRefused;
        problems.set(
          problemOf(error, 'The rebuild cannot finish', 'It is tried again; look at the search server.'),
        );
        await pause(RETRY_MS + (refused ? 0 : backoffMs(failures++, LONGEST_RETRY_MS)), signal);
      }
    }
    problems.clear();
  }

  async mayPassBrake(): Promise<boolean> {
    const { river, generation } = this;
    if (generation.isServing) return false;
    return river.record.rebuild?.force || liveConfirmsGrid(generation, river.current);
  }

  private async checkNothingIsLost(): Promise<void> {
    const { river, generation } = this;
    if (!river.record.rebuild?.force) await new SwapGuard(river.name, generation, river.current).check();
  }

  private async swap(timeoutMs: number, term: Term): Promise<void> {
    const { signal } = term;
    const { generation } = this;
    const indices = generation.targets.map(({ index }) => index);
    await this.setSwapping(true);
    try {
      // A `_flush` that began before the flag was set covered the old index only; this one covers its changes.
      await generation.flusher.flushWithin(timeoutMs, signal);
      await this.checkNothingIsLost();
      await term.confirm();
      signal.throwIfAborted();
      await swapIn(indices);
    } catch (error) {
      if (signal.aborted || (error instanceof SearchError && error.mayStillLand)) throw error;
      const moved = await Promise.all(
        indices.map(async (index) => (await index.publicIndex())?.aliases[index.writeAlias] !== undefined),
      );
      // If an earlier leader moved the aliases before it died, there is no way but forward.
      if (!moved.every(Boolean)) {
        await this.setSwapping(false);
        throw error;
      }
    }
    await this.changeRebuild(({ rebuild: _done, ...record }, rebuild) => ({
      ...record,
      current: extractGeneration(rebuild),
      previous: [...record.previous, record.current],
      lastRebuild: { kind: rebuild.kind, outcome: 'swapped', endedAt: Date.now() },
    }));
    generation.log.info('swapped in the rebuilt index');
    this.river.history.record({ kind: 'rebuild', message: 'The rebuilt index was swapped in' });
    await this.registry.removeLeftovers(this.river.name);
  }

  private setSwapping(swapping: boolean): Promise<void> {
    return this.changeRebuild((record, rebuild) =>
      rebuild.swapping === swapping ? record : { ...record, rebuild: { ...rebuild, swapping } },
    );
  }

  private changeRebuild(change: (record: RiverRecord, rebuild: RebuildRecord) => RiverRecord): Promise<void> {
    const { id, revision } = this.generation;
    return this.registry.update(this.river.name, (record) => {
      if (record?.rebuild?.id !== id || record.rebuild.revision !== revision)
        throw new Error('the rebuild has ended');
      return change(record, record.rebuild);
    });
  }
}
