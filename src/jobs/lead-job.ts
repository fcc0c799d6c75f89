import { randomUUID } from 'node:crypto';
import { ProblemError } from '../support/problem.ts';
import { pause, ScopedAbortController } from '../support/waiting.ts';
import { isOutage, noteOutage, reasonOf } from './job-errors.ts';
import type { JobKind } from './job-kind.ts';
import { type Dispatch, Master } from './master.ts';
import { JobList } from './state/job-list.ts';
import { JobRecord, Superseded } from './state/job-record.ts';

const RETRY_MS = 1000;

export interface Leadership {
  kind: JobKind;
  nodeId: string;
  dispatch: Dispatch;
  signal: AbortSignal;
}

/** Takes a job over and leads it to its end. Returns early if the signal aborts or another master takes over. */
export async function leadJob(
  record: JobRecord,
  { kind, nodeId, dispatch, signal }: Leadership,
): Promise<void> {
  const before = await record.read();
  if (!before?.request) return;
  const job = new JobRecord(record.store, record.id, randomUUID());
  const startedAt = before.startedAt ?? new Date().toISOString();
  if (!(await record.update('unfinished', { term: job.term, master: nodeId, state: 'running', startedAt })))
    return;
  using termEnded = new ScopedAbortController();
  const master = new Master(
    job,
    JSON.parse(before.request),
    dispatch,
    AbortSignal.any([signal, termEnded.signal]),
  );

  async function waitOut(outage: ProblemError): Promise<void> {
    await noteOutage(job, outage);
    await pause(RETRY_MS, signal);
  }

  async function decide(): Promise<void> {
    try {
      await kind.plan(master);
      await master.items.count(nodeId);
      await job.decide('completed');
    } catch (error) {
      if (error instanceof Superseded || signal.aborted) return;
      await (isOutage(error) ? waitOut(error) : job.decide('failed', { error: reasonOf(error) }));
    }
  }

  /** To stop halfway would leave two runs' results mixed, so every outage is waited out, even a full Redis. */
  async function deliver(): Promise<void> {
    try {
      await job.update('unfinished', { result: JSON.stringify(await kind.deliver(master)) });
    } catch (error) {
      if (error instanceof Superseded || signal.aborted) return;
      if (error instanceof ProblemError) await waitOut(error);
      else await job.update('unfinished', { verdict: 'failed', error: reasonOf(error) });
    }
  }

  while (!signal.aborted) {
    const fields = await job.read();
    if (fields?.term !== job.term) return;
    if (!fields.verdict) await decide();
    else if (fields.verdict === 'completed' && !fields.result) await deliver();
    else return await new JobList(job.store).finish(job);
  }
}
