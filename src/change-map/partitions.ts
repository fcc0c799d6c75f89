import { crc32 } from 'node:zlib';
import type { Topic } from '../state-store/topic.ts';
import { chunks } from '../support/batches.ts';
import { pollUntil } from '../support/waiting.ts';
import { ADMISSION_TIMEOUT_MS, offerUntilAdmitted } from './admission.ts';
import { type IdChange, relatedNameIn } from './change.ts';
import type { ChangeMap, DeleteRight, MarkOptions, Marks } from './change-map.ts';
import type { GapCause } from './gap-cause.ts';
import type { MapState } from './map-state.ts';

const IDS_PER_SCRIPT = 1000;

/** What a target's lookups mean for a change of the related key of some name. */
export interface Dependents {
  entriesOf(name: string): string[];
  /** Whether only the lineage index can tell the others. */
  isRecorded(name: string): boolean;
}

/** A target's change maps. An id always belongs to the same one. */
export class Partitions {
  /** Those of the partitions, and then any of related keys. Gaps, pauses and lag concern them all alike. */
  readonly maps: ChangeMap[];
  readonly entryMaps: ChangeMap[];
  /** Wakes the reconcilers, on whichever sidecar leads. */
  readonly gaps: Topic;
  private readonly dependents: Dependents | undefined;
  /** Each of its requests is to mark a related key's dependents, and leaves it when those are confirmed. */
  readonly relatedMap: ChangeMap | undefined;
  private overflowedAt = -Infinity;

  constructor(entryMaps: ChangeMap[], gaps: Topic, dependents?: Dependents, relatedMap?: ChangeMap) {
    this.entryMaps = entryMaps;
    this.gaps = gaps;
    this.dependents = dependents;
    this.relatedMap = relatedMap;
    this.maps = relatedMap ? [...entryMaps, relatedMap] : entryMaps;
  }

  /** The hash is part of the stored format: pending changes lie where it put them. */
  split<T>(items: T[], idOf: (item: T) => string): [ChangeMap, T[]][] {
    const maps = this.entryMaps;
    if (maps.length === 1) return items.length > 0 ? [[maps[0] as ChangeMap, items]] : [];
    const groups = maps.map((map): [ChangeMap, T[]] => [map, []]);
    for (const item of items) groups[crc32(idOf(item)) % maps.length]?.[1].push(item);
    return groups.filter(([, group]) => group.length > 0);
  }

  /**
   * Marks the changes that a caller announced while the maps were in `states`. Those that a map's memory budget does not
   * admit in time become a gap.
   */
  async markLive(changes: IdChange[], states: MapState[]): Promise<void> {
    // The other chunks of the same request do not each wait for the timeout again.
    const timeoutMs = performance.now() - this.overflowedAt < ADMISSION_TIMEOUT_MS ? 0 : ADMISSION_TIMEOUT_MS;
    const results = await Promise.all(
      this.splitChanges(changes).map(([map, group]) => {
        const options = { emptiedAt: states[this.maps.indexOf(map)]?.emptiedAt };
        const offer = async (remaining: IdChange[]) =>
          (await map.markChanges('live', remaining, options)).refused;
        return offerUntilAdmitted(group, offer, { timeoutMs });
      }),
    );
    if (results.every(Boolean)) return;
    this.overflowedAt = performance.now();
    await this.raiseGap('overflow');
  }

  async markScanned(op: 'add' | 'load', ids: string[], signal: AbortSignal): Promise<void> {
    await Promise.all(this.split(ids, String).map(([map, group]) => markInTurn(map, op, group, signal)));
  }

  /** A gap of the whole target is kept in its first map. Returns the number of held deletes that it released. */
  async raiseGap(cause: GapCause, releaseDeletes = false): Promise<number> {
    const releasedCount = await (this.maps[0] as ChangeMap).raiseGap(cause, releaseDeletes);
    this.gaps.tell();
    return releasedCount;
  }

  /** Another index than before, or another shard history, is a gap. */
  async noteIndex(uuid: string, recheckMs: number, historyDigests?: string[]): Promise<void> {
    const changed = await Promise.all(this.maps.map((map) => map.noteIndex(uuid, recheckMs, historyDigests)));
    if (changed.includes(true)) this.gaps.tell();
  }

  async readDeleteRights(ids: string[]): Promise<Map<string, DeleteRight>> {
    const replies = this.split(ids, String).map(([map, group]) => map.readDeleteRights(group));
    return new Map((await Promise.all(replies)).flat());
  }

