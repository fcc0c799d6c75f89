import type { GenerationMaps } from '../../change-map/generation-maps.ts';
import { LeaderToken } from '../../change-map/leader-token.ts';
import type { Listener } from '../../grid-listener/listener.ts';
import type { NewEvent } from '../../history/event.ts';
import { problemRecorder } from '../../history/recorded-problems.ts';
import type { Problem } from '../../support/problem.ts';
import { timings } from '../../support/timings.ts';
import { pause } from '../../support/waiting.ts';
import { Candidate, type Holder, type Role } from '../../writer-election/candidate.ts';
import type { Group } from '../../writer-election/group.ts';
import type { Term } from '../../writer-election/term.ts';
import type { LeaderDuties, TargetReport } from './leader-duties.ts';

/** A reconcile that is stuck in a request must not delay the next leader. */
const WIND_DOWN_MS = 300;

export interface ListenerReport {
  revision: number;
  fit: boolean;
  ready: boolean;
  feed: string | undefined;
  barrierProblem: Problem | undefined;
  problem: Problem | undefined;
  targets: TargetReport[];
}

interface ListenerRoleParts {
  group: Group;
  leaseKey: string;
  revision: number;
  listener: Listener;
  maps: GenerationMaps;
  record(event: NewEvent): void;
  dutiesFor(term: Term, token: LeaderToken): LeaderDuties;
}

/** This sidecar's candidacy to lead a generation: to mark its changes, and carry out the leader's other duties. */
export class ListenerRole implements Role<ListenerReport> {
  readonly candidate: Candidate<ListenerReport>;
  private duties: LeaderDuties | undefined;
  private noteProblem: ReturnType<typeof problemRecorder> | undefined;
  private readonly group: Group;
  private readonly listener: Listener;
  private preparedAt = performance.now();
  private readonly parts: ListenerRoleParts;

  constructor(parts: ListenerRoleParts) {
    this.parts = parts;
    const { group, leaseKey, listener, record } = parts;
    this.group = group;
    this.listener = listener;
    this.candidate = new Candidate(group, leaseKey, this);
    listener.on('changed', () => {
      this.candidate.term?.announce();
      this.noteProblem?.(listener.feedProblems.current ?? listener.markProblems.current);
    });
    listener.on('promoted', (owesGap) => {
      const outcome = owesGap ? 'A load or a reconcile follows' : 'It had heard every change';
      record({ kind: 'takeover', message: `${group.nodeId} became the listener. ${outcome}` });
    });
  }

  /** It stands by, and a takeover now would cost a reconcile that a short wait can spare. */
  get awaitsProof(): boolean {
    if (this.candidate.term || this.listener.standby.isPrepared) this.preparedAt = performance.now();
    else return !this.isUnfit && performance.now() - this.preparedAt < timings.standbyProofTimeoutMs;
    return false;
  }

  get leader(): string | undefined {
    return this.candidate.term ? this.group.nodeId : this.candidate.holder?.node;
  }

  /** Whether this sidecar reaches both the grid and the search server. While it connects, it is neither fit nor unfit. */
  get isFit(): boolean {
    return this.listener.feed !== undefined && this.group.isFit();
  }

  get hearsEmptyings(): boolean {
    const { feed } = this.listener;
    return feed !== undefined && !feed.missesEmptyings;
  }

  get isUnfit(): boolean {
    return this.listener.feedProblems.current !== undefined || !this.group.isFit();
  }

  wantsLease(holder: Holder<ListenerReport>): boolean {
    const { group, isFit, awaitsProof } = this;
    void this.listener.standby.follow();
    if (!isFit) return false;
    // A move makes a reconcile repeat some of its work, so one that is running is left to finish.
    const isBusy = holder.report.targets?.some(({ progress }) => progress) ?? true;
    return holder.report.fit === false || (!isBusy && !awaitsProof && group.shouldTakeFrom(holder.node));
  }

  /** First those who need no reconcile, and among equals the least loaded. Nobody has a proof for a new river. */
  rank(): number {
    if (this.isUnfit) return 3;
    const isBehind = this.candidate.hasSeenHolder && !this.listener.standby.isPrepared;
    return (isBehind ? 2 : 0) + (this.group.isLeastLoaded() ? 0 : 1);
  }

  report(): ListenerReport {
    const { ready, feed, feedProblems, markProblems } = this.listener;
    return {
      revision: this.parts.revision,
      fit: !this.isUnfit,
      ready,
      feed: feed?.name,
      barrierProblem: feed?.barrierProblem,
      problem: feedProblems.current ?? markProblems.current ?? this.duties?.swapProblems.current,
      targets: this.duties?.report() ?? [],
    };
  }

  async serve(term: Term): Promise<void> {
    const { group, listener } = this;
    const token = new LeaderToken(this.parts.maps.all, term);
    this.noteProblem = problemRecorder(this.parts.record, term.signal);
    this.duties = this.parts.dutiesFor(term, token);
    group.load++;
    const duties = this.duties.run();
    try {
      await listener.lead(term, token);
      await Promise.race([duties, pause(WIND_DOWN_MS)]);
    } finally {
      group.load--;
      this.duties = undefined;
      this.preparedAt = performance.now();
    }
  }
}
