import PQueue from 'p-queue';
import { shareRuns } from '../../support/waiting.ts';
import type { Feed } from '../grid.ts';
import { type FeedListener, removeBarrier } from './feed.ts';
import { PrefixTable } from './prefix-table.ts';

interface Opened {
  feed: Feed;
  link: object;
}

/**
 * One tracking feed for the prefixes of many listeners. A subscribed connection cannot change its prefixes, so a new
 * one takes its place: it is heard from the moment that it works, and the old one until a barrier after that.
 */
export class SharedTracking {
  private readonly members = new Set<FeedListener>();
  private readonly joining = new Set<FeedListener>();
  private table = new PrefixTable<FeedListener>([]);
  private current: (Opened & { prefixes: string }) | undefined;
  /** So that no barrier is on a feed that is being replaced. */
  private readonly turns = new PQueue({ concurrency: 1 });
  private readonly open: (listener: FeedListener) => Promise<Opened>;

  constructor(open: (listener: FeedListener) => Promise<Opened>) {
    this.open = open;
  }

  async join(listener: FeedListener): Promise<Feed> {
    this.joining.add(listener);
    try {
      await this.adjust();
    } catch (error) {
      this.remove(listener);
      throw error;
    }
    const checkMember = () => {
      if (!this.members.has(listener)) throw new Error('the feed closed');
    };
    checkMember();
    const shared = this;
    const feed: Feed = {
      name: 'tracking',
      get topology() {
        return shared.current?.feed.topology;
      },
      barrier: () => this.barrier().then(checkMember),
      close: () => {
        this.remove(listener);
        // Or Redis would go on reporting the keys of a river that is gone.
        this.adjust().catch(() => {});
      },
    };
    return this.current?.feed.barrier ? feed : removeBarrier(feed, this.current?.feed.barrierProblem);
  }

  private readonly barrier = shareRuns(() => this.turns.add(() => this.drainCurrent()));

  private async drainCurrent(): Promise<void> {
    const feed = this.current?.feed;
    await (feed?.barrier ?? feed?.catchUp)?.();
  }

  private remove(listener: FeedListener): void {
    this.joining.delete(listener);
    this.members.delete(listener);
    this.table = new PrefixTable([...this.members]);
    if (this.members.size + this.joining.size === 0) this.closeCurrent();
  }

  private closeCurrent(): void {
    this.current?.feed.close();
    this.current = undefined;
  }

  /** Admits those who wait, on a feed of exactly the prefixes that are needed. */
  private readonly adjust = shareRuns(async () => {
    const joiners = [...this.joining];
    if (this.members.size + joiners.length === 0) return;
    const { prefixes } = new PrefixTable([...this.members, ...joiners]);
    const { current } = this;
    if (current?.prefixes !== JSON.stringify(prefixes)) return this.replace(prefixes, joiners);
    // What is still on its way is from before their time.
    await this.barrier();
    if (this.current !== current) throw new Error('the feed closed');
    this.admit(joiners);
  });

  private async replace(prefixes: string[], joiners: FeedListener[]): Promise<void> {
    let isHeard = false;
    let loss: Error | undefined;
    const opened = await this.open({
      prefixes,
      heard: (id, op) => {
        if (isHeard) for (const member of this.table.find(id)) member.heard(id, op);
      },
      gap: (cause) => {
        if (isHeard) for (const member of this.members) member.gap(cause);
      },
      lost: (error) => {
        loss = error;
        if (isHeard) this.loseAll(error);
      },
    });
    await this.turns.add(async () => {
      if (loss) throw loss;
      isHeard = true;
      // If it fails, its members are told that they have lost their feed.
      await this.drainCurrent().catch(() => {});
      if (this.current?.feed.barrier && !opened.feed.barrier)
        this.loseAll(new Error('the Redis user is no longer permitted to detect SWAPDB'));
      // The address of a lone server may lead to another one by now.
      if (this.current?.link !== opened.link) for (const member of this.members) member.gap('topology');
      this.closeCurrent();
      if (loss) throw loss;
      this.current = { ...opened, prefixes: JSON.stringify(prefixes) };
      this.admit(joiners);
      if (this.members.size + this.joining.size === 0) this.closeCurrent();
    });
  }

  private admit(joiners: FeedListener[]): void {
    for (const joiner of joiners) if (this.joining.delete(joiner)) this.members.add(joiner);
    this.table = new PrefixTable([...this.members]);
  }

  private loseAll(error: Error): void {
    const members = [...this.members];
    this.members.clear();
    this.table = new PrefixTable<FeedListener>([]);
    this.closeCurrent();
    for (const member of members) member.lost(error);
  }
}
