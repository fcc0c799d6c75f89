import PQueue from 'p-queue';
import type { BulkTarget, ItemFault } from '../search-index/bulk.ts';
import { type BulkAction, bulkBytesOf } from '../search-index/bulk-body.ts';
import { SearchError } from '../search-index/search-error.ts';
import { chunksByWeight } from '../support/batches.ts';
import { timings } from '../support/timings.ts';
import { shareRuns } from '../support/waiting.ts';
import { type BulkLimits, Pace } from './pace.ts';

/** `unanswered`: the request may still land. */
export type Fault = ItemFault | { kind: 'unanswered'; error: SearchError };

export interface BulkWatcher {
  /** Asked at the last moment before each request, which is not sent if this throws. */
  beforeSend(): void;
  stalled(ms: number): void;
  answered(ms: number): void;
}

/** Sends actions within the limits on bytes and requests in flight, at the pace that the server can take. */
export class BulkProcessor {
  readonly pace: Pace;
  /** Of the first document of the latest write. */
  documentBytes: number | undefined;
  private readonly requests: PQueue;
  private readonly target: BulkTarget;
  private readonly watcher: BulkWatcher;

  constructor(target: BulkTarget, limits: BulkLimits, watcher: BulkWatcher) {
    this.target = target;
    this.watcher = watcher;
    this.pace = new Pace(limits);
    this.requests = new PQueue({ concurrency: this.pace.requests });
  }

  /** Reports each action once, with its fault if it has one. */
  async write(
    actions: BulkAction[],
    version: number,
    report: (action: BulkAction, fault?: Fault) => void,
  ): Promise<void> {
    this.documentBytes = actions[0]?.source?.length ?? this.documentBytes;
    for (const part of chunksByWeight(actions, bulkBytesOf, this.pace.bytes)) {
      try {
        const faults = await this.requests.add(() => this.send(part, version));
        await this.confirmUnexplained(faults);
        // Not a loop in this function, which V8 would then compile again and again.
        part.forEach((action, at) => void report(action, faults.get(at)));
      } catch (error) {
        if (!(error instanceof SearchError)) throw error;
        const isTooLarge = error.status === 413;
        const isUnexplained = !isTooLarge && error.mayConcernOneDocument && (await this.takesWrites());
        if ((isTooLarge || isUnexplained) && part.length > 1) {
          if (isTooLarge) this.pace.tooLarge(part.reduce((sum, action) => sum + bulkBytesOf(action), 0));
          const half = part.length >> 1;
          await this.write(part.slice(0, half), version, report);
          await this.write(part.slice(half), version, report);
        } else {
          for (const action of part)
            report(action, isUnexplained ? { kind: 'unexplained', error } : faultOfRequest(error, action));
        }
      }
    }
  }

  /** An unexplained error is the document's only while the index takes other writes. Otherwise it is an outage. */
  private async confirmUnexplained(faults: Map<number, ItemFault>): Promise<void> {
    if (![...faults.values()].some(({ kind }) => kind === 'unexplained')) return;
    if (await this.takesWrites()) return;
    for (const [at, fault] of faults)
      if (fault.kind === 'unexplained') faults.set(at, { kind: 'outage', error: fault.error });
  }

  private readonly takesWrites = shareRuns(() => this.target.probe());

  private async send(actions: BulkAction[], version: number): Promise<Map<number, ItemFault>> {
    this.watcher.beforeSend();
    const began = performance.now();
    const timer = setTimeout(() => this.watcher.stalled(timings.bulkStallMs), timings.bulkStallMs);
    try {
      const faults = await this.target.send(actions, version);
      const tookMs = performance.now() - began;
      this.watcher.answered(tookMs);
      const overloaded = [...faults.values()].some(
        (fault) => fault.kind === 'outage' && fault.error.status === 429,
      );
      if (overloaded) this.pace.struggled();
      else this.pace.answered(tookMs);
      return faults;
    } catch (error) {
      if (error instanceof SearchError && (error.status === 429 || error.mayStillLand)) this.pace.struggled();
      throw error;
    } finally {
      clearTimeout(timer);
      this.requests.concurrency = this.pace.requests;
    }
  }
}

function faultOfRequest(error: SearchError, { source }: BulkAction): Fault {
  if (error.status !== 413 || !source) return { kind: error.mayStillLand ? 'unanswered' : 'outage', error };
  const reason = `The document has ${source.length} bytes, which is too large for the search server or a proxy before it (HTTP 413). Raise that size limit, or exclude a large field`;
  return { kind: 'rejected', reason };
}
