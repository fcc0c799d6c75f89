import type { Outcome } from '../document/entry.ts';
import type { FieldWatch } from '../search-index/field-watch.ts';
import type { SourceFidelity } from '../search-index/index-facts.ts';
import type { LineageIndex } from '../search-index/lineage-index.ts';
import type { LocalWriters } from '../writer/local-writers.ts';
import { Comparison, judgeIds, routedIds, type Sides } from './compare.ts';
import { beginWalk, ownDocuments, rangesOf } from './index-walk.ts';
import { inKeyOrder } from './key-order.ts';
import { addOrphans, noOrphans, type OrphanCount } from './orphan-count.ts';
import { type OrphanParts, OrphanRemoval, type RemovalOptions } from './orphans.ts';
import { unrecordedAmong } from './unrecorded.ts';

export interface Progress {
  /** Documents of the index compared with the grid, out of `documents`. */
  compared: number;
  documents: number;
  /** Keys of the grid looked up in the index. */
  scanned: number;
}

export interface PassParts extends Sides, OrphanParts {
  writers: LocalWriters;
  lineage: LineageIndex | undefined;
  /** Whether the pipeline reads related keys, whose changes can turn a document into an orphan and back. */
  hasLookups: boolean;
  fieldWatch: FieldWatch;
}

export interface PassOptions extends RemovalOptions {
  fidelity: SourceFidelity;
  /** Write again every document that cannot be told from a stale one. */
  rewrite: boolean;
  /** Only then can a routing put a document where the river's writes miss it. */
  hasSeveralShards: boolean;
  /** Kept up to date while the pass runs. */
  progress: Progress;
  throttle(keys: number): Promise<void>;
}

export interface PassResult {
  keys: number;
  sourceIsEmpty: boolean;
  /** Documents were lost that the source cannot give again. */
  foundLoss: boolean;
  heldDeletes: number;
  routedCopies: number;
  /** For each map, the barrier up to which withheld deletes were counted. */
  countedUpTo: number[];
}

/**
 * One reconcile. It writes nothing itself: it finds the ids that differ, the writers read them afresh, and it ends
 * when the index has confirmed them. Each step goes on from the checkpoint, and one that is done there is skipped.
 */
export class Pass {
  private readonly parts: PassParts;
  private readonly options: PassOptions;

  constructor(parts: PassParts, options: PassOptions) {
    this.parts = parts;
    this.options = options;
  }

  async run(): Promise<PassResult> {
    const { parts, options } = this;
    const { partitions } = parts;
    const { fidelity, checkpoint, signal } = options;
    const { state } = checkpoint;
    // A request still under way could land after its document was found right.
    await partitions.settle(signal);
    await parts.refresh();
    const findings = await Comparison.run(parts, fidelity, (comparison) => this.repair(comparison));
    // One on the id's own shard is overwritten, and loses its routing.
    const routed = await this.countRouted((ids) => partitions.markScanned('add', ids, signal));
    const settledUpTo = await partitions.settle(signal);
    state.countedUpTo ??= settledUpTo;
    const { countedUpTo } = state;
    const withheld = await partitions.withheldBefore(countedUpTo);
    const removal = new OrphanRemoval(parts, options, (ids) => this.rewriteReturned(ids, findings.orphans));
    const heldDeletes = await removal.run({ ...findings, withheld });
    if (routed > 0) await parts.refresh();
    return {
      keys: findings.keys,
      sourceIsEmpty: findings.keys === 0,
      foundLoss: false,
      heldDeletes,
      routedCopies: routed && (await this.countRouted()),
      countedUpTo,
    };
  }

  /** All but the deletes of orphans. */
  private async repair(comparison: Comparison) {
    const { partitions } = this.parts;
    const failed = new Set(await partitions.failedIds());
    const { walk, orphans } = await this.compareIndex(comparison, failed);
    const keys = await this.scanGrid(comparison, failed);
    await partitions.markScanned('add', [...failed], this.options.signal);
    return { orphans, documents: ownDocuments(walk), keys };
  }

