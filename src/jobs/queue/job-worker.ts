import type { Job } from 'bullmq';
import type { Logger } from 'pino';
import type { StateStore } from '../../state-store/state-store.ts';
import { unlessAborted } from '../../support/waiting.ts';
import { attemptItem, ITEM_ATTEMPTS } from '../attempt-item.ts';
import type { JobKind } from '../job-kind.ts';
import { leadJob } from '../lead-job.ts';
import { JobRecord } from '../state/job-record.ts';
import { WorkItems } from '../state/work-items.ts';
import { Consumer } from './consumer.ts';
import type { JobQueues, Message } from './job-queues.ts';

/** Masters mostly wait. */
const MASTERS_AT_ONCE = 16;
const MAX_DEATHS_PER_ITEM = 10;

export interface JobWorkerSettings {
  store: StateStore;
  nodeId: string;
  log: Logger;
  /** How many items of one type run at once. */
  concurrency: number;
  onSchedule(name: string): Promise<void>;
  onError(error: unknown): void;
}

/** Consumes both queues of one type of job, for as long as there is work and the state store stays connected. */
export class JobWorker {
  private readonly ended = new AbortController();
  private readonly attempts = new Map<AbortController, string>();
  private readonly consumers: Consumer[];
  private readonly queues: JobQueues;
  private readonly kind: JobKind;
  private readonly settings: JobWorkerSettings;

  constructor(queues: JobQueues, kind: JobKind, settings: JobWorkerSettings) {
    this.queues = queues;
    this.kind = kind;
    this.settings = settings;
    const { concurrency, onError } = settings;
    this.consumers = [
      new Consumer(queues, {
        queue: 'masters',
        concurrency: MASTERS_AT_ONCE,
        handle: (message) => this.lead(message),
        onError,
      }),
      new Consumer(queues, { queue: 'items', concurrency, handle: (message) => this.work(message), onError }),
    ];
  }

  /** Sees that each of these jobs has a master, and stops work on jobs that are over. */
  async syncJobs(jobIds: Set<string>): Promise<void> {
    for (const [attempt, id] of [...this.attempts]) {
      // The job may be newer than the list.
      if (!jobIds.has(id) && !(await new JobRecord(this.settings.store, id).update('open', {})))
        attempt.abort();
    }
    this.kind.keepOnly?.(jobIds);
    for (const id of jobIds) await unlessAborted(this.queues.requestMaster(id), this.ended.signal);
  }

  async close(): Promise<void> {
    this.ended.abort();
    for (const attempt of this.attempts.keys()) attempt.abort();
    await Promise.all(this.consumers.map((consumer) => consumer.close()));
    this.queues.close();
    this.kind.keepOnly?.(new Set());
  }

  private async lead({ data: { job: id, schedule } }: Job<Message>): Promise<'done' | 'again'> {
    const { store, nodeId, log, onSchedule, onError } = this.settings;
    const { signal } = this.ended;
    try {
      if (id === undefined) await onSchedule(schedule as string);
      else {
        const job = new JobRecord(store, id);
        const dispatch = (items: number[]) =>
          unlessAborted(
            store.use(() => this.queues.dispatch(id, items)),
            signal,
          );
        await leadJob(job, { kind: this.kind, nodeId, dispatch, signal });
        const { verdict, error } = (await job.read()) ?? {};
        if (verdict) log[error ? 'warn' : 'info']({ job: id, error }, `job ${verdict}`);
      }
    } catch (error) {
      onError(error);
      return 'again';
    }
    return signal.aborted && id !== undefined ? 'again' : 'done';
  }

  private async work(message: Job<Message>): Promise<'done' | 'again'> {
    if (this.ended.signal.aborted) return 'again';
    const { store, nodeId, onError } = this.settings;
    const { job: id, item } = message.data as Required<Message>;
    const job = new JobRecord(store, id);
    const attempt = new AbortController();
    this.attempts.set(attempt, id);
    const isLast = message.attemptsMade + 1 >= ITEM_ATTEMPTS;
    const outcome = await (message.stalledCounter >= MAX_DEATHS_PER_ITEM
      ? this.giveUp(job, item)
      : attemptItem(job, { kind: this.kind, nodeId, item, isLast, signal: attempt.signal })
    ).catch(onError);
    this.attempts.delete(attempt);
    if (outcome !== 'failed') return outcome === 'settled' ? 'done' : 'again';
    // Behind all other items, a job that fails on each would try every one twice before it ends.
    await message.changePriority({ priority: 0 }).catch(onError);
    throw new Error('the attempt failed');
  }

  private async giveUp(job: JobRecord, item: number): Promise<'settled'> {
    const error = `${MAX_DEATHS_PER_ITEM} workers died or froze while on item ${item}. Look for the cause in their logs.`;
    if (await new WorkItems(job).note(item, 'failed', this.settings.nodeId, error))
      await job.decide('failed', { error });
    return 'settled';
  }
}
