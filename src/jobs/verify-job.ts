import { addReport, DIFFERENCES, emptyReport, type VerifyReport } from '../reconcile/verify-report.ts';
import { unlessAborted } from '../support/waiting.ts';
import type { JobKind } from './job-kind.ts';
import type { Master } from './master.ts';
import { type JobRecord, Superseded } from './state/job-record.ts';
import { Staging } from './state/staging.ts';
import type { Descriptor, ItemResult } from './state/work-items.ts';

const COUNTS = ['checked', ...DIFFERENCES] as const;

/** What a verify job needs of the rivers. */
export interface VerifiableRivers {
  /** The ids in each of the river's indices, then the grid's keys, a page at a time. Most come more than once. */
  idsToVerify(river: string): AsyncIterable<string[]>;
  /** Compares these ids in every index of the river, and sums the reports. */
  verifyIds(river: string, ids: string[]): Promise<VerifyReport>;
  /** Counts as orphans the documents that someone wrote with a routing, which a look-up by id misses. */
  verifyRouting(river: string): Promise<VerifyReport>;
  /** Records a gap, so that the river's listener runs a reconcile. It does not wait for that. */
  repair(river: string): Promise<void>;
}

export interface VerifyRequest {
  river: string;
  repair: boolean;
}

/**
 * Compares a river's indices with its grid. Each item is a batch of ids, and adds its counts to the job's counters.
 * The result is the sum of the items' reports and of the routed documents, which the master looks for at the end.
 * The job writes no document: with `repair`, a difference leads to a reconcile.
 */
export class VerifyJob implements JobKind {
  private readonly rivers: VerifiableRivers;

  constructor(rivers: VerifiableRivers) {
    this.rivers = rivers;
  }

  plan(master: Master): Promise<void> {
    return master.runPhase('verify', () => this.rivers.idsToVerify((master.request as VerifyRequest).river));
  }

  async work(
    job: JobRecord,
    { members }: Descriptor,
    signal: AbortSignal,
  ): Promise<ItemResult<VerifyReport>> {
    const request = (await job.read())?.request;
    if (!request) throw new Superseded();
    const { river }: VerifyRequest = JSON.parse(request);
    const found = await unlessAborted(this.rivers.verifyIds(river, members), signal);
    const amounts = JSON.stringify(COUNTS.flatMap((name) => [name, String(found[name])]));
    return {
      output: found,
      statistics: { read: members.length },
      amounts: [await new Staging(job).put(amounts)],
    };
  }

  async deliver({ items, request }: Master): Promise<object> {
    const { river, repair } = request as VerifyRequest;
    const report = await this.rivers.verifyRouting(river);
    // A stored item output may have no `pending` field.
    for await (const [, output] of items.eachOutput<Partial<VerifyReport>>('verify'))
      addReport(report, { ...emptyReport(), ...output });
    const repairing = repair && DIFFERENCES.some((name) => report[name] > 0);
    if (repairing) await this.rivers.repair(river);
    return { ...report, repairing };
  }
}
