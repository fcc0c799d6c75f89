import { randomBytes } from 'node:crypto';
import { Script } from '../../redis/script.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { Refusal } from '../../support/refusal.ts';
import { JobRecord, type JobType, RECORD_VERSION } from './job-record.ts';
import { JOBS_TAG, jobsKey, recordScript } from './keys.ts';
import { Staging } from './staging.ts';
import { WorkItems } from './work-items.ts';

const CREATE = new Script(new URL('create.lua', import.meta.url));
const FINISH = recordScript(new URL('finish.lua', import.meta.url));
const FINISHED_JOBS_KEPT = 200;
const MAX_UNFINISHED_JOBS = 100;

export interface NewJob {
  id?: string;
  type: JobType;
  request: unknown;
  summary: object;
  outputPrefix?: string;
  local?: boolean;
}

export const newJobId = () => randomBytes(8).toString('hex');

/** The jobs of a group, from their creation until they are forgotten. */
export class JobList {
  private readonly unfinishedKey: string;
  private readonly finishedKey: string;
  private readonly store: StateStore;

  constructor(store: StateStore) {
    this.store = store;
    this.unfinishedKey = jobsKey(store, 'unfinished');
    this.finishedKey = jobsKey(store, 'finished');
  }

  async create({ id = newJobId(), type, request, summary, outputPrefix = '', local }: NewJob) {
    if ((await this.unfinished()).length >= MAX_UNFINISHED_JOBS) {
      const reason = `${MAX_UNFINISHED_JOBS} jobs are unfinished, which is the limit. Wait for some, or cancel some.`;
      throw new Refusal(429, 'too_many_jobs', reason);
    }
    const job = new JobRecord(this.store, id);
    const fields = {
      version: RECORD_VERSION,
      type,
      state: 'waiting',
      request: JSON.stringify(request),
      summary: JSON.stringify(summary),
      createdAt: new Date().toISOString(),
      ...(local && { local: 'true' }),
    };
    const args = [id, outputPrefix, ...Object.entries(fields).flat()];
    const holder = await this.store.run<string | null>(CREATE, [job.key, this.unfinishedKey], args);
    if (holder) {
      const reason = `Job ${holder} is still writing under a prefix that overlaps ${JSON.stringify(outputPrefix)}. Wait for it, or cancel it.`;
      throw new Refusal(409, 'output_in_use', reason);
    }
    this.store.bus.broadcast(JOBS_TAG);
    return job;
  }

  async unfinished(): Promise<JobRecord[]> {
    return this.records(await this.store.use((redis) => redis.hkeys(this.unfinishedKey)));
  }

  async finished(): Promise<JobRecord[]> {
    return this.records(await this.store.use((redis) => redis.lrange(this.finishedKey, 0, -1)));
  }

  /** Removes the staging of a job that has its verdict, then shows the verdict. Anyone may, any number of times. */
  async finish(job: JobRecord): Promise<void> {
    await new WorkItems(job).removeWorkingKeys();
    await new Staging(job).remove();
    const dropped = await this.store.run<string[]>(
      FINISH,
      [job.key, this.unfinishedKey, this.finishedKey],
      [job.id, new Date().toISOString(), FINISHED_JOBS_KEPT],
    );
    this.store.bus.broadcast(JOBS_TAG);
    for (const old of this.records(dropped)) {
      await old.counters().remove();
      await this.store.use((redis) => redis.unlink(old.key, old.part('items')));
    }
    await (await this.previousRun(job))?.counters().remove();
  }

  /** The run of the same schedule that ended before this one. */
  private async previousRun(job: JobRecord): Promise<JobRecord | undefined> {
    const scheduleOf = async (run: JobRecord) => JSON.parse((await run.read())?.summary ?? '{}').schedule;
    const schedule = await scheduleOf(job);
    if (schedule === undefined) return undefined;
    const finished = await this.finished();
    const at = finished.findIndex(({ id }) => id === job.id);
    for (const run of at < 0 ? [] : finished.slice(at + 1))
      if ((await scheduleOf(run)) === schedule) return run;
    return undefined;
  }

  private records(ids: string[]): JobRecord[] {
    return ids.map((id) => new JobRecord(this.store, id));
  }
}
