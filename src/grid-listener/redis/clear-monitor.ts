import type { Redis } from 'ioredis';
import { hello } from '../../redis/dial.ts';
import { shareRuns } from '../../support/waiting.ts';
import type { Op } from '../grid.ts';
import {
  type ClearEvidence,
  type Observation,
  openCounterEvidence,
  openMarkerEvidence,
} from './clear-evidence.ts';
import { DatabaseWatch } from './database-watch.ts';
import { SurvivorSearch } from './surviving-keys.ts';

/** Past this number of deferred events, the undecided flush reports count as clears. */
const MAX_DEFERRED_EVENTS = 100_000;

interface ClearMonitorDependencies {
  subscriber: Redis;
  /** Returns a command connection to the subscriber's primary, whose `WATCH` state nothing else uses. */
  connect(): Promise<Redis>;
  isSubscribed(key: Buffer): boolean;
  /** True for tracking, which reports each flush in order with its events. */
  hasFlushReports: boolean;
  onChange(id: string, op: Op): void;
  onClear(): void;
  onError(error: Error): void;
}

/** An undecided flush report, and the events between it and the next report. */
interface FlushReport {
  sequence: number;
  events: [id: string, op: Op][];
}

/**
 * Decides whether a `FLUSHDB`, `FLUSHALL` or `SWAPDB` on one primary affected the river's database. Redis does not name
 * the database, so each one is a clear unless there is proof of the opposite. Events that follow an undecided flush
 * report are deferred, which keeps their order relative to the clear.
 */
export class ClearMonitor {
  private evidence: ClearEvidence | undefined;
  private readonly undecidedReports: FlushReport[] = [];
  private reportCount = 0;
  private eventCount = 0;
  private deferredEventCount = 0;
  /** `eventCount` before the last observation, if that found the database empty. */
  private eventCountWhenEmpty: number | undefined;
  private readonly survivors: SurvivorSearch;
  private readonly dependencies: ClearMonitorDependencies;

  constructor(dependencies: ClearMonitorDependencies) {
    const { connect, subscriber, isSubscribed } = dependencies;
    this.dependencies = dependencies;
    this.survivors = new SurvivorSearch(connect, subscriber, isSubscribed);
  }

  /**
   * Returns false if the user's permissions leave some clears undetected. Until it resolves, and where no evidence is
   * available, every flush report is a clear. `markerKey` is a key of the feed's own on this primary.
   */
  async start(markerKey: string): Promise<boolean> {
    const { connect, isSubscribed, hasFlushReports } = this.dependencies;
    const server = await hello(await connect());
    const isCluster = server.get('mode') === 'cluster';
    // A Cluster has no SWAPDB. That of Redis has one database, and also reports the flush of single slots.
    if (isCluster && hasFlushReports && server.get('server') !== 'valkey') return true;
    const evidence =
      (await openCounterEvidence(connect, new DatabaseWatch(isSubscribed), hasFlushReports)) ??
      // The marker's slot could move to another primary.
      (isCluster ? undefined : await openMarkerEvidence(connect, markerKey));
    this.evidence = evidence;
    await this.check();
    return evidence !== undefined || (isCluster && hasFlushReports);
  }

  /** Whether clears are found by polling, so that `barrier` must be called periodically. */
  get isPolling(): boolean {
    return this.evidence !== undefined;
  }

  onEvent(key: Buffer, id: string, op: Op): void {
    const { hasFlushReports, onChange } = this.dependencies;
    const report = this.undecidedReports.at(-1);
    this.eventCount++;
    if (report || !hasFlushReports) this.survivors.recordWrite(key);
    if (!report) {
      onChange(id, op);
      return;
    }
    report.events.push([id, op]);
    if (++this.deferredEventCount > MAX_DEFERRED_EVENTS) this.releaseReports(this.reportCount, true);
  }

  onFlushReport(): void {
    this.undecidedReports.push({ sequence: ++this.reportCount, events: [] });
    if (this.evidence) this.check().catch(this.dependencies.onError);
    else this.releaseReports(this.reportCount, true);
  }

  /** Resolves once every clear and event from before the call has been passed on. */
  async barrier(): Promise<void> {
    await Promise.all([this.dependencies.subscriber.ping(), this.check()]);
    if (this.undecidedReports.length > 0) await this.check();
  }

  /** Discards the deferred events. The owner of a closed feed assumes a clear. */
  close(): void {
    this.evidence = undefined;
    this.undecidedReports.length = 0;
  }

  /** Decides at least the flush reports that were received before the call. */
  private readonly check = shareRuns(async () => {
    const { evidence, reportCount, eventCount, undecidedReports } = this;
    const { subscriber, onClear } = this.dependencies;
    this.survivors.startInterval();
    const observation = await evidence?.observe(undecidedReports.length > 0);
    if (!observation) return;
    // This delivers the report of every flush from before the end of the observation.
    await subscriber.ping();
    const isSuspected = observation.isClearSuspected || undecidedReports.length > 0;
    const isClear = isSuspected && !(await this.isUnaffected(observation));
    this.eventCountWhenEmpty = observation.isEmpty ? eventCount : undefined;
    if (!this.evidence) return;
    // A swap has no position among the events, so it is reported after all of them.
    const isUnreported = observation.hasSwap || undecidedReports.length === 0;
    this.releaseReports(isClear ? this.reportCount : reportCount, isClear);
    if (isClear && isUnreported) onClear();
  });

  private async isUnaffected({ isIntact, mayBeReplaced }: Observation): Promise<boolean> {
    if (isIntact) return true;
    // The keys of a replaced database exist without an event, so they prove nothing.
    if (mayBeReplaced) return false;
    return this.eventCountWhenEmpty === this.eventCount || this.survivors.hasSurvivor();
  }

  private releaseReports(lastSequence: number, isClear: boolean): void {
    const { undecidedReports } = this;
    const { onChange, onClear } = this.dependencies;
    while (undecidedReports[0] && undecidedReports[0].sequence <= lastSequence) {
      const { events } = undecidedReports.shift() as FlushReport;
      this.deferredEventCount -= events.length;
      if (isClear) onClear();
      for (const [id, op] of events) onChange(id, op);
    }
  }
}
