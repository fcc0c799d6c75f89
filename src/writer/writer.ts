import PQueue from 'p-queue';
import type { Claim, Claims } from '../change-map/claims.ts';
import { Fenced } from '../change-map/map-scripts.ts';
import type { Counters } from '../counters/counters.ts';
import type { DeleteGuard } from '../delete-guard/delete-guard.ts';
import type { Render } from '../document/entry.ts';
import type { BulkTarget } from '../search-index/bulk.ts';
import type { FieldWatch } from '../search-index/field-watch.ts';
import type { Topic } from '../state-store/topic.ts';
import type { MemoryAccount } from '../support/memory-budget.ts';
import type { ProblemTracker } from '../support/problem-tracker.ts';
import { backoffMs, pause, RateLimit, unlessAborted, untilNextBeat, Wakeup } from '../support/waiting.ts';
import type { Term } from '../writer-election/term.ts';
import { Batch } from './batch.ts';
import { BulkProcessor } from './bulk-processor.ts';
import type { WriterSource } from './decision.ts';
import type { LineageRecorder } from './lineage-recorder.ts';
import { LoadShare } from './load-share.ts';
import type { BulkLimits } from './pace.ts';
import { Retries } from './retries.ts';
import { Suspects } from './suspects.ts';

/** In case a wake-up message was lost. */
export const IDLE_POLL_MS = 2000;
/** How long batches under way may take to finish when the term ends. The successor redoes the rest. */
const WIND_DOWN_MS = 300;
const RECHECK_ATTEMPTS = 30;
/** A claimed id with its entries in the arrays of a batch. */
const CLAIMED_ID_BYTES = 128;
/** A claim may have this many ids even if the memory budget has no room for them. */
const MIN_CLAIM_LIMIT = 50;

export interface WriterParts {
  claims: Claims;
  term: Pick<Term, 'signal' | 'valid' | 'end'>;
  source: WriterSource;
  render: Render;
  deleteGuard: Pick<DeleteGuard, 'selectDeferred'>;
  lineage: LineageRecorder;
  /** Tells the reconciler that deletes wait for it. */
  gaps: Topic;
  bulk: BulkTarget;
  fieldWatch: FieldWatch;
  limits: BulkLimits & { restMs: number; docsPerSecond: number };
  counters: Pick<Counters, 'increment' | 'write'>;
  problems: ProblemTracker;
  memory: MemoryAccount;
  observeBulk(ms: number): void;
}

/** The claim, read, write, confirm loop of one partition, for one term of its lease. */
export class Writer {
  private readonly wakeup = new Wakeup();
  private readonly processor: BulkProcessor;
  private readonly retries: Retries;
  private readonly suspects = new Suspects();
  private readonly rate: RateLimit;
  /** One more than the requests in flight, so that the next batch is read while the server works. */
  private readonly batches: PQueue;
  /** Those of `batches` that a reconcile hands over. */
  private readonly directBatches = new PQueue();
  private readonly share = new LoadShare();
  /** Claims are made one at a time, so that each obeys the throttle as the one before left it. */
  private readonly claiming = new PQueue({ concurrency: 1 });
  private recovered = false;
  private uncountedBatches = 0;
  private mapError: unknown;
  private readonly parts: WriterParts;

  constructor(parts: WriterParts) {
    this.parts = parts;
    const { term, problems, limits } = parts;
    this.batches = new PQueue({ concurrency: limits.bulkThreadLimit + 1 });
    this.retries = new Retries(problems);
    this.rate = new RateLimit(limits.docsPerSecond);
    this.processor = new BulkProcessor(parts.bulk, limits, {
      beforeSend() {
        if (!term.valid) throw new Fenced('the writer lease ran out');
      },
      answered: parts.observeBulk,
      stalled: (ms) =>
        problems.set({
          cause: `Elasticsearch has not answered a bulk request for ${ms / 1000} s`,
          fix: "Look at the cluster's health and at any proxy before it. The request will be sent again.",
        }),
    });
  }

  /** At most a quarter of a second's worth under a throttle, so that the rate is even. */
  private get batchSize(): number {
    const { limits, memory } = this.parts;
    const claimLimit = Math.max(
      MIN_CLAIM_LIMIT,
      Math.floor(memory.getAvailableBytes('claims') / CLAIMED_ID_BYTES),
    );
    return Math.min(this.processor.pace.actions, Math.ceil(limits.docsPerSecond / 4), claimLimit);
  }

  get documentBytes(): number | undefined {
    return this.processor.documentBytes;
  }

