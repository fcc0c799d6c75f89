import type { Logger } from 'pino';
import type { GenerationMaps } from '../../change-map/generation-maps.ts';
import type { LeaderToken } from '../../change-map/leader-token.ts';
import { Repairs } from '../../change-map/repairs.ts';
import type { Counters } from '../../counters/counters.ts';
import type { BarrierKind, Barriers } from '../../grid-listener/barriers.ts';
import type { Listener } from '../../grid-listener/listener.ts';
import type { NewEvent } from '../../history/event.ts';
import { recordedProblems } from '../../history/recorded-problems.ts';
import { type ReconcileProgress, Reconciler } from '../../reconcile/reconciler.ts';
import type { IndexWatch } from '../../search-index/index-watch.ts';
import type { Topic } from '../../state-store/topic.ts';
import type { Problem } from '../../support/problem.ts';
import type { ProblemTracker } from '../../support/problem-tracker.ts';
import type { Term } from '../../writer-election/term.ts';
import { IndexMonitor } from './index-monitor.ts';
import { keepSweepingResults } from './result-sweeps.ts';
import type { Source } from './source/source.ts';
import type { Target } from './target.ts';

/** What the leader does for a generation that users do not search yet. */
export interface RebuildDuties {
  /** Swaps the generation in once it has caught up. Resolves at once if users search it already. */
  drive(problems: ProblemTracker, term: Term): Promise<void>;
  /** Asked when a reconcile would hold its deletes. */
  mayPassBrake(): Promise<boolean>;
}

interface LeaderParts {
  listener: Listener;
  barriers: Barriers;
  maps: GenerationMaps;
  gaps: Topic;
  source: Source;
  fingerprint: string;
  revision: number;
  targets: Target[];
  indexWatch: IndexWatch;
  rebuild: RebuildDuties;
  counters: Counters;
  record(event: NewEvent): void;
  log: Logger;
}

export interface TargetReport {
  problem: Problem | undefined;
  progress: ReconcileProgress | undefined;
  sourceIsEmpty: boolean;
  warnings: string[];
}

/** What the leading listener does in one term beside marking: it watches and reconciles, answers barriers and swaps. */
export class LeaderDuties {
  readonly swapProblems: ProblemTracker;
  private readonly targets: { monitor: IndexMonitor; reconciler: Reconciler }[];
  private readonly parts: LeaderParts;
  private readonly term: Term;
  private readonly token: LeaderToken;

  constructor(parts: LeaderParts, term: Term, token: LeaderToken) {
    this.parts = parts;
    this.term = term;
    this.token = token;
    this.swapProblems = recordedProblems(parts.log, parts.record, term);
    this.targets = parts.targets.map((target) => this.dutiesTo(target));
  }

  /** Until the term ends. It never rejects. */
  async run(): Promise<void> {
    const { listener, barriers, gaps, rebuild, log } = this.parts;
    const { signal } = this.term;
    log.debug('leading');
    const wake = () => {
      for (const { reconciler } of this.targets) reconciler.wake();
    };
    listener.on('changed', wake).on('overflowed', wake);
    const ended = () => listener.off('changed', wake).off('overflowed', wake);
    if (signal.aborted) ended();
    signal.addEventListener('abort', ended, { once: true });
    gaps.on(wake, signal);
    barriers.answer((kind) => this.answerBarrier(kind), signal);
    await Promise.allSettled([
      ...this.targets.flatMap(({ monitor, reconciler }) => [reconciler.run(signal), monitor.run()]),
      rebuild.drive(this.swapProblems, this.term),
      keepSweepingResults(this.parts.targets, log, signal),
    ]);
  }

  report(): TargetReport[] {
    return this.targets.map(({ monitor, reconciler }) => ({
      problem: monitor.problems.current ?? reconciler.problems.current,
      progress: reconciler.progress,
      warnings: monitor.warnings,
      sourceIsEmpty: reconciler.sourceIsEmpty && !this.parts.listener.heardSinceGap,
    }));
  }

  private dutiesTo(target: Target) {
    const { listener, source, fingerprint, revision, indexWatch, rebuild, counters } = this.parts;
    const { announce } = this.term;
    const { index, partitions, render, writers } = target;
    const log = this.parts.log.child({ index: target.name });
    const record = (event: NewEvent) => this.parts.record({ ...event, index: target.name });
    const monitor = new IndexMonitor(target, indexWatch, recordedProblems(log, record, this.term), this.term);
    const reconciler = new Reconciler({
      source,
      fingerprint,
      revision,
      settings: source.definition.reconcile,
      listener,
      render,
      partitions,
      repairs: new Repairs(partitions, this.token),
      writers,
      index,
      documents: index.documents,
      lineage: index.lineage,
      hasLookups: target.definition.relations.patterns.length > 0,
      refresh: target.refresh,
      memory: target.memory,
      indexMonitor: monitor,
      fieldWatch: target.watchFields(),
      mayPassBrake: () => rebuild.mayPassBrake(),
      counters,
      record,
      problems: recordedProblems(log, record, this.term),
      changed: announce,
      log,
    });
    return { monitor, reconciler };
  }

  private async answerBarrier(kind: BarrierKind): Promise<void> {
    const { listener, maps, counters } = this.parts;
    if (kind === 'emptyings') return listener.storeEmptyings();
    if (kind === 'watermark') return listener.publishWatermark(this.token);
    if (kind !== 'flush') return listener.catchUp();
    const isTrustworthy = await listener.barrier();
    await Promise.all([...this.targets.map(({ monitor }) => monitor.ensureIndex()), counters.write()]);
    if (!isTrustworthy) await maps.raiseGap('flush');
    for (const { reconciler } of this.targets) reconciler.hurry();
  }
}
