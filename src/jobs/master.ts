import { Wakeup } from '../support/waiting.ts';
import type { JobRecord, Phase } from './state/job-record.ts';
import { WorkItems } from './state/work-items.ts';

/** Splitting waits while this many items are queued or running. */
export const MAX_PENDING_ITEMS = 64;
export const MAX_BATCH_SIZE = 5000;
const POLL_MS = 500;
const REDISPATCH_MS = 5000;

/** Hands items to the workers. An item that is already queued is not queued again. */
export type Dispatch = (items: number[]) => Promise<void>;

/** Small at first, so that a small job spreads over the workers too, and never a large share of the job. */
function growingBatchSize(membersSoFar: number): number {
  return Math.min(MAX_BATCH_SIZE, Math.max(10, Math.floor(membersSoFar / 16)));
}

/** One master's term over a job: splits it into items and waits for them. It keeps nothing that a successor needs. */
export class Master {
  readonly items: WorkItems;
  private readonly committed = new Wakeup();
  private dispatchedAt = Number.NEGATIVE_INFINITY;
  readonly job: JobRecord;
  readonly request: unknown;
  private readonly dispatch: Dispatch;
  readonly signal: AbortSignal;

  constructor(job: JobRecord, request: unknown, dispatch: Dispatch, signal: AbortSignal) {
    this.job = job;
    this.request = request;
    this.dispatch = dispatch;
    this.signal = signal;
    this.items = new WorkItems(job);
    job.store.bus.on(job.key, this.committed.notify, signal);
    signal.addEventListener('abort', this.committed.notify, { once: true });
  }

  /** Resolves when every distinct member has been worked on exactly once. */
  async runPhase(
    phase: Phase,
    pages: () => AsyncIterable<string[]> | Iterable<string[]>,
    batchSize?: number,
  ): Promise<void> {
    if (!(await this.job.read())?.[`${phase}:split`]) {
      await this.job.updateOrStop('open', { phase });
      await this.split(phase, pages(), batchSize);
    }
    await this.untilPendingBelow(1);
  }

  private async split(phase: Phase, pages: AsyncIterable<string[]> | Iterable<string[]>, batchSize?: number) {
    const waiting: string[] = [];
    let size = batchSize ?? growingBatchSize(0);
    const addItem = async () => {
      await this.untilPendingBelow(MAX_PENDING_ITEMS);
      const { item, total } = await this.items.add(phase, waiting.splice(0, size));
      size = batchSize ?? growingBatchSize(total);
      if (item > 0) await this.dispatch([item]);
    };
    for await (const page of pages) {
      this.signal.throwIfAborted();
      for (const member of page) waiting.push(member);
      while (waiting.length >= size) await addItem();
    }
    if (waiting.length > 0) await addItem();
    await this.items.closeSplit(phase);
  }

  private async untilPendingBelow(limit: number): Promise<void> {
    for (;;) {
      this.signal.throwIfAborted();
      const pending = await this.items.pending();
      // An earlier master may have died between recording an item and queueing it.
      if (performance.now() - this.dispatchedAt > REDISPATCH_MS) {
        this.dispatchedAt = performance.now();
        await this.dispatch(pending);
      }
      if (pending.length < limit) return;
      await this.committed.wait(POLL_MS);
      await this.job.updateOrStop('open', {});
    }
  }
}
