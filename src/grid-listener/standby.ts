import type { GenerationMaps } from '../change-map/generation-maps.ts';
import type { Barriers } from './barriers.ts';
import type { ChangeBuffer } from './change-buffer.ts';
import type { ListenerState, OwedGap } from './listener-state.ts';

/** Without watermarks, a standby remembers ids for one to two of these: longer than a takeover takes. */
const MEMORY_MS = 6000;

interface StandbyParts {
  state: ListenerState;
  buffer: ChangeBuffer;
  maps: Pick<GenerationMaps, 'draw' | 'readWatermark' | 'syncEmptying'>;
  barriers: Pick<Barriers, 'pass'>;
  /** See `Watermark.topology`. */
  topology(): string;
}

/**
 * What a listener does while another leads. It draws a number, and has the leader publish a watermark. One past that
 * number shows that all from before the draw is in the maps: the changes that the standby missed before it
 * subscribed, and those that it has heard so far.
 */
export class Standby {
  /** The first number that was drawn while this gap was owed. */
  private since: { gap: OwedGap; seq: number } | undefined;
  private round: Promise<void> | undefined;
  private aged = { at: performance.now(), part: 0 };
  private readonly parts: StandbyParts;

  constructor(parts: StandbyParts) {
    this.parts = parts;
  }

  /** Whether waiting would make its takeover no cheaper. */
  get isPrepared(): boolean {
    const { phase, feed, emptying, owedGap } = this.parts.state;
    if (phase !== 'standby') return false;
    return feed?.barrier ? !owedGap : emptying !== 'owed';
  }

  /** One exchange with the leader, unless one is under way. Without a leader it waits, and nothing is forgotten. */
  follow(): Promise<void> {
    this.round ??= this.askLeader()
      .catch(() => {})
      .finally(() => {
        this.round = undefined;
      });
    return this.round;
  }

  /** Gains the proof, if the latest watermark gives it. Gives that watermark's number, or 0 for one that is of no use. */
  async checkWatermark(): Promise<number> {
    const { state, maps, topology } = this.parts;
    const watermark = await maps.readWatermark();
    // A leader that has yet to learn of a failover hears the old primary, or marks on it.
    const seq = watermark.topology === topology() ? watermark.seq : 0;
    if (this.since && seq > this.since.seq) state.gapCoveredByLeader(this.since.gap);
    return seq;
  }

  private async askLeader(): Promise<void> {
    const { state, buffer, barriers } = this.parts;
    const { phase, feed, owedGap, sinceEmptying } = state;
    if (phase !== 'standby') return;
    if (!feed?.barrier) {
      this.forgetOld();
      return this.leaveEmptyingToLeader(sinceEmptying);
    }
    if (!owedGap && buffer.size === 0) return;
    const heardSoFar = buffer.close();
    const seq = await this.parts.maps.draw();
    if (owedGap && owedGap !== this.since?.gap) this.since = { gap: owedGap, seq };
    await this.leaveEmptyingToLeader(sinceEmptying);
    await barriers.pass('watermark', sinceEmptying);
    if ((await this.checkWatermark()) > seq) buffer.discard(heardSoFar);
    else this.forgetOld();
  }

  /**
   * Once the leader has stored all that came before this feed, a takeover need not count as an emptying,
   * and the deletes that wait in the maps stay announced.
   */
  private async leaveEmptyingToLeader(since: AbortSignal): Promise<void> {
    const { state, barriers, maps } = this.parts;
    if (state.emptying !== 'owed') return;
    await barriers.pass('emptyings', since);
    await maps.syncEmptying(false);
    state.emptyingStoredByLeader(since);
  }

  /** These ids have very likely been marked, but nothing shows it. */
  private forgetOld(): void {
    const { state, buffer } = this.parts;
    if (state.isLeader || performance.now() - this.aged.at < MEMORY_MS) return;
    if (buffer.discard(this.aged.part)) state.missedChanges('overflow');
    this.aged = { at: performance.now(), part: buffer.close() };
  }
}
