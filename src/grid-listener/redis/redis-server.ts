import { EventEmitter } from 'node:events';
import { Cluster, type Redis } from 'ioredis';
import { RedisConnector } from '../../redis/connector.ts';
import type { RedisEndpoint } from '../../redis/endpoint.ts';
import type { RedisLink } from '../../redis/link.ts';
import { type FeedListener, openFeedOf, type RedisFeedKind } from './feed.ts';
import { openAccessCheckedTracking } from './key-access.ts';
import { SharedTracking } from './shared-tracking.ts';

/** So that the river's reads keep no key from being evicted. Redis before 7.2, or an ACL, may refuse. */
async function readWithoutTouching({ client }: RedisLink): Promise<void> {
  const ask = (node: Redis) => node.call('CLIENT', 'NO-TOUCH', 'ON').catch(() => {});
  if (!(client instanceof Cluster)) return void (await ask(client));
  // A node connects at its first command, which is a TYPE and touches nothing.
  const askOnConnect = (node: Redis) => node.once('connecting', () => ask(node));
  for (const node of client.nodes()) void (node.status === 'wait' ? askOnConnect(node) : ask(node));
  client.on('+node', askOnConnect);
}

/** One Redis as one user reaches it. A sidecar's rivers on it share one link for their reads, and one tracking feed. */
export class RedisServer {
  readonly connector: RedisConnector;
  /** How often a lone server has been found to be a replica, which is a failover behind one address. */
  demotions = 0;
  private readonly events = new EventEmitter<{ demoted: [Error] }>().setMaxListeners(0);
  private readonly tracking = new SharedTracking(async (listener) => {
    const link = await this.connector.link();
    return { link, feed: await this.openOwnFeed('tracking', listener, link) };
  });
  private readonly namespace: string;

  constructor(endpoint: () => RedisEndpoint, namespace: string) {
    this.namespace = namespace;
    this.connector = new RedisConnector(endpoint, 'the grid', (link) => {
      link.setMaxListeners(0).once('close', (reason) => {
        if (!reason.message.startsWith('READONLY')) return;
        this.demotions++;
        this.events.emit('demoted', reason);
      });
      return readWithoutTouching(link);
    });
  }

  /** The other kinds are each river's own, as an ACL grants their channels pattern by pattern. */
  async openFeed(kind: RedisFeedKind, listener: FeedListener) {
    return kind === 'tracking'
      ? openAccessCheckedTracking(this.connector, listener, (member) => this.tracking.join(member))
      : this.openOwnFeed(kind, listener, await this.connector.link());
  }

  close(): void {
    this.connector.close();
  }

  private openOwnFeed(kind: RedisFeedKind, listener: FeedListener, link: RedisLink) {
    const { connector, namespace, events: grid } = this;
    // A lone server's feed outlives the link, which Redis may close as idle.
    const confirmPrimaries = async () =>
      (link.mode === 'standalone' ? await connector.link() : link).confirm();
    return openFeedOf(kind, { ...listener, link, grid, namespace, confirmPrimaries });
  }
}
