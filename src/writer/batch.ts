import type { ChangeMap } from '../change-map/change-map.ts';
import { type Claim, emptySettlement } from '../change-map/claims.ts';
import type { DeleteGuard } from '../delete-guard/delete-guard.ts';
import type { PlannedDelete } from '../delete-guard/planned-delete.ts';
import type { Render } from '../document/entry.ts';
import { describe } from '../document/fields.ts';
import type { BulkTarget } from '../search-index/bulk.ts';
import { type BulkAction, bulkBytesOf } from '../search-index/bulk-body.ts';
import type { FieldWatch } from '../search-index/field-watch.ts';
import type { MemoryAccount } from '../support/memory-budget.ts';
import { type Problem, problemOf } from '../support/problem.ts';
import { clearConsumedChunks, ReadBudget } from '../support/read-budget.ts';
import type { BulkProcessor, Fault } from './bulk-processor.ts';
import type { Decision, WriterSource } from './decision.ts';
import type { LineageRecorder } from './lineage-recorder.ts';
import type { Suspects } from './suspects.ts';

export interface BatchParts {
  source: WriterSource;
  map: ChangeMap;
  render: Render;
  deleteGuard: Pick<DeleteGuard, 'selectDeferred'>;
  lineage: LineageRecorder;
  bulk: Pick<BulkTarget, 'canHold'>;
  processor: BulkProcessor;
  suspects: Suspects;
  fieldWatch: FieldWatch;
  memory: MemoryAccount;
  /** Ends a wait for memory. */
  signal: AbortSignal;
}

/** The context and the fix for an error without a problem of its own, by the stage of the batch that threw it. */
const STAGE_PROBLEMS = {
  read: {
    cause: 'Entries cannot be read from the grid',
    fix: 'Check the grid and its log. The river keeps trying.',
  },
  guard: {
    cause: 'The delete guard cannot check the deletes of a batch',
    fix: 'Check the state store (--redis) and the feed of the river. The river keeps trying.',
  },
  send: {
    cause: 'A bulk request to Elasticsearch failed',
    fix: 'Check the search server and any proxy before it. The river keeps trying.',
  },
} satisfies Record<string, Problem>;

/** Reads and writes the ids of one claim, and keeps account of what became of each. */
export class Batch {
  readonly settlement = emptySettlement();
  readonly counts = { indexed: 0, deleted: 0, skipped: 0 };
  /** An id that an outage held up, with that outage. */
  stuck: { id: string; problem: Problem } | undefined;
  /** The number of ids that wait for a model or a cached module. */
  deferredCount = 0;
  hasSent = false;
  private firstFailure: Problem | undefined;
  private readonly plannedDeletes: PlannedDelete[] = [];
  private readonly staleRoutings = new Map<string, string[]>();
  private readonly deletedRoutings = new Map<string, string[]>();
  private actions: BulkAction[] = [];
  private bytes = 0;
  readonly claim: Claim;
  private readonly parts: BatchParts;
  private readonly budget: ReadBudget;

  constructor(claim: Claim, parts: BatchParts) {
    this.claim = claim;
    this.parts = parts;
    // A batch that waited for memory while it held documents could deadlock with another one.
    this.budget = new ReadBudget(parts.memory.createReservation('batches'), parts.signal, () =>
      this.sendRetained(),
    );
  }

  async run(): Promise<void> {
    using budget = this.budget;
    // What was read before a failure is still written. If the lease has run out, the ids are left to be retried.
    await this.read().catch((error) => this.recordFailure('read', error));
    budget.releaseChunk();
    await this.addPermittedDeletes().catch((error) => this.recordFailure('guard', error));
    await this.send().catch((error) => this.recordFailure('send', error));
    // A routing that stays on record only costs a delete at the next write.
    await this.parts.lineage.forget(this.claim, this.deletedRoutings).catch(() => {});
    this.parts.suspects.forget(this.settlement.done);
    this.retryUnsettledIds();
  }

  /** Keeps the first failure of the batch, since later ones may be its consequences. */
  private recordFailure(stage: keyof typeof STAGE_PROBLEMS, error: unknown): Problem {
    const { cause, fix } = STAGE_PROBLEMS[stage];
    this.firstFailure ??= problemOf(error, cause, fix);
    return this.firstFailure;
  }

  private async read(): Promise<void> {
    const { source, map, render } = this.parts;
    for await (const decisions of clearConsumedChunks(source.decide(this.claim, map, render, this.budget))) {
      await this.applyDecisions(decisions);
      if (this.bytes >= this.parts.processor.pace.bytes) await this.sendRetained();
    }
  }

  private async applyDecisions(decisions: Decision[]): Promise<void> {
    for (const decision of await this.recordLineage(decisions.map(this.unlessHeldUp))) this.take(decision);
    this.budget.retain(this.bytes);
  }

  /** Sends the actions so far and releases their memory. A rejection ends the read. */
  private async sendRetained(): Promise<void> {
    try {
      await this.send();
    } catch (error) {
      this.recordFailure('send', error);
      throw error;
    }
    this.budget.retain(0);
  }

  private readonly unlessHeldUp = (decision: Decision): Decision => {
    if (decision.action !== 'fail' || !decision.isDeferred) return decision;
    const { id, outage } = decision;
    this.deferredCount++;
    this.stuck ??= outage && {
      id,
      problem: { ...outage, fix: `${outage.fix} One entry that waits is ${describe(id)}.` },
    };
    return { id, action: 'postpone' };
  };

