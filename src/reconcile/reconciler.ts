import type { ReconcileCause } from '../change-map/gap-cause.ts';
import { hasOpenGap, type MapState, owesReconcile } from '../change-map/map-state.ts';
import type { IndexFacts } from '../search-index/index-facts.ts';
import type { EnsuredFacts, OwnedIndex } from '../search-index/owned-index.ts';
import { identityFor } from '../search-index/write-identity.ts';
import { problemOf } from '../support/problem.ts';
import type { ProblemTracker } from '../support/problem-tracker.ts';
import { backoffMs, RateLimit, shareRuns, untilNextBeat, Wakeup } from '../support/waiting.ts';
import { Checkpoint } from './checkpoint.ts';
import { Interrupted } from './orphans.ts';
import type { PassOptions, PassParts, PassResult, Progress } from './pass.ts';
import { ReconcileLog, type ReconcileLogParts } from './reconcile-log.ts';
import { Schedule } from './schedule.ts';

const POLL_MS = 2000;

export interface ReconcileSettings {
  every: number;
  maxDeleteShare: number;
  maxKeysPerSecond: number;
}

/** All that a pass needs but the grid, which the source adds if it has one. */
export type TargetParts = Omit<PassParts, 'grid'>;

/** What a reconciler needs of a river's source. */
export interface ReconcilerSource {
  /** Makes the target as right as this source can. */
  reconcile(target: TargetParts, options: PassOptions): Promise<PassResult>;
}

export interface ReconcilerParts extends TargetParts, ReconcileLogParts {
  source: ReconcilerSource;
  /** Of the entries that the river names. */
  fingerprint: string;
  revision: number;
  settings: ReconcileSettings;
  index: Pick<OwnedIndex, 'stamp' | 'auxiliaries'>;
  /** Makes sure that the index exists, and stores a gap if it is another than before. */
  indexMonitor: { ensureIndex(): Promise<EnsuredFacts> };
  problems: ProblemTracker;
  /** `progress` began or ended. */
  changed(): void;
}

export interface ReconcileProgress extends Progress {
  firstLoad: boolean;
  routine: boolean;
  cause: ReconcileCause;
  resumed: boolean;
}

/** Runs one target's passes: after every gap, and on a schedule. */
export class Reconciler {
  readonly problems: ProblemTracker;
  progress: ReconcileProgress | undefined;
  sourceIsEmpty = false;
  private readonly wakeup = new Wakeup();
  private hurried = false;
  private readonly schedule: Schedule;
  private readonly log: ReconcileLog;
  private readonly parts: ReconcilerParts;

  constructor(parts: ReconcilerParts) {
    this.parts = parts;
    this.problems = parts.problems;
    this.schedule = new Schedule(parts.settings.every, parts.listener);
    this.log = new ReconcileLog(parts);
  }

  /** A gap may have been stored. */
  readonly wake = (): void => {
    this.wakeup.notify();
    // So that the history has it now, and not when the running pass ends.
    if (this.progress) this.inspect().catch(() => {});
  };

  /** Someone waits for the next pass, so it starts without backoff. */
  readonly hurry = (): void => {
    this.hurried = true;
    this.wakeup.notify();
  };

  async run(signal: AbortSignal): Promise<void> {
    const { problems } = this;
    const { listener } = this.parts;
    signal.addEventListener('abort', this.hurry, { once: true });
    for (let streak = 0; !signal.aborted;) {
      try {
        const states = listener.ready ? await this.inspect() : [];
        const dueInMs = states.length > 0 ? this.schedule.next(states).dueInMs : Infinity;
        if (dueInMs > 0) {
          streak = 0;
          if (states.length > 0) problems.clear();
          await this.wakeup.wait(Math.min(dueInMs, untilNextBeat(POLL_MS)));
          continue;
        }
        await this.backOff(streak++);
        await this.reconcile(signal);
        problems.clear();
      } catch (error) {
        if (!signal.aborted && streak > 1 && !(error instanceof Interrupted)) {
          problems.set(
            problemOf(
              error,
              'The reconcile failed',
              'It is tried again; look at the grid and the search server.',
            ),
          );
        }
        await this.backOff(++streak);
      }
    }
    problems.clear();
  }

  /** Gaps that keep coming merge into one pass. */
  private async backOff(streak: number): Promise<void> {
    const until = performance.now() + (streak === 0 ? 0 : backoffMs(streak));
    while (!this.hurried && performance.now() < until) await this.wakeup.wait(until - performance.now());
    this.hurried = false;
  }

  private readonly inspect = shareRuns(async () => {
    const states = await this.parts.partitions.inspect();
    this.log.noteGaps(states);
    this.noteEmptySource(states.every(({ sourceIsEmpty }) => sourceIsEmpty));
    return states;
  });

