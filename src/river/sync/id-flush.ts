import { type ChangeMap, FAILURE_CAP, type KnownId } from '../../change-map/change-map.ts';
import { isSameIn, type MapState } from '../../change-map/map-state.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { chunks } from '../../support/batches.ts';
import { pollUntil } from '../../support/waiting.ts';
import {
  DISTURBANCES,
  refuseIfUnrepaired,
  untilUndisturbed,
  waitForDeferredDeletes,
} from './flush-rounds.ts';
import type { Generation } from './generation.ts';
import { awaitLineage, failedDependents } from './related-flush.ts';
import type { Target } from './target.ts';

const IDS_PER_SCRIPT = 1000;

/**
 * One call of `_flush` with ids. A writer reads an entry after its claim, so fresh marks are all that the call has to
 * wait for: no barrier and no reconcile.
 */
export class IdFlush {
  private readonly store: StateStore;
  private readonly signal: AbortSignal;

  constructor(store: StateStore, signal: AbortSignal) {
    this.store = store;
    this.signal = signal;
  }

  /** Gives how many of the ids failed, in all targets together. */
  async run(river: string, { source, targets }: Generation, ids: string[]): Promise<number> {
    // A rebuild may cover other keys.
    const resolved = ids.map((id) => source.resolve(id));
    const keys = new Set(resolved.flatMap(({ key }) => key ?? []));
    const related = [...new Set(resolved.flatMap(({ related }) => related))];
    const failures = await Promise.all(
      targets.map((target) =>
        untilUndisturbed(() => this.runOnce(river, target, keys, related), this.signal),
      ),
    );
    return failures.reduce((sum, count) => sum + count);
  }

  private async runOnce(
    river: string,
    target: Target,
    keys: Set<string>,
    related: string[],
  ): Promise<number | undefined> {
    const { partitions, definition } = target;
    const { relations } = definition;
    const { session } = this.store;
    const recorded = related.filter((name) => relations.isRecorded(name));
    const dependents = [...new Set(related.flatMap((name) => relations.entriesOf(name)))].filter(
      (id) => !keys.has(id),
    );
    const before = await partitions.inspect();
    const write = (ids: string[]) =>
      partitions.split(ids, String).map(([map, group]) => this.write(map, group));
    const [written, expanded] = await Promise.all([
      Promise.all(write([...keys, ...dependents])),
      recorded.length > 0 ? this.expand(river, target, recorded, before) : [],
    ]);
    const known = written.flat();
    const failed = new Set([...known.filter(({ failure }) => failure).map(({ id }) => id), ...expanded]);
    const withheld = known.filter(({ isWithheld }) => isWithheld).map(({ id }) => id);
    if (withheld.length > 0) return this.awaitCount(river, target, withheld);

    const isHolding = (await partitions.inspectFirst()).heldDeletes > 0;
    await target.refresh();
    await Promise.all([target.ensureIndex(), this.store.confirm()]);
    const after = await partitions.inspect();
    // The end of a reconcile removes the records of the deletes that it holds, and of unlisted failures.
    const needsUnchangedReconcile =
      isHolding ||
      [...before, ...after].some(
        ({ listedFailures, unlistedFailures }) => listedFailures >= FAILURE_CAP || unlistedFailures > 0,
      );
    if (!isSameIn([...DISTURBANCES, 'emptiedAt'], before, after) || this.store.session !== session)
      return undefined;
    if (needsUnchangedReconcile && !isSameIn(['reconciledAt'], before, after)) return undefined;
    // A stray copy may be of one of these ids.
    if (after.some(({ routedCopies }) => routedCopies > 0)) refuseIfUnrepaired(river, after);
    const unlisted = after.reduce(
      (sum, { unlistedFailures }, at) =>
        sum + Math.max(0, unlistedFailures - (before[at] as MapState).unlistedFailures),
      0,
    );
    return Math.min(recorded.length > 0 ? Infinity : known.length, failed.size + unlisted);
  }

  /** Waits for the dependents that only the lineage knows. Gives those that failed. */
  private async expand(
    river: string,
    target: Target,
    names: string[],
    states: MapState[],
  ): Promise<string[]> {
    const { partitions } = target;
    await awaitLineage(partitions, states, this.signal);
    await this.write(partitions.relatedMap as ChangeMap, names);
    // Nothing tells which of the deletes that wait, or are held, are those of its dependents.
    const barriers = await partitions.settleEntries(this.signal);
    refuseIfUnrepaired(river, await waitForDeferredDeletes(partitions, barriers, this.signal));
    return failedDependents(target, names);
  }

  /** Marks the ids, and gives what the map knows of them once a writer has dealt with those marks. */
  private async write(map: ChangeMap, ids: string[]): Promise<KnownId[]> {
    const marked: { seq: number; waiting: string[] }[] = [];
    for (const waiting of chunks(ids, IDS_PER_SCRIPT)) {
      const seq = await map.markUrgent(waiting, this.signal);
      if (seq === undefined) throw new Error('the change map has no room for these ids');
      marked.push({ seq, waiting });
    }
    const settled: KnownId[] = [];
    for (let { seq, waiting } of marked) {
      await pollUntil(async () => {
        const known = await map.lookUp(waiting);
        waiting = [];
        for (const each of known) {
          if (each.request && each.request.since <= seq) waiting.push(each.id);
          else settled.push(each);
        }
        return waiting.length === 0;
      }, this.signal);
    }
    return settled;
  }

  /** A reconcile either allows withheld deletes or holds them. */
  private async awaitCount(river: string, { partitions }: Target, ids: string[]): Promise<undefined> {
    await pollUntil(async () => {
      refuseIfUnrepaired(river, await partitions.inspect());
      return !(await partitions.lookUp(ids.slice(0, IDS_PER_SCRIPT))).some(({ isWithheld }) => isWithheld);
    }, this.signal);
  }
}
