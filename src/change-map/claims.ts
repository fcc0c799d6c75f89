import { encodeLuaJson } from '../redis/lua-json.ts';
import { type ChangeMap, FAILURE_CAP } from './change-map.ts';

export interface Claim {
  ids: string[];
  seq: number;
  /** Drawn before any value is read; every write of the batch carries it. */
  version: number;
  direct: boolean;
  /** How many of the ids are live changes. */
  live: number;
  /** Whether any live change is claimed for the first time. */
  hasNewChanges: boolean;
  /** What `noteIndex` had last stored. */
  index: string | undefined;
  /** Whether the index is known to lack the id. */
  isLoad(id: string): boolean;
}

/** Each id of a claim is in exactly one of `done`, `failed`, `withheld` and `retry`. */
export interface Settlement {
  done: string[];
  /** One that may pass by itself is retried with backoff, and stays pending if the list has no room for it. */
  failed: [id: string, reason: string, mayPass?: boolean][];
  /** Absent from the grid, and kept in the index by the brake. */
  withheld: string[];
  retry: string[];
  /** Those of `retry` whose request may still land. */
  unanswered: string[];
  /** The highest version that the index said it already had. */
  indexVersion: number;
}

export const emptySettlement = (): Settlement => ({
  done: [],
  failed: [],
  withheld: [],
  retry: [],
  unanswered: [],
  indexVersion: 0,
});

type ClaimReply = {
  ids?: string[];
  live?: number;
  retried?: number;
  loads?: number[];
  seq?: string;
  version?: string;
  index?: string;
  dueInMs?: number;
};

/** The writer's side of a change map, under one lease token. Its calls reject with Fenced once that is void. */
export class Claims {
  readonly map: ChangeMap;
  private readonly token: string;

  constructor(map: ChangeMap, token: string) {
    this.map = map;
    this.token = token;
  }

  async recover(): Promise<void> {
    await this.map.scripts.run('recover', [this.token]);
  }

  async claim(limit: number, scanLimit = limit): Promise<Claim | { dueInMs: number }> {
    const reply = await this.map.scripts.run<ClaimReply>('claim', [this.token, limit, scanLimit]);
    const { ids } = reply;
    if (!ids) return { dueInMs: reply.dueInMs ?? Infinity };
    const loads = new Set(reply.loads?.map((at) => ids[at]));
    return {
      ids,
      seq: Number(reply.seq),
      version: Number(reply.version),
      direct: false,
      live: reply.live ?? 0,
      hasNewChanges: (reply.live ?? 0) > (reply.retried ?? 0),
      index: reply.index,
      isLoad: (id) => loads.has(id),
    };
  }

  /** `isLoad`: the index is known to lack these ids. Undefined while the river is paused, or if they exceed the memory budget. */
  async claimDirect(ids: string[], isLoad: boolean): Promise<Claim | undefined> {
    const { seq, version, index } = await this.map.scripts.run<ClaimReply>('claimDirect', [
      this.token,
      JSON.stringify(ids),
      ids.length,
    ]);
    return seq
      ? {
          ids,
          seq: Number(seq),
          version: Number(version),
          direct: true,
          live: 0,
          hasNewChanges: false,
          index,
          isLoad: () => isLoad,
        }
      : undefined;
  }

  /** An id that changed meanwhile rests for `restMs`, and one to retry for `retryMs`. */
  async ack(claim: Claim, settlement: Settlement, waits: { restMs: number; retryMs: number }): Promise<void> {
    const seq = String(claim.seq);
    const { retry, failed, withheld, unanswered, indexVersion } = settlement;
    const result = claim.direct
      ? {
          seq,
          count: claim.ids.length,
          unanswered,
          retry: [...retry, ...withheld, ...failed.map(([id]) => id)],
        }
      : { ...settlement, ...waits, seq, indexVersion: String(indexVersion), failureCap: FAILURE_CAP };
    await this.map.scripts.run(claim.direct ? 'ackDirect' : 'ack', [this.token, encodeLuaJson(result)]);
  }

  /** For ids that were sent under a claim that could not be ended. Needs no lease. */
  async recheck(ids: string[]): Promise<void> {
    await this.map.scripts.run('recheck', [JSON.stringify(ids)]);
    this.map.work.tell();
  }
}