  /** The most ids for `writeDirectly`. */
  get directSize(): number {
    return Math.min(this.batchSize, this.share.mostIds);
  }

  /** Rejects if it was the change map that ended the term. */
  async run(): Promise<void> {
    const { claims, term } = this.parts;
    term.signal.addEventListener('abort', this.wakeup.notify, { once: true });
    claims.map.work.on(this.wakeup.notify, term.signal);
    await claims.recover();
    this.recovered = true;
    while (!term.signal.aborted) {
      let idleMs = 0;
      const started = this.start(async () => {
        const claim = await claims.claim(this.batchSize, this.directSize);
        if ('ids' in claim) return claim;
        idleMs = Math.min(claim.dueInMs, untilNextBeat(IDLE_POLL_MS));
      });
      // While every batch waits for a model, no claim can start, and the term must still end.
      await unlessAborted(started, term.signal).catch(() => {});
      if (idleMs > 0) await this.wakeup.wait(idleMs);
    }
    await Promise.race([this.batches.onIdle(), pause(WIND_DOWN_MS)]);
    if (this.mapError) throw this.mapError;
  }

  /**
   * Writes ids that a reconcile found without passing them through the lanes. Resolves once the claim is
   * stored; false if this writer cannot take them now.
   */
  async writeDirectly(ids: string[], isLoad: boolean): Promise<boolean> {
    if (!this.recovered || this.retries.any) return false;
    const { bulkThreadLimit } = this.parts.limits;
    // One request is left for live changes, if any are coming.
    this.directBatches.concurrency = this.share.meetsLiveChanges
      ? Math.max(1, bulkThreadLimit - 1)
      : Infinity;
    return this.start(() => this.parts.claims.claimDirect([...new Set(ids)], isLoad), this.directBatches);
  }

  /**
   * Waits for room, makes a claim, and leaves its batch running. Gives whether there was one.
   * First come, first served, so that live changes and a reconcile take turns and neither starves.
   */
  private start(makeClaim: () => Promise<Claim | undefined>, queue?: PQueue): Promise<boolean> {
    const { term } = this.parts;
    const claimInTurn = async () => {
      const waitMs = Math.max(this.rate.leftMs, this.retries.resumeAt - performance.now());
      if (waitMs > 0) await pause(waitMs, term.signal);
      const claim = term.signal.aborted ? undefined : await makeClaim();
      if (claim) this.rate.spend(claim.ids.length);
      return claim;
    };
    const started = Promise.withResolvers<boolean>();
    const task = async () => {
      // A claim that got no answer may exist even so; only a new term recovers it.
      const claim = await this.claiming.add(claimInTurn).catch(this.giveUp);
      started.resolve(Boolean(claim));
      if (claim) await this.write(claim);
    };
    void (queue ? queue.add(() => this.batches.add(task)) : this.batches.add(task));
    return started.promise;
  }

  private async write(claim: Claim): Promise<void> {
    const { parts, processor, suspects } = this;
    const { claims, counters, limits, term } = parts;
    const batch = new Batch(claim, { ...parts, map: claims.map, processor, suspects, signal: term.signal });
    using claimedIds = parts.memory.createReservation('claims');
    claimedIds.resize(claim.ids.length * CLAIMED_ID_BYTES);
    this.uncountedBatches++;
    const began = performance.now();
    this.share.claimed(claim);
    await batch.run();
    const tookMs = performance.now() - began;
    if (batch.hasSent) this.share.written(claim, tookMs);
    if (term.valid) this.retries.note(batch, tookMs);
    for (const [name, count] of Object.entries(batch.counts)) counters.increment(name, count);
    // So that whoever waited for the last batch finds it counted.
    if (--this.uncountedBatches === 0) counters.write().catch(() => {});
    try {
      await claims.ack(claim, batch.settlement, { restMs: limits.restMs, retryMs: this.retries.retryMs });
      if (batch.settlement.withheld.length > 0) this.parts.gaps.tell();
      this.wakeup.notify();
    } catch (error) {
      this.giveUp(error);
      if (batch.hasSent) void this.handBack(claim.ids);
    }
  }

  private readonly giveUp = (error: unknown): void => {
    this.mapError ??= error;
    this.parts.term.end();
  };

  private async handBack(ids: string[]): Promise<void> {
    for (let attempt = 0; attempt < RECHECK_ATTEMPTS; attempt++) {
      try {
        return await this.parts.claims.recheck(ids);
      } catch {
        await pause(backoffMs(attempt), undefined, { ref: false });
      }
    }
  }
}
