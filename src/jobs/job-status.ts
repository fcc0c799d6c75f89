import type { JobOverview, JobStatus } from '../replies/jobs.ts';
import type { Problem } from '../support/problem.ts';
import { type JobRecord, type JobType, PHASES, type RecordFields } from './state/job-record.ts';

export type { JobOverview, JobStatus };

/** Status is polled while a job runs, so it shows all of a great many counters only at the end. */
const COUNTERS_WHILE_RUNNING = 1000;

const UNTAKEN_MS = 10_000;
const WHO_CAN: Record<JobType, string> = {
  mapreduce: 'Start "grid-river worker", or a sidecar with --modules and without --no-worker.',
  verify: 'Start a sidecar without --no-worker.',
};

function problemOf({ problem, state, createdAt, type }: RecordFields): Problem | null {
  if (problem) return JSON.parse(problem);
  if (state !== 'waiting' || Date.now() - Date.parse(createdAt) < UNTAKEN_MS) return null;
  return { cause: 'No worker has taken the job', fix: WHO_CAN[type] };
}

export function overviewOf(id: string, fields: RecordFields): JobOverview {
  const count = (name: keyof RecordFields) => Number(fields[name] ?? 0);
  const phase = PHASES.find((name) => name === fields.phase);
  return {
    id,
    type: fields.type,
    ...JSON.parse(fields.summary),
    state: fields.state,
    progress: {
      phase: fields.phase ?? null,
      done: count('done'),
      total: count('items'),
      splitting: phase !== undefined && !fields.verdict && !fields[`${phase}:split`],
      keys: count('map:members') + count('verify:members'),
      read: count('read'),
      skipped: count('skipped'),
      shuffleBytes: count('shuffleBytes'),
      written: count('written'),
    },
    master: fields.master ?? null,
    problem: problemOf(fields),
    error: fields.error ?? null,
    result: JSON.parse(fields.result ?? 'null'),
    createdAt: fields.createdAt,
    startedAt: fields.startedAt ?? null,
    finishedAt: fields.finishedAt ?? null,
  };
}

export async function statusOf(job: JobRecord): Promise<JobStatus | undefined> {
  const fields = await job.read();
  if (!fields) return undefined;
  const counters = await job.counters().read(fields.finishedAt ? undefined : COUNTERS_WHILE_RUNNING);
  return { ...overviewOf(job.id, fields), counters: Object.fromEntries(counters) };
}
