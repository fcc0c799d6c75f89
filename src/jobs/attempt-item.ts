import { isOutOfMemory } from '../redis/dial.ts';
import { isOutage, noteOutage, reasonOf } from './job-errors.ts';
import type { JobKind } from './job-kind.ts';
import { type JobRecord, Superseded } from './state/job-record.ts';
import { WorkItems } from './state/work-items.ts';

export const ITEM_ATTEMPTS = 3;
const TRIED_AGAIN = `The item is tried again. If it fails ${ITEM_ATTEMPTS} times, so does the job.`;

export interface Attempt {
  kind: JobKind;
  nodeId: string;
  item: number;
  /** Whether a failure now fails the job. */
  isLast: boolean;
  signal: AbortSignal;
}

/** `settled`: no further attempt is needed. `postponed`: an outage or a shutdown, which uses up no attempt. */
export type AttemptOutcome = 'settled' | 'failed' | 'postponed';

export async function attemptItem(
  job: JobRecord,
  { kind, nodeId, item, isLast, signal }: Attempt,
): Promise<AttemptOutcome> {
  const items = new WorkItems(job);
  const descriptor = await items.note(item, 'active', nodeId);
  if (!descriptor) return 'settled';
  try {
    await items.commit(item, descriptor.phase, nodeId, await kind.work(job, descriptor, signal));
    return 'settled';
  } catch (error) {
    if (error instanceof Superseded) return 'settled';
    if (signal.aborted) return (await items.note(item, 'waiting', nodeId)) ? 'postponed' : 'settled';
    const reason = reasonOf(error);
    const failsJob = !isOutage(error) && (isLast || isOutOfMemory(error));
    // If another worker has finished the item meanwhile, this failure means nothing.
    if (!(await items.note(item, failsJob ? 'failed' : 'waiting', nodeId, reason))) return 'settled';
    if (isOutage(error)) {
      await noteOutage(job, error);
      return 'postponed';
    }
    if (failsJob) await job.decide('failed', { error: reason });
    else await job.update('open', { problem: JSON.stringify({ cause: reason, fix: TRIED_AGAIN }) });
    return failsJob ? 'settled' : 'failed';
  }
}
