import { Counters } from '../../counters/counters.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { JOBS_TAG, jobsKey, recordScript } from './keys.ts';

const UPDATE = recordScript(new URL('update.lua', import.meta.url));
export const RECORD_VERSION = '1';

export type JobType = 'mapreduce' | 'verify';
export type Verdict = 'completed' | 'failed' | 'cancelled';
export const PHASES = ['map', 'reduce', 'verify'] as const;
export type Phase = (typeof PHASES)[number];

/** What items add up in their job's record. */
export type Statistic = 'read' | 'skipped' | 'shuffleBytes' | 'written';

export type RecordFields = {
  version: string;
  type: JobType;
  state: 'waiting' | 'running' | Verdict;
  /** JSON, as submitted. It may hold secrets; `summary` is what replies show of it. */
  request?: string;
  summary: string;
  createdAt: string;
  startedAt?: string;
  finishedAt?: string;
  /** Set once. It becomes the state when results are published and staging is removed. */
  verdict?: Verdict;
  /** The token of the current master, and its node. */
  term?: string;
  master?: string;
  /** Set if one process runs the whole job. */
  local?: string;
  phase?: Phase | 'publish';
  /** Whether map output goes to reducers, as the first master found. */
  shuffles?: string;
  error?: string;
  problem?: string;
  problemSince?: string;
  result?: string;
} & Partial<Record<Statistic | 'items' | 'done' | `${Phase}:${'members' | 'items' | 'split'}`, string>>;

/** Thrown at a master or worker whose job has been decided, or taken over by another master. */
export class Superseded extends Error {}

export function stagingLost(): Error {
  return new Error(
    "Redis lost some of the job's staging. Set maxmemory-policy to noeviction and run it again.",
  );
}

/** One job's hash in Redis. With a `term`, changes go through only while that master is the current one. */
export class JobRecord {
  readonly key: string;
  readonly store: StateStore;
  readonly id: string;
  readonly term: string;

  constructor(store: StateStore, id: string, term = '') {
    this.store = store;
    this.id = id;
    this.term = term;
    this.key = jobsKey(store, `job:${id}`);
  }

  /** The key of something else that belongs to the job. */
  part(name: string): string {
    return `${this.key}:${name}`;
  }

  counters(shard = ''): Counters {
    return new Counters(this.store, JOBS_TAG, shard, `job:${this.id}:counters`);
  }

  async read(): Promise<RecordFields | undefined> {
    const fields = await this.store.use((redis) => redis.hgetall(this.key));
    return fields.version === RECORD_VERSION ? (fields as RecordFields) : undefined;
  }

  /** False if the job is past that stage. */
  async update(stage: 'open' | 'unfinished', fields: Partial<RecordFields>): Promise<boolean> {
    const pairs = Object.entries(fields).flat() as string[];
    return (await this.store.run(UPDATE, [this.key], [this.term, stage, ...pairs])) === 1;
  }

  async updateOrStop(stage: 'open' | 'unfinished', fields: Partial<RecordFields>): Promise<void> {
    if (!(await this.update(stage, fields))) throw new Superseded();
  }

  /** False if the job already has a verdict. */
  async decide(verdict: Verdict, fields: Partial<RecordFields> = {}): Promise<boolean> {
    const decided = await this.update('open', { ...fields, verdict });
    if (decided) this.store.bus.broadcast(JOBS_TAG);
    return decided;
  }
}
