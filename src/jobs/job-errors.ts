import { isOutOfMemory } from '../redis/dial.ts';
import { messageOf, ProblemError } from '../support/problem.ts';
import type { JobRecord } from './state/job-record.ts';

const OUTAGE_LIMIT_MS = 60_000;

/** A full Redis is no outage to wait out: the staging may be what fills it, and only the job's end frees that. */
export function isOutage(error: unknown): error is ProblemError {
  return error instanceof ProblemError && !isOutOfMemory(error);
}

export function reasonOf(error: unknown): string {
  if (isOutOfMemory(error))
    return "Redis has no memory left for the job's staging. Raise maxmemory, or export a combine function.";
  return error instanceof ProblemError ? `${error.message}. ${error.problem.fix}` : messageOf(error);
}

/** Shows an outage in the job's status, and fails a job that has made no progress for too long. */
export async function noteOutage(job: JobRecord, error: ProblemError): Promise<void> {
  const fields = await job.read();
  const since = Number(fields?.problemSince ?? Date.now());
  await job.update('unfinished', { problem: JSON.stringify(error.problem), problemSince: String(since) });
  if (fields?.local || Date.now() - since > OUTAGE_LIMIT_MS)
    await job.decide('failed', { error: reasonOf(error) });
}
