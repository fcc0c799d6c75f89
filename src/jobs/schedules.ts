import { z } from 'zod';
import type { Schedule } from '../replies/jobs.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { messageOf } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';
import { duration } from '../support/settings.ts';
import { unlessAborted } from '../support/waiting.ts';
import { type MapReduceRequest, parseRequest, parseSettings } from './map-reduce/request.ts';
import { JobQueues, REMOVE_WHEN_DONE } from './queue/job-queues.ts';
import { JobList } from './state/job-list.ts';
import { JOBS_TAG, jobsKey } from './state/keys.ts';

export type { Schedule };

const QUEUE_TIMEOUT_MS = 5000;
const NAME = /^\w[\w.-]{0,99}$/;

export const timingSettings = z
  .looseObject(
    {
      every: duration('1s', '366d').optional(),
      cron: z.string('must be a cron expression such as "0 3 * * *"').trim().min(1).max(200).optional(),
      timezone: z.string('must be a name such as "Europe/Oslo"').optional(),
    },
    'must be an object',
  )
  .refine(
    ({ every, cron }) => (every === undefined) !== (cron === undefined),
    'must have either "every" or "cron"',
  );

interface StoredSchedule {
  version: 1;
  timing: Pick<Schedule, 'every' | 'cron' | 'timezone'>;
  request: unknown;
}

/** Map-reduce jobs that repeat. BullMQ keeps the time; the requests stay here, out of the queue. */
export class Schedules {
  private readonly key: string;
  private readonly store: StateStore;
  private readonly check: (request: MapReduceRequest) => Promise<void>;

  constructor(store: StateStore, check: (request: MapReduceRequest) => Promise<void>) {
    this.store = store;
    this.check = check;
    this.key = jobsKey(store, 'schedules');
  }

  /** `body` is a job with `every` or `cron`. */
  async put(name: string, body: unknown): Promise<{ name: string; created: boolean }> {
    const refuse = (reason: string) => new Refusal(400, 'invalid_schedule', reason);
    if (!NAME.test(name))
      throw refuse("A schedule's name is up to 100 letters, digits, dots, dashes and underscores");
    const { every, cron, timezone, ...request } = parseSettings(timingSettings, body);
    await this.check(parseRequest(request));
    const repeat =
      cron === undefined ? { every: Math.round(every as number) } : { pattern: cron, tz: timezone ?? 'UTC' };
    try {
      if (timezone !== undefined) new Intl.DateTimeFormat('en', { timeZone: timezone });
      if (cron !== undefined && !(await import('bullmq')).defaultRepeatStrategy(Date.now(), repeat))
        throw new Error('that time never comes');
    } catch (error) {
      throw refuse(`"cron" or "timezone" is not valid: ${messageOf(error)}`);
    }
    const stored: StoredSchedule = {
      version: 1,
      timing: { every: (body as StoredSchedule['timing']).every, cron, timezone },
      request,
    };
    const added = await this.store.use((redis) => redis.hset(this.key, name, JSON.stringify(stored)));
    const tick = { name: 'start', data: { schedule: name }, opts: REMOVE_WHEN_DONE };
    await this.withQueues(({ masters }) => masters.upsertJobScheduler(name, repeat, tick));
    this.store.bus.broadcast(JOBS_TAG);
    return { name, created: added === 1 };
  }

  async list(): Promise<Schedule[]> {
    const all = Object.entries(await this.store.use((redis) => redis.hgetall(this.key))).sort();
    if (all.length === 0) return [];
    const schedulers = await this.withQueues(({ masters }) => masters.getJobSchedulers());
    return all.map(([name, json]) => {
      const { timing, request }: StoredSchedule = JSON.parse(json);
      const next = schedulers.find(({ key }) => key === name)?.next;
      return {
        name,
        ...timing,
        ...parseRequest(request).summary,
        next: next ? new Date(next).toISOString() : null,
      };
    });
  }

  /** A run that is under way goes on. */
  async remove(name: string): Promise<void> {
    if (!(await this.store.use((redis) => redis.hdel(this.key, name))))
      throw new Refusal(404, 'schedule_not_found', `There is no schedule named ${JSON.stringify(name)}`);
    await this.withQueues(({ masters }) => masters.removeJobScheduler(name));
  }

  async any(): Promise<boolean> {
    return (await this.store.use((redis) => redis.exists(this.key))) === 1;
  }

  /** Starts the run that is due, unless the last one is still going. */
  async start(name: string): Promise<void> {
    const json = await this.store.use((redis) => redis.hget(this.key, name));
    if (!json) return void (await this.withQueues(({ masters }) => masters.removeJobScheduler(name)));
    const { request }: StoredSchedule = JSON.parse(json);
    const { summary, output } = parseRequest(request);
    await new JobList(this.store)
      .create({
        type: 'mapreduce',
        request,
        summary: { ...summary, schedule: name },
        outputPrefix: output.prefix,
      })
      .catch((error) => {
        if (!(error instanceof Refusal)) throw error;
      });
  }

  private async withQueues<T>(use: (queues: JobQueues) => Promise<T>): Promise<T> {
    using queues = await JobQueues.open(this.store, 'mapreduce');
    return await this.store.use(() => unlessAborted(use(queues), AbortSignal.timeout(QUEUE_TIMEOUT_MS)));
  }
}