  private async compareIndex(comparison: Comparison, failed: Set<string>) {
    const { partitions, documents, writers, fieldWatch, lineage } = this.parts;
    const { rewrite, progress, checkpoint, signal } = this.options;
    const { state } = checkpoint;
    state.compare ??= { walk: await beginWalk(documents), compared: 0, orphans: noOrphans() };
    const { compare } = state;
    Object.assign(progress, { compared: compare.compared, documents: compare.walk.total });
    const unrecorded: string[] = [];
    const checkLineage =
      lineage &&
      (async (outcomes: Outcome[]) => void unrecorded.push(...(await unrecordedAmong(lineage, outcomes))));
    for await (const range of rangesOf(documents, compare.walk, checkpoint.save)) {
      // The tallies change when the range is done, as one that fails is read again.
      const [orphans, foreignBefore] = [{ ...compare.orphans }, comparison.foreign];
      for await (const found of comparison.walkIndex(range, fieldWatch.observe, checkLineage)) {
        addOrphans(orphans, [...found.orphaned, ...found.unwanted]);
        await writers.write(
          [
            ...new Set([
              ...found.stale,
              ...found.missing,
              ...(rewrite ? found.present : []),
              ...unrecorded.splice(0),
            ]),
          ],
          'add',
          signal,
        );
        await partitions.markScanned(
          'add',
          found.failed.filter((id) => !failed.has(id)),
          signal,
        );
        await fieldWatch.check();
        await this.step(
          Object.values(found).reduce((sum, ids) => sum + ids.length, 0),
          'compared',
        );
      }
      Object.assign(compare, { orphans, compared: progress.compared });
      compare.walk.foreign += comparison.foreign - foreignBefore;
    }
    return compare;
  }

  /** Gives how many keys there are. */
  private async scanGrid(comparison: Comparison, failed: Set<string>): Promise<number> {
    const { progress, checkpoint, signal } = this.options;
    const { state } = checkpoint;
    // A grid that cannot go on with a scan gives no position, and counts its keys again.
    if (!state.scan?.done && !state.scan?.cursor.position) state.scan = undefined;
    state.scan ??= { cursor: {}, keys: 0, done: false };
    const { scan } = state;
    progress.scanned = scan.keys;
    const cursor = { ...scan.cursor };
    const pages = scan.done ? [] : comparison.scanGrid(cursor);
    for await (const lacking of inKeyOrder(
      pages,
      (scanned) => this.step(scanned, 'scanned'),
      () => this.parts.writers.documentBytes,
    )) {
      await this.parts.writers.write(
        failed.size > 0 ? lacking.filter((id) => !failed.has(id)) : lacking,
        'load',
        signal,
      );
      Object.assign(scan, { cursor: { ...cursor }, keys: progress.scanned });
      await checkpoint.save();
    }
    scan.done = true;
    return scan.keys;
  }

  /**
   * The comparison left its orphans as they were. One whose entry has come back is no orphan to a later walk, and
   * its document is older than the pass. Only a feed with a barrier is sure to report that in time, and even that
   * not of a related key, which an orphan's record may not name.
   */
  private async rewriteReturned(existing: string[], { ids }: OrphanCount): Promise<void> {
    const { listener, partitions, hasLookups } = this.parts;
    if (listener.feed?.barrier && !hasLookups) return;
    const orphans = ids && new Set(ids);
    const returned = orphans ? existing.filter((id) => orphans.has(id)) : await this.differing(existing);
    await partitions.markScanned('add', returned, this.options.signal);
  }

  private async differing(ids: string[]): Promise<string[]> {
    const { fidelity, rewrite } = this.options;
    const { lineage } = this.parts;
    const [found, right]: [string[], Outcome[]] = [[], []];
    for await (const { outcome, verdict } of judgeIds(this.parts, ids, fidelity)) {
      if (verdict === 'present' ? rewrite : verdict !== 'right') found.push(outcome.id);
      else if (lineage) right.push(outcome);
    }
    return lineage ? [...found, ...(await unrecordedAmong(lineage, right))] : found;
  }

  private async countRouted(visit?: (ids: string[]) => Promise<void>): Promise<number> {
    let count = 0;
    for await (const ids of this.options.hasSeveralShards ? routedIds(this.parts) : []) {
      count += ids.length;
      await visit?.(ids);
    }
    return count;
  }

  private async step(count: number, kind: 'compared' | 'scanned'): Promise<void> {
    this.options.progress[kind] += count;
    await this.options.throttle(count);
    this.options.signal.throwIfAborted();
  }
}