  private noteEmptySource(isEmpty: boolean): void {
    if (isEmpty === this.sourceIsEmpty) return;
    this.sourceIsEmpty = isEmpty;
    this.parts.changed();
  }

  private async reconcile(signal: AbortSignal): Promise<void> {
    const { parts } = this;
    const notePass = this.schedule.timePass();
    const { facts, options } = await this.prepare(signal);
    const { checkpoint, states } = options;
    const { cause, atStart } = checkpoint;
    this.progress = options.progress;
    parts.changed();
    try {
      const result = await parts.source.reconcile(parts, options);
      if (parts.lineage || facts.fidelity.fingerprints)
        await parts.index.auxiliaries.lineage.sweep(states[0]?.now ?? 0);
      await this.stampResult(facts, result.heldDeletes > 0);
      const sourceIsEmpty = result.sourceIsEmpty && !parts.listener.heardSinceGap;
      await parts.repairs.closeGaps(atStart, { ...result, cause, sourceIsEmpty });
      this.sourceIsEmpty = sourceIsEmpty;
      notePass({ before: states[0]?.heldDeletes ?? 0, after: result.heldDeletes });
      this.log.noteEnd(checkpoint, result, owesReconcile(atStart));
    } finally {
      this.progress = undefined;
      parts.changed();
    }
  }

  private async prepare(signal: AbortSignal) {
    const { indexMonitor, repairs, listener, settings, fingerprint, revision } = this.parts;
    const [facts, stored] = await Promise.all([indexMonitor.ensureIndex(), repairs.readCheckpoint()]);
    const wasReady = listener.ready;
    const states = await this.inspect();
    const first = states[0] as MapState;
    if (!wasReady || !listener.ready || first.indexUuid !== identityFor(facts))
      throw new Interrupted('the feed or the index changed');
    const firstLoad = facts.stamp?.source === undefined;
    const checkpoint = Checkpoint.open(repairs, stored, {
      states,
      revision,
      cause: firstLoad ? 'load' : this.schedule.next(states).cause,
      // The failure may have been a restart of the grid, which voids a scan's position. A feed with a barrier makes
      // that a gap, and without one each takeover is a gap.
      mayResumeOwn: listener.feed?.barrier !== undefined,
    });
    const { cause, atStart, isResumed: resumed } = checkpoint;
    const owed = owesReconcile(states);
    const isHolding = (first.heldDeletes > 0 || facts.stamp?.holding === true) && !first.isHoldOutdated;
    const options = {
      states,
      checkpoint,
      fidelity: facts.fidelity,
      rewrite: atStart.some(hasOpenGap),
      hasSeveralShards: facts.hasSeveralShards,
      hold: {
        maxDeleteShare: settings.maxDeleteShare,
        sourceIsNew: facts.stamp?.source !== fingerprint,
        isHolding,
        // A release is for one pass, which began after it.
        releasedDeletes: Math.min(first.releasedDeletes, atStart[0]?.releasedDeletes ?? 0),
      },
      throttle: owed || isHolding ? async () => {} : this.throttle(signal),
      progress: { compared: 0, documents: 0, scanned: 0, firstLoad, routine: !owed, cause, resumed },
      signal,
    } satisfies PassOptions & { progress: ReconcileProgress };
    return { facts, options };
  }

  /** A write that adds a field to the mapping can put an older stamp back, so each pass looks at it. */
  private async stampResult({ stamp }: IndexFacts, holding: boolean): Promise<void> {
    const { parts } = this;
    await parts.repairs.checkToken();
    if (holding) {
      // An index that takes no stamp must not keep the hold from being shown.
      if (!stamp?.holding) await parts.index.stamp({ source: stamp?.source, holding }).catch(() => {});
    } else if (stamp?.holding || stamp?.source !== parts.fingerprint) {
      // Whoever waits for a load needs the refresh next.
      await Promise.all([
        parts.index.stamp({ source: parts.fingerprint, holding: undefined }),
        parts.documents.refresh(),
      ]);
    }
  }

  /** A routine pass spares the grid, until a gap makes someone wait for its end. */
  private throttle(signal: AbortSignal): (keys: number) => Promise<void> {
    const rate = new RateLimit(this.parts.settings.maxKeysPerSecond);
    let lifted = false;
    return async (keys) => {
      rate.spend(keys);
      while (!lifted && rate.leftMs > 0 && !signal.aborted) {
        await this.wakeup.wait(Math.min(rate.leftMs, POLL_MS));
        lifted = owesReconcile(await this.parts.partitions.inspect());
      }
    };
  }
}
