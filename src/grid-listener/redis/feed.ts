import type { EventEmitter } from 'node:events';
import type { Redis } from 'ioredis';
import type { RedisLink } from '../../redis/link.ts';
import type { Primary } from '../../redis/topology.ts';
import { type Problem, ProblemError } from '../../support/problem.ts';
import { timings } from '../../support/timings.ts';
import { shareRuns } from '../../support/waiting.ts';
import type { Feed, FeedHandler, Op } from '../grid.ts';
import { ClearMonitor } from './clear-monitor.ts';
import { outermost } from './key-patterns.ts';
import { idOfKey } from './key-text.ts';
import { subscribeToKeyspace } from './keyspace.ts';
import { Probe } from './probe.ts';
import { subscribeToSubkeys } from './subkeys.ts';
import { FeedRefused, type FieldListener } from './subscription.ts';
import { subscribeToTracking } from './tracking.ts';

const KINDS = { subkeys: subscribeToSubkeys, tracking: subscribeToTracking, keyspace: subscribeToKeyspace };
const HEARTBEAT_MS = 2000;
const SILENT_HEARTBEATS = 2;
const UNDETECTED_CLEARS: Problem = {
  cause:
    'The Redis user may not run INFO, so the feed cannot detect every source clear, and each _flush without ids waits for a reconcile',
  fix: 'Add "+info +randomkey +watch +multi +exec" to the ACL of the user, and restart the sidecars.',
};

export type RedisFeedKind = keyof typeof KINDS;

/** What a feed is to hear, and whom it tells. */
export interface FeedListener extends Pick<FeedHandler, 'gap' | 'lost'> {
  prefixes: string[];
  /** Lookups read lists and sets too. */
  needsCollections?: boolean;
  fields?: FieldListener | undefined;
  /** Of any key with one of the prefixes. */
  heard(id: string, op: Op): void;
}

interface FeedSource extends FeedListener {
  link: RedisLink;
  /** Tells what any of the grid's links finds out, as a lone server's feed may outlive its own. */
  grid: EventEmitter<{ demoted: [Error] }>;
  namespace: string;
  confirmPrimaries(): Promise<void>;
}

/** One subscriber on every primary. If any of them is in doubt, the whole feed is lost. */
class RedisFeed implements Feed {
  hearsAll = true;
  barrierProblem: Problem | undefined;
  private readonly subscribers: Redis[] = [];
  private readonly clearMonitors: ClearMonitor[] = [];
  private readonly checks: (() => Promise<void>)[] = [];
  private readonly cleanUps: (() => void)[] = [];
  private state: 'opening' | 'open' | 'closed' = 'opening';
  readonly name: RedisFeedKind;
  private readonly source: FeedSource;

  constructor(name: RedisFeedKind, source: FeedSource) {
    this.name = name;
    this.source = source;
  }

  get topology(): string {
    return this.source.link.layout;
  }

  async open(): Promise<void> {
    const { link, grid, gap } = this.source;
    grid.on('demoted', this.lose);
    this.onClose(() => grid.off('demoted', this.lose));
    for (const primary of link.topology.primaries) await this.listenTo(primary);
    if (link.mode !== 'standalone') {
      const resharded = () => gap('topology');
      link.on('close', this.lose).on('resharded', resharded);
      this.onClose(() => link.off('close', this.lose).off('resharded', resharded));
    }
    await this.barrier();
    this.state = 'open';
  }

  /** Redis answers a PING only after the events that it queued for the connection before. */
  readonly barrier = shareRuns(async () => {
    try {
      await this.source.confirmPrimaries();
      await Promise.all([
        ...this.checks.map((check) => check()),
        ...this.clearMonitors.map((monitor) => monitor.barrier()),
      ]);
      if (this.state === 'closed') throw new Error('the feed closed');
    } catch (error) {
      this.lose(error as Error);
      throw error;
    }
  });

  close(): void {
    this.state = 'closed';
    for (const cleanUp of this.cleanUps.splice(0)) cleanUp();
  }

  private readonly lose = (error: Error): void => {
    const wasOpen = this.state === 'open';
    this.close();
    if (wasOpen) this.source.lost(error);
  };

  private onClose(cleanUp: () => void): void {
    if (this.state === 'closed') cleanUp();
    else this.cleanUps.push(cleanUp);
  }

