import { createHash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { IdChange, Op } from '../change-map/change.ts';
import type { GapCause } from '../change-map/gap-cause.ts';
import type { GenerationMaps } from '../change-map/generation-maps.ts';
import type { LeaderToken } from '../change-map/leader-token.ts';
import type { Counters } from '../counters/counters.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { chunks } from '../support/batches.ts';
import type { MemoryAccount } from '../support/memory-budget.ts';
import { problemOf } from '../support/problem.ts';
import { ProblemTracker } from '../support/problem-tracker.ts';
import { backoffMs, pause, shareRuns, Wakeup } from '../support/waiting.ts';
import type { Term } from '../writer-election/term.ts';
import type { Barriers } from './barriers.ts';
import { ChangeBuffer } from './change-buffer.ts';
import type { Feed, Grid } from './grid.ts';
import { keepSubscribed } from './keep-subscribed.ts';
import { ListenerState, type OwedGap } from './listener-state.ts';
import { MarkPace } from './mark-pace.ts';
import { Standby } from './standby.ts';

const IDS_PER_MARK = 1000;
/** How long a takeover, or a leader that steps down, waits for a feed that may be dead. */
const HANDOVER_BARRIER_MS = 250;

export interface ListenerParts {
  source: Pick<Grid, 'subscribe'>;
  maps: GenerationMaps;
  store: Pick<StateStore, 'topology' | 'on' | 'off'>;
  /** How a standby reaches the leader. */
  barriers: Barriers;
  counters: Pick<Counters, 'increment'>;
  memory: MemoryAccount;
  log: Logger;
}

interface ListenerEvents {
  /** The feed, `ready` or a problem has changed. */
  changed: [];
  /** It leads from now on. */
  promoted: [owesGap: boolean];
  /** A map was full, and has stored a gap. */
  overflowed: [];
  /** Recent reads may have come from a deposed primary. */
  failedOver: [];
}

/** Keeps a feed open on every sidecar. The leader marks what it hears; a standby keeps it until that is done. */
export class Listener extends EventEmitter<ListenerEvents> {
  readonly feedProblems: ProblemTracker;
  readonly markProblems: ProblemTracker;
  heardSinceGap = false;
  /** The events heard while leading, in all. */
  events = 0;
  private readonly state = new ListenerState();
  private term: Pick<Term, 'valid'> | undefined;
  private token: LeaderToken | undefined;
  private readonly buffer: ChangeBuffer;
  private backlog: IdChange[] = [];
  private readonly work = new Wakeup();
  private readonly pace = new MarkPace();
  readonly standby: Standby;
  private readonly uncounted = { events: 0, coalesced: 0 };
  private readonly parts: ListenerParts;

  constructor(parts: ListenerParts) {
    super();
    this.parts = parts;
    this.buffer = new ChangeBuffer(parts.memory, () => this.oweGap('overflow'));
    this.feedProblems = new ProblemTracker(parts.log, () => this.emit('changed'));
    this.markProblems = new ProblemTracker(parts.log, () => this.emit('changed'));
    this.standby = new Standby({ ...parts, state: this.state, buffer: this.buffer, topology: this.topology });
  }

  get feed(): Feed | undefined {
    return this.state.feed;
  }

  get ready(): boolean {
    return this.state.phase === 'ready' && this.backlog.length === 0;
  }

  async listen(signal: AbortSignal): Promise<void> {
    const { store } = this.parts;
    const ended = new Wakeup();
    signal.addEventListener('abort', ended.notify, { once: true });
    // A replica that takes over may have kept the watermark and lost the marks.
    const distrustMarks = () => this.oweGap('state');
    store.on('down', distrustMarks);
    await keepSubscribed(() => this.holdFeed(ended, signal), this.feedProblems, signal);
    store.off('down', distrustMarks);
    // Releases the buffer's reservation.
    this.buffer.take();
  }

  /** Marks changes until the term ends. */
  async lead(term: Pick<Term, 'signal' | 'valid'>, token: LeaderToken): Promise<void> {
    const { signal } = term;
    signal.addEventListener('abort', this.work.notify, { once: true });
    signal.addEventListener('abort', this.pace.hurry, { once: true });
    this.token = token;
    await this.takeOver(term);
    for (let attempt = 0; !signal.aborted;) {
      const heard = this.buffer.size;
      try {
        await Promise.all([this.drain(), token.install()]);
        attempt = 0;
        if (this.backlog.length === 0) await this.pace.rest(heard);
        await this.work.wait(Math.min(60_000, this.parts.maps.queuedRetryDelayMs));
      } catch {
        await pause(backoffMs(attempt++, 1000), signal);
      }
    }
    // For a standby that has only just subscribed.
    if (term.valid)
      await Promise.race([this.publishWatermark(token).catch(() => {}), pause(HANDOVER_BARRIER_MS)]);
    await this.drain().catch(() => {});
    this.state.demoted();
    this.putBack(this.backlog.splice(0));
    this.putBack(this.parts.maps.takeQueued());
    this.markProblems.clear();
  }

  /** The number is drawn before the barrier, so each change from before it has been heard and marked by then. */
  async publishWatermark(token: LeaderToken): Promise<void> {
    const { maps } = this.parts;
    if (!this.feed?.barrier) return;
    const watermark = { topology: this.topology(), seq: await maps.draw() };
    if (await this.barrier()) await maps.publishWatermark(watermark, token);
  }

  /** Resolves once every earlier change is marked, recorded as queued, or covered by a stored gap. False if the feed cannot tell. */
  async barrier(): Promise<boolean> {
    const { feed } = this;
    await feed?.barrier?.();
    await this.drain();
    if (!this.ready || this.feed !== feed) throw new Error('the listener is not ready');
    return feed?.barrier !== undefined;
  }

  /** Like `barrier`, and a feed without one is given a moment for the events under way. */
  async catchUp(): Promise<void> {
    await this.feed?.catchUp?.();
    await this.barrier();
  }

  /** Resolves once the maps know of every earlier emptying of the grid. It seldom has to wait for marks. */
  async storeEmptyings(): Promise<void> {
    const { feed, state } = this;
    await (feed?.barrier ? feed.barrier() : feed?.reportEmptyings?.());
    if (state.emptying !== 'synced') await this.drain();
    if (!state.isLeader || !feed || this.feed !== feed || state.emptying === 'owed' || !this.term?.valid)
      throw new Error('the listener is not ready');
  }

  private async takeOver(term: Pick<Term, 'signal' | 'valid'>): Promise<void> {
    await Promise.all([
      // What the last leader may have missed could still be waiting in the socket.
      Promise.race([this.feed?.barrier?.().catch(() => {}), pause(HANDOVER_BARRIER_MS, term.signal)]),
      this.standby.checkWatermark().catch(() => {}),
    ]);
    const remembered = this.buffer.take();
    this.putBack(remembered.splice(-IDS_PER_MARK));
    // The rest goes behind live changes, and before any gap, so that its reconcile counts no announced delete.
    this.backlog = remembered;
    this.term = term;
    this.state.promoted();
    this.emit('promoted', this.state.owedGap !== undefined);
    this.onGapOwed();
  }

  private readonly topology = (): string =>
    createHash('sha256').update(`${this.feed?.topology} ${this.parts.store.topology}`).digest('base64url');

  private async holdFeed(ended: Wakeup, signal: AbortSignal): Promise<Error | undefined> {
    let loss: Error | undefined;
    this.noteEmptying();
    const feed = await this.parts.source.subscribe({
      changed: (id, op) => this.hear(id, op),
      failedOver: () => this.emit('failedOver'),
      gap: (cause) => (cause === 'emptied' ? this.hearEmptying() : this.oweGap(cause)),
      lost: (error) => {
        loss = error;
        this.state.disconnected();
        this.noteEmptying();
        ended.notify();
      },
    });
    if (!loss) {
      this.state.connected(feed);
      this.feedProblems.clear();
      this.onGapOwed();
      void this.standby.follow();
    }
    while (!loss && !signal.aborted) await ended.wait(60_000);
    this.state.disconnected();
    feed.close();
    this.emit('changed');
    return loss;
  }

  private hear(id: string, op: Op): void {
    const isNew = this.buffer.add(id, op);
    if (!this.state.isLeader) return;
    this.events++;
    this.uncounted.events++;
    this.heardSinceGap = true;
    if (this.buffer.isFilling) this.pace.hurry();
    if (isNew) this.work.notify();
    else this.uncounted.coalesced++;
  }

  private hearEmptying(): void {
    this.noteEmptying();
    this.oweGap('emptied');
  }

  /** What was heard before is forgotten. The gap that follows covers it. */
  private noteEmptying(): void {
    this.state.emptied();
    this.buffer.take();
    this.backlog = [];
    this.parts.maps.takeQueued();
  }

  private oweGap(cause: GapCause): void {
    this.state.missedChanges(cause);
    this.onGapOwed();
  }

  private onGapOwed(): void {
    this.heardSinceGap = false;
    this.pace.hurry();
    this.work.notify();
    this.emit('changed');
  }

  private putBack(changes: IdChange[]): void {
    for (const [id, op] of changes) this.buffer.add(id, op);
  }

  /** Stores what is owed, in this order: the emptying, queued ids, the changes heard since, the backlog, the gap. */
  private readonly drain = shareRuns(async () => {
    const { state, parts } = this;
    if (!state.isLeader) return;
    this.checkLease();
    if (state.phase === 'disconnected') return;
    const gap = this.backlog.length === 0 ? state.owedGap : undefined;
    const since = state.sinceEmptying;
    try {
      if (state.emptying !== 'synced') await this.syncEmptying(since);
      await this.markQueued(since);
      await this.markHeard(since);
      await this.markSomeBacklog(since);
      await parts.maps.recordQueued(this.token as LeaderToken);
      if (gap && !since.aborted) await this.storeGap(gap);
      this.markProblems.clear();
    } catch (error) {
      this.markProblems.set(problemOf(error, 'Changes cannot be recorded', 'Check the state store.'));
      throw error;
    } finally {
      for (const [name, count] of Object.entries(this.uncounted)) parts.counters.increment(name, count);
      Object.assign(this.uncounted, { events: 0, coalesced: 0 });
    }
    if (gap && !since.aborted && state.gapStored(gap)) this.emit('changed');
  });

  /** Just before each mark: a leader that was frozen may hold ids from before an emptying that its successor stored. */
  private checkLease(): void {
    if (!this.term?.valid) throw new Error('the listener lease ran out');
  }

  /** The cause that names it goes last. */
  private async storeGap({ cause, causes }: OwedGap): Promise<void> {
    for (const other of causes) if (other !== cause) await this.parts.maps.raiseGap(other);
    await this.parts.maps.raiseGap(cause);
  }

  private async syncEmptying(since: AbortSignal): Promise<void> {
    const { state } = this;
    // A feed that lags must not have what came before the emptying marked after it.
    if (state.emptying === 'owed') await this.feed?.barrier?.().catch(() => {});
    if (since.aborted) return;
    await this.parts.maps.syncEmptying(state.emptying === 'owed');
    state.emptyingSynced(since);
  }

  private async markQueued(since: AbortSignal): Promise<void> {
    if (since.aborted) return;
    this.checkLease();
    if (await this.parts.maps.markQueued()) this.hearEmptying();
  }

  private async markHeard(since: AbortSignal): Promise<void> {
    if (since.aborted) return;
    const changes = this.buffer.take();
    let marked = 0;
    try {
      for (const chunk of chunks(changes, IDS_PER_MARK)) {
        if (since.aborted) return;
        this.checkLease();
        const { coalesced, overflowed, outdated, waiting } = await this.parts.maps.markLive(chunk, since);
        this.pace.backlog = waiting;
        if (overflowed) this.emit('overflowed');
        // Another leader has stored an emptying: one that was deposed, or this one's successor.
        if (outdated) this.hearEmptying();
        this.uncounted.coalesced += coalesced;
        marked += chunk.length;
      }
    } finally {
      if (!since.aborted) this.putBack(changes.slice(marked));
    }
  }

  private async markSomeBacklog(since: AbortSignal): Promise<void> {
    const { backlog } = this;
    if (since.aborted || backlog.length === 0) return;
    this.checkLease();
    if (!(await this.parts.maps.markBacklog(backlog.slice(-IDS_PER_MARK), since))) this.oweGap('overflow');
    backlog.splice(-IDS_PER_MARK);
    this.work.notify();
    if (backlog.length === 0) this.emit('changed');
  }
}