  /** Gives the decisions that still stand. */
  private async recordLineage(decisions: Decision[]): Promise<Decision[]> {
    const { lineage, bulk } = this.parts;
    if (!lineage.appliesTo(this.claim)) return decisions;
    const { overtaken, staleRoutings } = await lineage.record(
      this.claim,
      decisions.filter(({ id }) => bulk.canHold(id)),
    );
    for (const [id, routings] of staleRoutings) this.staleRoutings.set(id, routings);
    for (const version of overtaken.values()) this.noteIndexVersion(version);
    return decisions.map((each) => (overtaken.has(each.id) ? { id: each.id, action: 'postpone' } : each));
  }

  private noteIndexVersion(version: number): void {
    this.settlement.indexVersion = Math.max(this.settlement.indexVersion, version);
  }

  private take(decision: Decision): void {
    const { id } = decision;
    const { done, retry } = this.settlement;
    if (decision.action === 'delete' && decision.why === 'skipped') this.counts.skipped++;
    if (decision.action === 'index') this.add(decision);
    else if (decision.action === 'fail') this.fail(id, decision.reason, decision.mayPass);
    else if (decision.action === 'postpone') retry.push(id);
    else if (decision.action === 'leave' || this.claim.isLoad(id) || !this.parts.bulk.canHold(id))
      done.push(id);
    else if (decision.isRequested) this.add({ id });
    else this.plannedDeletes.push({ id, why: decision.why, results: decision.results });
  }

  /** This step runs after all reads, so that the delete guard learns of any source clear that they could have seen. */
  private async addPermittedDeletes(): Promise<void> {
    const { plannedDeletes, settlement } = this;
    if (plannedDeletes.length === 0) return;
    settlement.withheld = await this.parts.deleteGuard.selectDeferred(plannedDeletes);
    const deferred = new Set(settlement.withheld);
    for (const { id } of plannedDeletes) if (!deferred.has(id)) this.add({ id });
  }

  private fail(id: string, reason: string, mayPass = false): void {
    this.settlement.failed.push([id, reason, mayPass]);
  }

  private add(action: BulkAction): void {
    const staleRoutings = action.source ? undefined : this.staleRoutings.get(action.id);
    // In a routed index it has no copy, and its record stops an older claim as a tombstone would.
    if (staleRoutings?.length === 0) return void this.settlement.done.push(action.id);
    if (staleRoutings) action.staleRoutings = staleRoutings;
    this.actions.push(action);
    this.bytes += bulkBytesOf(action);
  }

  /**
   * The old copies of a document whose routing changed are deleted in a second request, once the index has confirmed
   * the new copy. If the index rejects the new copy, the old one stays.
   */
  private async send(): Promise<void> {
    const { actions, claim } = this;
    const { processor, fieldWatch } = this.parts;
    this.actions = [];
    this.bytes = 0;
    this.hasSent ||= actions.length > 0;
    const moved = new Map<string, BulkAction>();
    await processor.write(actions, claim.version, (action, fault) => {
      if (!fault && action.source && this.staleRoutings.get(action.id)?.length) moved.set(action.id, action);
      else this.record(action, fault);
    });
    const deletes = [...moved.keys()].map((id) => ({ id, staleRoutings: this.staleRoutings.get(id) }));
    await processor.write(deletes, claim.version, ({ id }, fault) =>
      this.record(moved.get(id) as BulkAction, fault),
    );
    await fieldWatch.check();
  }

  private readonly record = ({ id, source }: BulkAction, fault?: Fault): void => {
    const { settlement } = this;
    if (!fault) {
      settlement.done.push(id);
      this.counts[source ? 'indexed' : 'deleted']++;
      const staleRoutings = this.staleRoutings.get(id);
      if (staleRoutings?.length) this.deletedRoutings.set(id, staleRoutings);
      if (source) this.parts.fieldWatch.observe(source);
    } else if (fault.kind === 'rejected') this.fail(id, fault.reason);
    else if (fault.kind === 'unexplained' && this.parts.suspects.keepsFailing(id))
      this.fail(id, `${fault.error.message}, while it takes other writes. This one is tried again`, true);
    else {
      settlement.retry.push(id);
      if (fault.kind === 'unanswered') settlement.unanswered.push(id);
      if (fault.kind === 'conflict') this.noteIndexVersion(fault.indexVersion);
      else this.stuck ??= { id, problem: fault.error.problem };
    }
  };

  /** A read that failed is not an absent entry: every id without a result is tried again. */
  private retryUnsettledIds(): void {
    const { done, failed, withheld, retry } = this.settlement;
    if (done.length + failed.length + withheld.length + retry.length === this.claim.ids.length) return;
    const settled = new Set([...done, ...withheld, ...retry, ...failed.map(([id]) => id)]);
    const rest = this.claim.ids.filter((id) => !settled.has(id));
    if (rest.length === 0) return;
    retry.push(...rest);
    const id = rest[0] as string;
    const problem =
      this.firstFailure ?? this.recordFailure('read', `Grid.read returned no result for id ${describe(id)}`);
    this.stuck ??= { id, problem };
  }
}
