import { type Claim, type Claims, emptySettlement } from '../change-map/claims.ts';
import type { Partitions } from '../change-map/partitions.ts';
import type { LineageIndex } from '../search-index/lineage-index.ts';
import { type Problem, problemOf } from '../support/problem.ts';
import type { ProblemTracker } from '../support/problem-tracker.ts';
import { pause, untilNextBeat, Wakeup } from '../support/waiting.ts';
import type { Term } from '../writer-election/term.ts';
import { Retries } from './retries.ts';
import { IDLE_POLL_MS } from './writer.ts';

const KEYS_PER_CLAIM = 5000;
const DEPENDENTS_PER_GROUP = 4000;
/** Several, so that a key with very many dependents does not hold the others up. */
const CLAIMS_AT_ONCE = 4;
/** Each expansion refreshes the lineage index, and ends the rest of hot keys. */
const CLAIM_INTERVAL_MS = 100;

export interface ExpanderParts {
  /** On the map of related keys. */
  claims: Claims;
  term: Pick<Term, 'signal' | 'end'>;
  partitions: Partitions;
  lineage: Pick<LineageIndex, 'refresh' | 'dependentsOf' | 'countDependents'>;
  /** Stores a gap if the lineage index is another than before. */
  ensureIndex(): Promise<unknown>;
  restMs: number;
  problems: ProblemTracker;
}

/** Turns changes of related keys into marks of their dependents, for one term of its lease. It writes no document. */
export class Expander {
  private readonly wakeup = new Wakeup();
  private readonly retries: Retries;
  private underWay = 0;
  private mapError: unknown;
  private readonly parts: ExpanderParts;
  private readonly intervalMs: number;

  constructor(parts: ExpanderParts, intervalMs = CLAIM_INTERVAL_MS) {
    this.parts = parts;
    this.intervalMs = intervalMs;
    this.retries = new Retries(parts.problems);
  }

  /** Rejects if it was the change map that ended the term. */
  async run(): Promise<void> {
    const { claims, term } = this.parts;
    term.signal.addEventListener('abort', this.wakeup.notify, { once: true });
    claims.map.work.on(this.wakeup.notify, term.signal);
    await claims.recover();
    while (!term.signal.aborted) {
      const claim =
        this.underWay < CLAIMS_AT_ONCE ? await claims.claim(KEYS_PER_CLAIM) : { dueInMs: Infinity };
      if ('ids' in claim) {
        void this.work(claim);
        await pause(Math.max(this.intervalMs, this.retries.resumeAt - performance.now()), term.signal);
      } else await this.wakeup.wait(Math.min(claim.dueInMs, untilNextBeat(IDLE_POLL_MS)));
    }
    if (this.mapError) throw this.mapError;
  }

  private async work(claim: Claim): Promise<void> {
    this.underWay++;
    const began = performance.now();
    let left = claim.ids;
    try {
      for (const names of await this.groupsOf(claim.ids)) {
        await this.expand(names);
        const done = new Set(names);
        left = left.filter((name) => !done.has(name));
        await this.ack({ ...claim, ids: names }, began);
      }
    } catch (error) {
      const problem = problemOf(
        error,
        'The dependents of a related key cannot be found',
        'The river keeps trying.',
      );
      if (!this.parts.term.signal.aborted) await this.ack({ ...claim, ids: left }, began, problem);
    }
    this.underWay--;
    this.wakeup.notify();
  }

  private async ack(claim: Claim, began: number, problem?: Problem): Promise<void> {
    const { claims, term, restMs } = this.parts;
    const settlement = { ...emptySettlement(), [problem ? 'retry' : 'done']: claim.ids };
    this.retries.note({ claim, settlement, stuck: problem && { id: claim.ids[0] as string, problem } });
    // A key that changes all the time takes at most half of the time, however many dependents it has.
    const waits = {
      restMs: Math.ceil(Math.max(restMs, performance.now() - began)),
      retryMs: this.retries.retryMs,
    };
    await claims.ack(claim, settlement, waits).catch((error) => {
      this.mapError ??= error;
      term.end();
    });
  }

  /** Those with few dependents first, so that they do not wait for a key that has very many. */
  private async groupsOf(names: string[]): Promise<string[][]> {
    const { partitions, lineage, term } = this.parts;
    // A writer may just have read the old value for an entry that did not name the key before.
    await partitions.settleEntries(term.signal);
    await lineage.refresh();
    const split = async (group: string[]): Promise<[string[], number][]> => {
      const count = await lineage.countDependents(group);
      if (count <= DEPENDENTS_PER_GROUP || group.length === 1) return [[group, count]];
      const half = Math.ceil(group.length / 2);
      return [...(await split(group.slice(0, half))), ...(await split(group.slice(half)))];
    };
    return names.length === 1
      ? [names]
      : (await split(names)).sort((a, b) => a[1] - b[1]).map(([group]) => group);
  }

  private async expand(names: string[]): Promise<void> {
    const { partitions, lineage, ensureIndex, term } = this.parts;
    const { signal } = term;
    let pageBefore: Promise<unknown> | undefined;
    for await (const ids of lineage.dependentsOf(names)) {
      await partitions.markScanned('add', ids, signal);
      // At most two pages are under way, which leaves the writers room for live changes.
      await pageBefore;
      signal.throwIfAborted();
      pageBefore = partitions.settleEntries(signal);
      pageBefore.catch(() => {});
    }
    await ensureIndex();
    // Also without dependents: a record may have stopped naming the key while its document still shows the old value.
    await partitions.settleEntries(signal);
  }
}
