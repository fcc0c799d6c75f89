import { isOutOfMemory } from '../redis/dial.ts';
import { messageOf } from '../support/problem.ts';
import { Wakeup } from '../support/waiting.ts';
import { finishIfOver } from './finish-if-over.ts';
import { reasonOf } from './job-errors.ts';
import type { JobKind } from './job-kind.ts';
import { JobQueues } from './queue/job-queues.ts';
import { JobWorker, type JobWorkerSettings } from './queue/job-worker.ts';
import { JobList } from './state/job-list.ts';
import type { JobType } from './state/job-record.ts';
import { JOBS_TAG } from './state/keys.ts';

const POLL_MS = 2000;
const WORKER_IDLE_MS = 30_000;
const WARN_EVERY_MS = 600_000;

export interface WorkerSupervisorSettings extends Omit<JobWorkerSettings, 'onError'> {
  /** The types of job that this process can work on. */
  kinds: Map<JobType, JobKind>;
  hasSchedules(): Promise<boolean>;
}

/** Watches the group's jobs, and runs BullMQ workers only while there is work for them. */
export class WorkerSupervisor {
  private readonly workers = new Map<JobType, { worker: JobWorker; neededAt: number }>();
  private readonly closed = new AbortController();
  private readonly wakeup = new Wakeup();
  private readonly list: JobList;
  private warnedAt = Number.NEGATIVE_INFINITY;
  private redisIsFull = false;
  private jobsAtLastPoll = new Set<string>();
  private readonly settings: WorkerSupervisorSettings;

  constructor(settings: WorkerSupervisorSettings) {
    this.settings = settings;
    const { store } = settings;
    this.list = new JobList(store);
    store.bus.on(JOBS_TAG, this.wakeup.notify, this.closed.signal);
    store.on('up', this.wakeup.notify).on('down', this.closeWorkers);
    void this.keepPolling();
  }

  async close(): Promise<void> {
    this.closed.abort();
    this.wakeup.notify();
    this.settings.store.off('up', this.wakeup.notify).off('down', this.closeWorkers);
    await this.closeWorkers();
  }

  /** Also when the store goes down: it may come back with older state, which no master may be ahead of. */
  private readonly closeWorkers = async (): Promise<void> => {
    const workers = [...this.workers.values()];
    this.workers.clear();
    await Promise.all(workers.map(({ worker }) => worker.close()));
  };

  private async keepPolling(): Promise<void> {
    while (!this.closed.signal.aborted) {
      if (!this.settings.store.problem) await this.poll().catch(this.onError);
      await this.wakeup.wait(POLL_MS);
    }
  }

  private async poll(): Promise<void> {
    const { kinds, hasSchedules } = this.settings;
    const needingMaster: [JobType, string][] = [];
    // A job that came after Redis last refused a write may well have room.
    const outOfMemory = this.redisIsFull ? this.jobsAtLastPoll : undefined;
    this.redisIsFull = false;
    const jobs = await this.list.unfinished();
    this.jobsAtLastPoll = new Set(jobs.map(({ id }) => id));
    for (const job of jobs) {
      // The queues stand still in a full Redis, so no worker would come to fail the job and free its staging.
      if (outOfMemory?.has(job.id))
        await job.decide('failed', { error: reasonOf('OOM command not allowed') });
      const fields = await finishIfOver(this.list, job);
      if (fields) needingMaster.push([fields.type, job.id]);
    }
    for (const [type, kind] of kinds) {
      const jobIds = new Set(needingMaster.filter(([other]) => other === type).map(([, id]) => id));
      const isNeeded = jobIds.size > 0 || (type === 'mapreduce' && (await hasSchedules()));
      const current = this.workers.get(type) ?? (isNeeded ? await this.startWorker(type, kind) : undefined);
      if (!current) continue;
      if (isNeeded) current.neededAt = performance.now();
      await current.worker.syncJobs(jobIds);
      if (performance.now() - current.neededAt < WORKER_IDLE_MS) continue;
      this.workers.delete(type);
      await current.worker.close();
    }
  }

  private async startWorker(type: JobType, kind: JobKind) {
    const { store } = this.settings;
    const { session } = store;
    const queues = await JobQueues.open(store, type);
    if (this.closed.signal.aborted || store.problem || store.session !== session) return void queues.close();
    const worker = new JobWorker(queues, kind, { ...this.settings, onError: this.onError });
    return this.workers.set(type, { worker, neededAt: performance.now() }).get(type);
  }

  /** A lost connection is not logged here, as the state store reports it. */
  private readonly onError = (error: unknown): void => {
    this.redisIsFull ||= isOutOfMemory(error);
    if (this.closed.signal.aborted || this.settings.store.problem) return;
    if (performance.now() - this.warnedAt < WARN_EVERY_MS) return;
    this.warnedAt = performance.now();
    this.settings.log.warn(`jobs are held up: ${messageOf(error)}`);
  };
}
