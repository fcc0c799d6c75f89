import type { Reading } from '../../document/entry.ts';
import type { RelatedKey } from '../../document/lookup/related-key.ts';
import type { RedisConnector } from '../../redis/connector.ts';
import { placesOf, type RedisLink } from '../../redis/link.ts';
import type { ReadBudget } from '../../support/read-budget.ts';
import type { Feed, FeedHandler, Grid, ScanCursor } from '../grid.ts';
import { type FeedListener, openAnyFeed, type RedisFeedKind } from './feed.ts';
import type { KeyPatterns } from './key-patterns.ts';
import { openFeedOrScan } from './out-of-memory-feed.ts';
import { readKeys } from './read.ts';
import { readRelated } from './read-related.ts';
import type { RedisServer } from './redis-server.ts';
import { scanIds } from './scan.ts';
import type { FieldListener } from './subscription.ts';

/** How far to look for a key that can be read, when some cannot. */
const PROBE = { pages: 20, keysOfEach: 20 };

export class RedisGrid implements Grid {
  readonly reservesChunks = true;
  private used: { thing: RedisServer; release(): void } | undefined;
  private isClosed = false;
  /** Where the last feed listened. */
  private heardPrimaries: string | undefined;
  /** One that was read lately. */
  private readableKey: string | undefined;
  /** Called at the first use, since many grids are opened only to be looked at. */
  private readonly useServer: () => { thing: RedisServer; release(): void };
  private readonly patterns: KeyPatterns;
  private readonly feed: 'auto' | 'tracking' | 'keyspace' | 'scan';

  constructor(
    useServer: () => { thing: RedisServer; release(): void },
    patterns: KeyPatterns,
    feed: 'auto' | 'tracking' | 'keyspace' | 'scan',
  ) {
    this.useServer = useServer;
    this.patterns = patterns;
    this.feed = feed;
  }

  private get server(): RedisServer {
    if (this.isClosed) throw new Error('the grid was closed');
    this.used ??= this.useServer();
    return this.used.thing;
  }

  private get connector(): RedisConnector {
    return this.server.connector;
  }

  /** With `fields`, it prefers a feed that names the fields of that hash. */
  async subscribe(handler: FeedHandler, fields?: FieldListener): Promise<Feed> {
    const { server, connector, patterns, feed } = this;
    const notePrimaries = async () => {
      const primaries = `${placesOf((await connector.link()).topology)} ${server.demotions}`;
      if (this.heardPrimaries && this.heardPrimaries !== primaries) handler.failedOver?.();
      this.heardPrimaries = primaries;
    };
    if (feed === 'scan')
      return connector.link().then(() => ({ name: 'scan', missesEmptyings: true, close() {} }));
    await notePrimaries();
    const listener: FeedListener = {
      prefixes: patterns.prefixes,
      needsCollections: patterns.relatedGlobs.length > 0,
      fields,
      heard(id, op) {
        if (patterns.wants(id)) handler.changed(id, op);
        if (patterns.isRelated(id)) handler.relatedChanged?.(id);
      },
      gap: (cause) => handler.gap(cause),
      lost: (error) => handler.lost(connector.explain(error)),
    };
    const kinds: RedisFeedKind[] = feed === 'auto' ? ['tracking', 'keyspace'] : [feed];
    if (fields && feed !== 'tracking') kinds.unshift('subkeys');
    try {
      const opened = await openFeedOrScan(listener, (feedListener) =>
        openAnyFeed(kinds, (kind) => server.openFeed(kind, feedListener)),
      );
      // A shared feed may have waited its turn, and been opened after a failover.
      await notePrimaries().catch(() => {});
      return opened;
    } catch (error) {
      throw connector.explain(error);
    }
  }

  async *scan(cursor?: ScanCursor): AsyncGenerator<string[]> {
    const link = await this.connector.link();
    try {
      yield* scanIds(link, this.patterns, cursor);
    } catch (error) {
      throw this.connector.explain(error);
    }
  }

  async *read(ids: string[], budget?: ReadBudget): AsyncGenerator<Reading[]> {
    const wanted: string[] = [];
    const unwanted: Reading[] = [];
    for (const id of ids) {
      if (this.patterns.wants(id)) wanted.push(id);
      else unwanted.push({ id, state: 'absent' });
    }
    if (unwanted.length > 0) yield unwanted;
    try {
      const link = await this.primaries();
      const denied = new Map<string, Error>();
      for await (const readings of readKeys(link, wanted, denied, { reader: this, budget })) {
        this.readableKey = readings.find(({ state }) => state === 'present')?.id ?? this.readableKey;
        yield readings;
      }
      if (denied.size === 0) return;
      // A user who may read no key at all is an outage, which fails nothing.
      if (!(await this.canReadAnother(link, denied))) throw [...denied.values()][0];
      yield [...denied].map(([id, { message }]) => ({
        id,
        state: 'unreadable',
        reason: `Redis refuses this key and not others: ${message}. Give the river's user permission to read it, or exclude it`,
        mayPass: true,
      }));
    } catch (error) {
      throw this.connector.explain(error);
    }
  }

  readRelated(wanted: RelatedKey[]): AsyncGenerator<Reading[]> {
    return this.use((link) => readRelated(link, wanted));
  }

  /** For reads other than those of entries. */
  async *use<T>(read: (link: RedisLink) => AsyncIterable<T>): AsyncGenerator<T> {
    try {
      yield* read(await this.primaries());
    } catch (error) {
      throw this.connector.explain(error);
    }
  }

  async ask<T>(question: (link: RedisLink) => Promise<T>): Promise<T> {
    try {
      return await question(await this.primaries());
    } catch (error) {
      throw this.connector.explain(error);
    }
  }

  covers(id: string): boolean {
    return this.patterns.covers(id);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.used?.release();
  }

  /** A deposed primary goes on answering, and the leader's reconcile may already have begun on the new one. */
  private async primaries(): Promise<RedisLink> {
    const link = await this.connector.link();
    await link.confirm();
    return link;
  }

  private async canReadAnother(link: RedisLink, denied: Map<string, Error>): Promise<boolean> {
    const canRead = async (ids: string[]) => {
      for await (const readings of readKeys(link, ids, new Map())) {
        this.readableKey = readings.find(({ state }) => state === 'present')?.id;
        if (this.readableKey !== undefined) return true;
      }
      return false;
    };
    if (this.readableKey !== undefined && (await canRead([this.readableKey]))) return true;
    let pages = 0;
    for await (const ids of this.scan()) {
      if (await canRead(ids.filter((id) => !denied.has(id)).slice(0, PROBE.keysOfEach))) return true;
      if (++pages === PROBE.pages) break;
    }
    return false;
  }
}
