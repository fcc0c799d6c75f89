import type { NumberCast } from '../document/numeric-text.ts';
import { encodeLuaJson } from '../redis/lua-json.ts';
import type { Argument } from '../redis/script.ts';
import type { Topic } from '../state-store/topic.ts';
import { offerUntilAdmitted } from './admission.ts';
import type { IdChange, Op } from './change.ts';
import type { GapCause } from './gap-cause.ts';
import type { MapScripts, ScriptName } from './map-scripts.ts';
import { type Inspection, type MapState, mapStateOf } from './map-state.ts';

/** The most ids that a reconcile may have waiting in one map. */
const SCAN_LANE_CAP = 20_000;
export const FAILURE_CAP = 10_000;

export type Lane = 'live' | 'scan';

/**
 * Ids by what is known of them. All but `add` and `load` give the right to delete the document.
 * - `add`: read the entry again.
 * - `delete`: the feed announced a removal.
 * - `allowed`: a reconcile counted the id as an orphan.
 * - `unknown`: the feed announced a change, and cannot say which.
 * - `load`: the index is known to lack the id, so it needs no delete if it makes no document.
 */
export type Marks = Partial<Record<Op | 'allowed' | 'load', string[]>>;

/** The letters are those of layout.lua. */
const OP_LETTERS = { add: 'a', unknown: 'A', delete: 'D', allowed: 'R', load: 'l' } as const;

interface MarkReply {
  full: boolean;
  seq?: string;
  coalesced?: number;
  outdated?: boolean;
  waiting?: number;
  /** The indexes of the refused ids, by op letter. */
  refused?: Record<string, number[]>;
}

export interface MarkOptions {
  /** Refuses every id that is not pending already. */
  coalesceOnly?: boolean;
  /** The seq at which the map first refused these ids. */
  since?: number;
  scanLaneCap?: number;
  /** The latest emptying of the grid that the marks take into account. By default, that of `syncEmptying`. */
  emptiedAt?: number;
  /** For marks that a deposed leader must not make. */
  leader?: { run<T>(map: ChangeMap, name: ScriptName, args: Argument[]): Promise<T> };
}

export interface ChangeRequest {
  op: 'add' | 'delete';
  timestamp: number;
  seq: number;
  since: number;
}

/** In the order of the digits that delete-rights.lua returns. */
const DELETE_RIGHTS = ['none', 'pending', 'announced', 'authorized'] as const;

export interface DeleteRight {
  /** The id has no request, any request, one for a change that the feed announced, or one that a reconcile authorized. */
  right: (typeof DELETE_RIGHTS)[number];
  /** The highest version that a document of its partition can have had at the last source clear, or when a hold began. It is -1 if no document is protected. */
  protectedVersion: number;
}

export interface Failure {
  id: string;
  reason: string;
  timestamp: number;
}

export interface KnownId {
  id: string;
  request?: ChangeRequest;
  failure?: Failure;
  /** When its last request left the map, if that was during a `watch`; otherwise 0. */
  settledAt: number;
  /** Its delete waits for a reconcile to count it. */
  isWithheld: boolean;
  /** A request for it may still land, so it is to be read once more. */
  awaitsRecheck: boolean;
  /** Its latest mark is a `_flush`'s, and so tells of no change. */
  isMarkedByFlush: boolean;
}

/** One partition's change requests, gaps and failures, for everyone but its writer (see Claims). */
export class ChangeMap {
  private emptiedAt = 0;
  /** The latest emptying, if `inspect` last found it counted. It outlives the loss of the map. */
  private countedEmptiedAt: number | undefined;
  readonly scripts: MapScripts;
  /** Wakes the map's writer, on whichever sidecar: see `Writer.run`. */
  readonly work: Topic;

  constructor(scripts: MapScripts, work: Topic) {
    this.scripts = scripts;
    this.work = work;
  }

  /**
   * `full`: live marks were dropped and a gap recorded, or scan marks were refused whole.
   * `outdated`: the grid was emptied since `emptiedAt`, so the marks give no right to delete.
   * `waiting`: how many ids the lane has.
   * `refused`: the marks that the memory budget has no room for, which the caller must offer again.
   */
  async mark(lane: Lane, marks: Marks, options: MarkOptions = {}) {
    const {
      scanLaneCap = SCAN_LANE_CAP,
      emptiedAt = this.emptiedAt,
      coalesceOnly = false,
      since = 0,
      leader,
    } = options;
    const groups = Object.entries(marks) as [keyof Marks, string[]][];
    const byLetter = JSON.stringify(Object.fromEntries(groups.map(([op, ids]) => [OP_LETTERS[op], ids])));
    const args = [lane, scanLaneCap, byLetter, emptiedAt, Number(coalesceOnly), since];
    const reply: MarkReply = leader
      ? await leader.run(this, 'markAsLeader', args)
      : await this.scripts.run('mark', args);
    this.work.tell();
    const refused: Marks = {};
    for (const [op, ids] of groups) {
      const indexes = reply.refused?.[OP_LETTERS[op]];
      if (indexes) refused[op] = indexes.map((index) => ids[index] as string);
    }
    return { coalesced: 0, outdated: false, waiting: 0, ...reply, seq: Number(reply.seq ?? 0), refused };
  }

  /** Like `mark`, for changes that a feed or a caller announced. */
  async markChanges(lane: Lane, changes: IdChange[], options?: MarkOptions) {
    const marks = { add: [] as string[], delete: [] as string[], unknown: [] as string[] };
    for (const [id, op] of changes) marks[op].push(id);
    const result = await this.mark(lane, marks, options);
    const refused = Object.entries(result.refused).flatMap(([op, ids]) =>
      ids.map((id): IdChange => [id, op as Op]),
    );
    return { ...result, refused };
  }

