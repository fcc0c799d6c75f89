import type { Logger } from 'pino';
import type { GridContext } from '../grid-listener/grid.ts';
import type { ItemStatus } from '../replies/jobs.ts';
import { modulePath } from '../sandbox/module-path.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { Refusal } from '../support/refusal.ts';
import { BARE_NAME } from '../support/secrets.ts';
import type { JobKind } from './job-kind.ts';
import { type JobOverview, type JobStatus, overviewOf, statusOf } from './job-status.ts';
import { MapReduceJob } from './map-reduce/map-reduce-job.ts';
import { checkOutput } from './map-reduce/output-guard.ts';
import { type MapReduceRequest, parseRequest } from './map-reduce/request.ts';
import { Schedules } from './schedules.ts';
import { JobList } from './state/job-list.ts';
import { JobRecord, type JobType, type RecordFields } from './state/job-record.ts';
import { WorkItems } from './state/work-items.ts';
import { type VerifiableRivers, VerifyJob } from './verify-job.ts';
import { WorkerSupervisor } from './worker-supervisor.ts';

const JOB_ID = /^[\da-f]{16}$/;

export interface JobSystemSettings {
  store: StateStore;
  gridContext: GridContext;
  modulesDirectory?: string | undefined;
  nodeId: string;
  log: Logger;
  /** Whether this process is a worker: for map-reduce if it has modules, for verification if it has rivers. */
  work: boolean;
  rivers?: VerifiableRivers | undefined;
  /** How many items of one type it runs at once (1). */
  concurrency?: number | undefined;
}

/** The jobs of a group of sidecars and workers, as any one of them sees them. */
export class JobSystem {
  readonly schedules: Schedules;
  private readonly jobs: JobList;
  private readonly supervisor: WorkerSupervisor;
  private readonly settings: JobSystemSettings;

  constructor(settings: JobSystemSettings) {
    this.settings = settings;
    const { store, gridContext, modulesDirectory, nodeId, log, work, rivers, concurrency = 1 } = settings;
    this.jobs = new JobList(store);
    this.schedules = new Schedules(store, (request) => this.check(request));
    const kinds = new Map<JobType, JobKind>();
    if (work && modulesDirectory) kinds.set('mapreduce', new MapReduceJob(gridContext, modulesDirectory));
    if (work && rivers) kinds.set('verify', new VerifyJob(rivers));
    this.supervisor = new WorkerSupervisor({
      store,
      nodeId,
      log,
      concurrency,
      kinds,
      hasSchedules: () => this.schedules.any(),
      onSchedule: (name) => this.schedules.start(name),
    });
  }

  async submit(body: unknown): Promise<{ id: string }> {
    const request = parseRequest(body);
    await this.check(request);
    const { summary, output } = request;
    const { id } = await this.jobs.create({
      type: 'mapreduce',
      request: body,
      summary,
      outputPrefix: output.prefix,
    });
    return { id };
  }

  async submitVerify(river: string, { repair = false } = {}): Promise<{ id: string }> {
    const request = { river, repair };
    const { id } = await this.jobs.create({ type: 'verify', request, summary: request });
    return { id };
  }

  async get(id: string): Promise<JobStatus> {
    return (await statusOf(this.record(id))) ?? this.notFound(id);
  }

  /** Newest first. */
  async list(): Promise<JobOverview[]> {
    const overviews = new Map<string, JobOverview>();
    const records = [...(await this.jobs.unfinished()), ...(await this.jobs.finished())];
    for (const [at, fields] of (await Promise.all(records.map((job) => job.read()))).entries()) {
      const { id } = records[at] as JobRecord;
      if (fields) overviews.set(id, overviewOf(id, fields));
    }
    return [...overviews.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  }

  async items(id: string): Promise<ItemStatus[]> {
    const job = this.record(id);
    const { verdict } = await this.fieldsOf(job);
    const wasDropped = ({ state }: ItemStatus) => verdict && (state === 'waiting' || state === 'active');
    const statuses = await new WorkItems(job).statuses();
    return statuses.map((status) => (wasDropped(status) ? { ...status, state: 'cancelled' } : status));
  }

  /** Resolves once the staging is gone. A job that has already ended stays as it is. */
  async cancel(id: string): Promise<JobStatus> {
    const job = this.record(id);
    await job.decide('cancelled');
    const { verdict, finishedAt } = await this.fieldsOf(job);
    if (verdict === 'completed' && !finishedAt)
      throw new Refusal(
        409,
        'job_publishing',
        `Job ${id} is publishing its results, so it is too late to cancel it`,
      );
    if (!finishedAt) await this.jobs.finish(job);
    return this.get(id);
  }

  /** Hands unfinished work back to the other workers. Call it before the store is closed. */
  close(): Promise<void> {
    return this.supervisor.close();
  }

  private async check(request: MapReduceRequest): Promise<void> {
    const { store, gridContext, modulesDirectory, work } = this.settings;
    // A sidecar that leaves the work to others need not have the modules.
    if (work || modulesDirectory || !BARE_NAME.test(request.module))
      modulePath(modulesDirectory, request.module);
    await checkOutput(request, store, gridContext);
  }

  private record(id: string): JobRecord {
    return JOB_ID.test(id) ? new JobRecord(this.settings.store, id) : this.notFound(id);
  }

  private async fieldsOf(job: JobRecord): Promise<RecordFields> {
    return (await job.read()) ?? this.notFound(job.id);
  }

  private notFound(id: string): never {
    throw new Refusal(404, 'job_not_found', `There is no job ${JSON.stringify(id)}; GET /_jobs lists them`);
  }
}