  /** Returns the state of the first map, which has the gaps and the hold of the whole target. */
  inspectFirst(): Promise<MapState> {
    return (this.maps[0] as ChangeMap).inspect();
  }

  /** `barriers` are those that `settle` gave. */
  async withheldBefore(barriers: number[]): Promise<string[]> {
    return (await Promise.all(this.maps.map((map, at) => map.withheldBefore(barriers[at] as number)))).flat();
  }

  inspect(options?: { countDirect: boolean }): Promise<MapState[]> {
    return Promise.all(this.maps.map((map) => map.inspect(options)));
  }

  async lookUp(ids: string[]) {
    return (await Promise.all(this.split(ids, String).map(([map, group]) => map.lookUp(group)))).flat();
  }

  /** Gives a look-up of the ids, in which `changing` means that a request may have been pending at some time since this call. */
  watch(ids: string[]) {
    return watchGroups(this.split(ids, String));
  }

  /** The same for the names of related keys. */
  watchRelated(names: string[]) {
    const { relatedMap } = this;
    return watchGroups(
      relatedMap ? [...chunks(names, IDS_PER_SCRIPT)].map((chunk) => [relatedMap, chunk]) : [],
    );
  }

  /** Newest first. */
  async failures(count?: number) {
    const all = (await Promise.all(this.maps.map((map) => map.failures(count)))).flat();
    return all.sort((a, b) => b.timestamp - a.timestamp).slice(0, count);
  }

  async failedIds(): Promise<string[]> {
    return (await this.failures()).map(({ id }) => id);
  }

  /**
   * Waits until every mark made before the call is confirmed, withheld by the brake, or lost with its map, which
   * is a gap. Gives each map's barrier.
   */
  async settle(signal: AbortSignal): Promise<number[]> {
    // First, so that the partitions' barriers come after the marks of the dependents.
    const related = this.relatedMap ? [await settleMap(this.relatedMap, signal)] : [];
    return [...(await this.settleEntries(signal)), ...related];
  }

  /** Like `settle`, but leaves the related keys that wait. */
  settleEntries(signal: AbortSignal): Promise<number[]> {
    return Promise.all(this.entryMaps.map((map) => settleMap(map, signal)));
  }

  /** Groups changes by the map that stores them. A related key's change is stored by its name. */
  splitChanges(changes: IdChange[]): [ChangeMap, IdChange[]][] {
    const { dependents, relatedMap } = this;
    const [entries, related]: [IdChange[], IdChange[]] = [[], []];
    for (const change of changes) {
      const name = relatedNameIn(change);
      if (name === undefined) entries.push(change);
      else if (dependents) {
        for (const id of dependents.entriesOf(name)) entries.push([id, 'add']);
        if (dependents.isRecorded(name)) related.push([name, 'add']);
      }
    }
    const groups = this.split(entries, ([id]) => id);
    return relatedMap && related.length > 0 ? [...groups, [relatedMap, related]] : groups;
  }
}

async function settleMap(map: ChangeMap, signal: AbortSignal): Promise<number> {
  const seq = await map.barrier();
  await pollUntil(async () => (await map.inspect()).oldest > seq, signal);
  return seq;
}

async function watchGroups(groups: [ChangeMap, string[]][]) {
  const watches = await Promise.all(
    groups.map(async ([map, group]) => ({ map, group, began: await map.watch() })),
  );
  return async () => {
    const known = watches.map(async ({ map, group, began }) => {
      const knownIds = await map.lookUp(group);
      const { unloggedAt } = await map.inspect();
      return knownIds.map(({ id, request, failure, settledAt }) => ({
        id,
        failure,
        changing: request !== undefined || Math.max(settledAt, unloggedAt) >= began,
      }));
    });
    return (await Promise.all(known)).flat();
  };
}

/** Marks in the scan lane, and waits while it is full. False if deletes were outdated by an emptying of the grid. */
export async function markInTurn(
  map: ChangeMap,
  op: keyof Marks,
  ids: string[],
  signal: AbortSignal,
  options?: MarkOptions,
): Promise<boolean> {
  let isOutdated = false;
  const offer = async (remaining: string[]) => {
    const { full, outdated, refused } = await map.mark('scan', { [op]: remaining }, options);
    isOutdated = outdated && op === 'allowed';
    if (isOutdated) return [];
    return full ? remaining : (refused[op] ?? []);
  };
  for (const chunk of chunks(ids, IDS_PER_SCRIPT)) {
    await offerUntilAdmitted(chunk, offer, { signal });
    if (isOutdated) return false;
  }
  return true;
}