  /**
   * Marks ids that a caller waits for, as the memory budget admits them, until `signal` aborts. Returns the seq of the
   * last marks, or undefined if the map is at its cap.
   */
  async markUrgent(ids: string[], signal?: AbortSignal): Promise<number | undefined> {
    let lastSeq: string | undefined;
    const offer = async (remaining: string[]) => {
      const { seq, refused = [] } = await this.scripts.run<{ seq?: string; refused?: number[] }>(
        'markUrgent',
        [JSON.stringify(remaining)],
      );
      this.work.tell();
      lastSeq = seq;
      return refused.map((index) => remaining[index] as string);
    };
    await offerUntilAdmitted(ids, offer, { signal });
    return lastSeq === undefined ? undefined : Number(lastSeq);
  }

  /** Learns of the grid's latest emptying, which is now if `isNew`. */
  async syncEmptying(isNew: boolean): Promise<void> {
    const reply = await this.scripts.run<{ emptiedAt: string }>('emptying', [
      Number(isNew),
      this.emptiedAt,
      Number(this.emptiedAt === this.countedEmptiedAt),
    ]);
    this.emptiedAt = Number(reply.emptiedAt);
  }

  async readDeleteRights(ids: string[]): Promise<[id: string, DeleteRight][]> {
    const reply = await this.scripts.run<{ rights: string; protectedVersion: string }>('deleteRights', [
      JSON.stringify(ids),
    ]);
    const protectedVersion = Number(reply.protectedVersion);
    return ids.map((id, index) => [
      id,
      { right: DELETE_RIGHTS[Number(reply.rights[index])] ?? 'none', protectedVersion },
    ]);
  }

  withheldBefore(barrier: number): Promise<string[]> {
    return this.scripts.run('withheld', [barrier]);
  }

  /** The present time, and never the same twice. */
  async drawTime(): Promise<number> {
    return Number((await this.scripts.run<{ seq: string }>('draw')).seq);
  }

  /** Every earlier mark is confirmed once the map's `oldest` is past this. */
  async barrier(): Promise<number> {
    const { seq } = await this.scripts.run<{ seq: string }>('barrier');
    this.work.tell();
    return Number(seq);
  }

  /** Returns the number of held deletes that it released. */
  async raiseGap(cause: GapCause, releaseDeletes = false): Promise<number> {
    return (await this.scripts.run<{ releasedCount: number }>('gap', [cause, Number(releaseDeletes)]))
      .releasedCount;
  }

  /**
   * Returns whether the index or a shard history has changed, which is recorded as a gap. `historyDigests` starts
   * with the index's own, followed by those of its auxiliary indices.
   */
  async noteIndex(uuid: string, recheckMs: number, historyDigests: string[] = []): Promise<boolean> {
    const [digest = '', ...auxiliaryDigests] = historyDigests;
    const args = [uuid, recheckMs, digest, auxiliaryDigests.join()];
    return (await this.scripts.run<{ changed: boolean }>('noteIndex', args)).changed;
  }

  async noteTruncated(fields: MapState['truncatedFields']): Promise<void> {
    await this.scripts.run('noteTruncated', [encodeLuaJson(fields)]);
  }

  /** Null takes a field out. Each cast goes as text, since Lua would turn an empty list into an object. */
  async noteNumericTexts(fields: Record<string, NumberCast | null>): Promise<void> {
    const texts = Object.entries(fields).map(([path, cast]) => [path, cast && JSON.stringify(cast)]);
    await this.scripts.run('noteNumericTexts', [encodeLuaJson(Object.fromEntries(texts))]);
  }

  /** Counting the ids in direct batches takes Redis a moment, so `pending` leaves them out unless asked. */
  async inspect({ countDirect = false } = {}): Promise<MapState> {
    const state = mapStateOf(await this.scripts.run<Inspection>('inspect', [countDirect ? 'count' : '']));
    if (state.emptiedAt >= this.emptiedAt)
      this.countedEmptiedAt = state.isProtecting ? undefined : state.emptiedAt;
    return state;
  }

  /** Makes `lookUp` tell which requests are settled from now on. Gives the present time. */
  async watch(): Promise<number> {
    return Number((await this.scripts.run<{ now: string }>('watch')).now);
  }

  async lookUp(ids: string[]): Promise<KnownId[]> {
    if (ids.length === 0) return [];
    const rows = await this.scripts.run<(string | false)[][]>('lookUp', [JSON.stringify(ids)]);
    return rows.map(([request, since, reason, failedAt, settledAt, withheldSince, recheckAt], at) => {
      const id = ids[at] as string;
      const seq = request ? Number(request.slice(1)) : 0;
      return {
        id,
        request: request
          ? {
              op: /^[dr]/i.test(request) ? 'delete' : 'add',
              timestamp: Math.floor(seq / 1000),
              seq,
              since: Number(since),
            }
          : undefined,
        failure: reason ? { id, reason, timestamp: Number(failedAt) } : undefined,
        settledAt: Number(settledAt),
        isWithheld: Boolean(withheldSince),
        awaitsRecheck: Boolean(recheckAt),
        isMarkedByFlush: /^f/i.test(request || ''),
      };
    });
  }

  /** Newest first. */
  async failures(count = FAILURE_CAP): Promise<Failure[]> {
    const rows = await this.scripts.run<[string, string, string][]>('failures', [count]);
    return rows.map(([id, reason, timestamp]) => ({ id, reason, timestamp: Number(timestamp) }));
  }
}