  private async listenTo(primary: Primary): Promise<void> {
    const { link, prefixes, needsCollections, namespace, fields, heard, gap } = this.source;
    const subscriber = await link.dial(primary);
    this.subscribers.push(subscriber);
    this.onClose(() => subscriber.disconnect());
    subscriber.on('error', this.lose).once('end', () => this.lose(new Error("the feed's connection closed")));
    const probe = new Probe(namespace, link, primary, subscriber);
    const subscribedPrefixes = outermost([...prefixes, probe.prefix]);
    const connect = this.createConnector(primary);
    const clearMonitor = new ClearMonitor({
      subscriber,
      connect,
      hasFlushReports: this.name === 'tracking',
      isSubscribed(key) {
        const id = idOfKey(key);
        return subscribedPrefixes.some((prefix) => id.startsWith(prefix));
      },
      onChange: heard,
      onClear: () => gap('emptied'),
      onError: this.lose,
    });
    this.clearMonitors.push(clearMonitor);
    this.onClose(() => clearMonitor.close());
    const check = await KINDS[this.name]({
      link,
      namespace,
      primary,
      subscriber,
      connect,
      prefixes: subscribedPrefixes,
      needsCollections,
      probe,
      fields,
      heard(key, op) {
        const id = idOfKey(key);
        probe.notice(id);
        clearMonitor.onEvent(key, id, op);
      },
      distrustBarrier: () => {
        this.hearsAll = false;
      },
      onFlushReport: () => clearMonitor.onFlushReport(),
      emptied: () => gap('emptied'),
    });
    if (check) this.checks.push(check);
    if (!(await clearMonitor.start(`${probe.key}:marker`))) {
      this.hearsAll = false;
      this.barrierProblem = UNDETECTED_CLEARS;
    }
    this.watch(subscriber);
  }

  /** Returns the getter of a command connection to `primary`. It reconnects, since Redis may close an idle connection. */
  private createConnector(primary: Primary): () => Promise<Redis> {
    let node: Redis | undefined;
    this.onClose(() => node?.disconnect());
    return shareRuns(async () => {
      if (node?.status !== 'ready' && this.state !== 'closed') node = await this.source.link.dial(primary);
      if (node && this.state !== 'closed') return node;
      node?.disconnect();
      throw new Error('the feed closed');
    });
  }

  private get isPolling(): boolean {
    return this.checks.length > 0 || this.clearMonitors.some(({ isPolling }) => isPolling);
  }

  /**
   * Silence is counted in heartbeats, not by a deadline: when a frozen process wakes, a deadline would fire
   * before the events waiting in the socket were read, and throw them away.
   */
  private watch(subscriber: Redis): void {
    subscriber.options.socketTimeout = undefined;
    let bytesRead = subscriber.stream.bytesRead;
    let silentHeartbeats = 0;
    const timer = setInterval(() => {
      silentHeartbeats = subscriber.stream.bytesRead === bytesRead ? silentHeartbeats + 1 : 0;
      bytesRead = subscriber.stream.bytesRead;
      if (silentHeartbeats > SILENT_HEARTBEATS)
        this.lose(new Error(`the feed has been silent for over ${timings.redisTimeoutMs / 1000} s`));
      else if (subscriber === this.subscribers[0] && this.isPolling) this.barrier().catch(() => {});
      subscriber.ping().catch(() => {});
    }, HEARTBEAT_MS);
    this.onClose(() => clearInterval(timer));
  }
}

/** Rejects with FeedRefused if the server will not send this kind. */
export async function openFeedOf(kind: RedisFeedKind, source: FeedSource): Promise<Feed> {
  const feed = new RedisFeed(kind, source);
  try {
    await feed.open();
  } catch (error) {
    feed.close();
    throw error;
  }
  return feed.hearsAll ? feed : removeBarrier(feed, feed.barrierProblem);
}

/** Returns `feed` for a server that may omit changes: `_flush` then requires a reconcile. */
export function removeBarrier(feed: Feed, barrierProblem: Problem | undefined): Feed {
  const catchUp = feed.barrier ?? feed.catchUp;
  return {
    name: feed.name,
    missesEmptyings: true,
    barrierProblem,
    catchUp,
    reportEmptyings: catchUp,
    close: () => feed.close(),
  };
}

/** The first of these kinds that the server will send. */
export async function openAnyFeed(
  kinds: RedisFeedKind[],
  open: (kind: RedisFeedKind) => Promise<Feed>,
): Promise<Feed> {
  const refusals: string[] = [];
  for (const kind of kinds) {
    try {
      return await open(kind);
    } catch (error) {
      if (!(error instanceof FeedRefused)) throw error;
      refusals.push(`${kind}: ${error.message}`);
    }
  }
  throw new ProblemError(
    `Redis sends no change events (${refusals.join('; ')})`,
    'Allow the river\'s user CLIENT TRACKING and the channel __redis__:invalidate, or set notify-keyspace-events to "KA". Where the server has neither, as on ElastiCache Serverless and Dragonfly, set redis.feed to "scan".',
  );
}
