import { pause } from '../support/waiting.ts';
import { EVENTS_UNDER_WAY_MS, type Feed, type FeedHandler } from './grid.ts';

/** Fewer removals than this are never taken for a clear. The brake would not hold them anyway. */
const FEWEST_CLEARED = 100;
const MOST_HELD = 100_000;
const STEP_MS = 50;
/** In an empty cache, more removals are likely to be on their way. */
const EMPTY_STEP_MS = 500;
/** Removals are held while they come at least this fast, and would empty the cache within that many steps. */
const SHRINKING = { perStep: 10, steps: 600 };
const SLOW_COUNT_MS = 1000;

/** The events since a removal that has not been passed on. */
interface Burst {
  removed: Set<string>;
  /** Some removals found no room, so a reconcile must find them. */
  overflowed?: true;
  additions: number;
  /** Removals less additions, now and at its highest. */
  shrinkage: number;
  greatestShrinkage: number;
}

/**
 * For grids that report a clear as one removal for each key. It holds removals back until it has counted the cache,
 * and reports an emptying in their place if all that is left could have been added since they began.
 */
class ClearDetector {
  private burst: Burst | undefined;
  private judging: Promise<void> | undefined;
  private countIsSlow = false;
  /** Nothing was added since the last clear, so any removal is a late event of that clear. */
  private isCleared = false;
  closed = false;
  private readonly handler: FeedHandler;
  private readonly count: () => Promise<number>;

  constructor(handler: FeedHandler, count: () => Promise<number>) {
    this.handler = handler;
    this.count = count;
  }

  readonly changed: FeedHandler['changed'] = (id, op) => {
    if (op === 'delete') return this.hold(id);
    this.isCleared = false;
    if (this.burst) {
      this.burst.removed.delete(id);
      this.burst.additions++;
      this.burst.shrinkage--;
    }
    this.handler.changed(id, op);
  };

  /** Resolves when the removals that are held now have been passed on, or found to be a clear. */
  async judged(): Promise<void> {
    await this.judging;
  }

  private hold(id: string): void {
    const isFirst = !this.burst;
    this.burst ??= { removed: new Set(), additions: 0, shrinkage: 0, greatestShrinkage: 0 };
    const { burst } = this;
    if (burst.removed.size < MOST_HELD) burst.removed.add(id);
    else burst.overflowed = true;
    burst.greatestShrinkage = Math.max(burst.greatestShrinkage, ++burst.shrinkage);
    if (isFirst) this.judging = this.judge(burst);
  }

  private async judge(burst: Burst): Promise<void> {
    const fewestEntries = await this.watchUntilSteady(burst);
    this.burst = undefined;
    if (this.closed) return;
    const isLarge = burst.greatestShrinkage >= FEWEST_CLEARED || this.isCleared;
    const cleared = isLarge && fewestEntries <= burst.additions;
    this.isCleared = cleared && fewestEntries === 0 && burst.additions === 0;
    if (cleared || burst.overflowed) this.handler.gap('emptied');
    else for (const id of burst.removed) this.handler.changed(id, 'delete');
  }

  /** A clear may go partition by partition. Gives the fewest entries that the cache had meanwhile. */
  private async watchUntilSteady(burst: Burst): Promise<number> {
    let fewest = Infinity;
    for (let before = 0; !this.closed; before = burst.shrinkage) {
      const entries = await this.countFor(burst);
      fewest = Math.min(fewest, entries);
      await pause(entries === 0 ? EMPTY_STEP_MS : STEP_MS);
      const pace = burst.shrinkage - before;
      if (entries === Infinity && burst.greatestShrinkage >= FEWEST_CLEARED) continue;
      if (pace < SHRINKING.perStep || entries > pace * SHRINKING.steps) break;
    }
    return fewest;
  }

  /** A count may cost the grid a pass over the cache. One that fails leaves the decision to a reconcile. */
  private async countFor({ greatestShrinkage }: Burst): Promise<number> {
    if (this.countIsSlow && greatestShrinkage < FEWEST_CLEARED) return Infinity;
    const began = performance.now();
    const entries = await this.count().catch(() => 0);
    this.countIsSlow = performance.now() - began > SLOW_COUNT_MS;
    return entries;
  }
}

/** Opens a feed through a ClearDetector. `count` gives the number of entries in the cache. */
export async function detectingClears(
  handler: FeedHandler,
  count: () => Promise<number>,
  open: (handler: FeedHandler) => Promise<Feed>,
): Promise<Feed> {
  const detector = new ClearDetector(handler, count);
  const stop = () => {
    detector.closed = true;
  };
  const feed = await open({
    changed: detector.changed,
    gap: (cause) => handler.gap(cause),
    lost(error) {
      stop();
      handler.lost(error);
    },
  }).catch((error) => {
    stop();
    throw error;
  });
  return {
    name: feed.name,
    catchUp: () => pause(EVENTS_UNDER_WAY_MS).then(() => detector.judged()),
    reportEmptyings: () => detector.judged(),
    close() {
      stop();
      feed.close();
    },
  };
}
