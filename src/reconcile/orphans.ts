import { isSameIn, type MapState } from '../change-map/map-state.ts';
import type { Partitions } from '../change-map/partitions.ts';
import type { Repairs } from '../change-map/repairs.ts';
import { selectOrphans } from '../delete-guard/delete-guard.ts';
import { type HoldRule, shouldHold } from '../delete-guard/hold-rule.ts';
import { isPlannedDelete, type PlannedDelete } from '../delete-guard/planned-delete.ts';
import { currentOutcomes } from '../grid-listener/current-outcomes.ts';
import type { Listener } from '../grid-listener/listener.ts';
import { ownOf } from '../search-index/stored-documents.ts';
import type { Checkpoint } from './checkpoint.ts';
import type { Sides } from './compare.ts';
import { beginWalk, ownDocuments, rangesOf, type WalkState } from './index-walk.ts';
import { addOrphans, noOrphans, type OrphanCount } from './orphan-count.ts';

/** The pass cannot finish, through nobody's fault; the next one starts at once. */
export class Interrupted extends Error {}

export interface OrphanParts extends Sides {
  partitions: Partitions;
  repairs: Repairs;
  listener: Listener;
  /** Within the cap on refreshes, since calls of `_flush` can start one pass after another. */
  refresh(): Promise<void>;
  /** Asked when the deletes would be held. */
  mayPassBrake(): Promise<boolean>;
}

export interface Findings {
  orphans: OrphanCount;
  documents: number;
  keys: number;
  /** The ids whose deletes the writers have withheld. */
  withheld: string[];
}

export interface RemovalOptions {
  hold: HoldRule;
  /** The maps as they were when this term took the pass up. */
  states: MapState[];
  checkpoint: Checkpoint;
  signal: AbortSignal;
}

/** The last step of a reconcile: it counts the orphans, and then holds their deletes or allows them. */
export class OrphanRemoval {
  private readonly parts: OrphanParts;
  private readonly options: RemovalOptions;
  /** Receives the ids that are no orphans, from each page of each further walk. */
  private readonly foundEntries: (ids: string[]) => Promise<void>;

  constructor(parts: OrphanParts, options: RemovalOptions, foundEntries: (ids: string[]) => Promise<void>) {
    this.parts = parts;
    this.options = options;
    this.foundEntries = foundEntries;
  }

  /** Gives how many deletes are held. */
  async run({ orphans, documents, keys, withheld }: Findings): Promise<number> {
    const { hold, checkpoint, signal } = this.options;
    const { state } = checkpoint;
    const trips = (count: number) => shouldHold({ orphans: count, documents, keys }, hold);
    // The count is too high if deletes were announced during the walk, and too low if the grid shrank unannounced.
    // A withheld delete may be the only sign of that.
    const isDoubtful = withheld.length > 0 || trips(Math.max(orphans.count, documents - keys));
    if (state.recount || isDoubtful || (state.orphansAreOutdated && orphans.count > 0)) {
      const now = await this.recount();
      orphans = now.orphans;
      // Neither the documents that came during the pass nor those that went may make the orphans look fewer.
      documents = Math.min(documents, now.documents);
    }
    for (;;) {
      if (orphans.count > 0) await this.stopIfEmptied();
      if (trips(orphans.count) && !(await this.parts.mayPassBrake())) return orphans.count;
      if (await this.allowCounted(orphans)) break;
      Object.assign(state, { recount: undefined, removal: undefined });
      ({ orphans, documents } = await this.recount());
    }
    await this.allow(withheld);
    await this.parts.partitions.settle(signal);
    return 0;
  }

  private ranges(walk: WalkState) {
    return rangesOf(this.parts.documents, walk, this.options.checkpoint.save);
  }

  /** Yields the orphans of a range, a page at a time: the documents that should be deleted, for whatever reason. */
  private async *walk(range: object | undefined): AsyncGenerator<{ orphans: string[]; foreign: number }> {
    const { grid, render, documents, listener } = this.parts;
    for await (const page of documents.walk(false, range)) {
      this.options.signal.throwIfAborted();
      const ids = ownOf(page, grid).map(({ id }) => id);
      const [deletes, retained]: [PlannedDelete[], string[]] = [[], []];
      for await (const outcomes of currentOutcomes(grid, render, [...new Set(ids)])) {
        for (const outcome of outcomes) {
          if (isPlannedDelete(outcome)) deletes.push(outcome);
          else retained.push(outcome.id);
        }
      }
      await this.foundEntries(retained);
      if (deletes.length > 0) await listener.barrier();
      yield {
        orphans: await selectOrphans(this.parts, deletes),
        foreign: page.length - ids.length,
      };
    }
  }

  private async recount() {
    const { listener, partitions, documents } = this.parts;
    const { checkpoint, signal } = this.options;
    const { state } = checkpoint;
    await listener.catchUp();
    await partitions.settle(signal);
    await this.parts.refresh();
    // What was allowed by an earlier count has been deleted by now, and is not in this one.
    if (!state.recount) state.removal = undefined;
    state.recount ??= { walk: await beginWalk(documents), orphans: noOrphans() };
    const { walk, orphans } = state.recount;
    for await (const range of this.ranges(walk)) {
      for await (const page of this.walk(range)) {
        addOrphans(orphans, page.orphans);
        walk.foreign += page.foreign;
      }
    }
    return { orphans, documents: ownDocuments(walk) };
  }

  /** An emptying is a gap, and its reconcile counts anew. */
  private async stopIfEmptied(): Promise<void> {
    await this.parts.listener.barrier();
    const states = await this.parts.partitions.inspect();
    if (!isSameIn(['epoch', 'emptiedAt'], this.options.states, states))
      throw new Interrupted('the grid was emptied');
  }

  /** No more than were counted. False if that left some out. */
  private async allowCounted({ count, ids }: OrphanCount): Promise<boolean> {
    if (ids) return this.allow(ids).then(() => true);
    const { state, save } = this.options.checkpoint;
    state.removal ??= { walk: await beginWalk(this.parts.documents), left: count };
    const { removal } = state;
    for await (const range of this.ranges(removal.walk)) {
      for await (const { orphans } of this.walk(range)) {
        const allowed = orphans.slice(0, Math.max(0, removal.left));
        removal.left -= orphans.length;
        // Before the marks, so that the next holder cannot spend the same allowance again.
        if (orphans.length > 0) await save();
        await this.allow(allowed);
        if (removal.left < 0) return false;
      }
    }
    return true;
  }

  private async allow(ids: string[]): Promise<void> {
    const { states, signal } = this.options;
    if (!(await this.parts.repairs.allowDeletes(ids, states, signal)))
      throw new Interrupted('the grid was emptied');
  }
}
