import type { Master } from './master.ts';
import type { JobRecord } from './state/job-record.ts';
import type { Descriptor, ItemResult } from './state/work-items.ts';

/** What one type of job does. The master's part is run again from the top after a takeover. */
export interface JobKind {
  /** Runs the phases. Until it returns, the job has changed nothing but its staging. */
  plan(master: Master): Promise<void>;
  /** Makes the outcome known, once the job can no longer be cancelled. Gives the job's `result`. */
  deliver(master: Master): Promise<object>;
  work(job: JobRecord, descriptor: Descriptor, signal: AbortSignal): Promise<ItemResult>;
  /** Lets go of whatever it keeps for jobs other than these. */
  keepOnly?(jobIds: Set<string>): void;
}
