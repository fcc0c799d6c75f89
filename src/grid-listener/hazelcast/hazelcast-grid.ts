import type { Reading } from '../../document/entry.ts';
import { messageOf } from '../../support/problem.ts';
import type { Reveal } from '../../support/secrets.ts';
import { SharedLink } from '../cluster-link.ts';
import type { Feed, FeedHandler, Grid, ScanCursor } from '../grid.ts';
import { RemainingParts } from '../remaining-parts.ts';
import { type Found, TypedKeys } from '../typed-keys.ts';
import { UnsupportedKeys } from '../unsupported-keys.ts';
import { decodeValue } from './decode-value.ts';
import { openFeed } from './feed.ts';
import { keyCodec } from './key-codec.ts';
import { fetchKeys, partitionCount, peek, startCursor } from './map-requests.ts';
import { Session } from './session.ts';
import type { HazelcastSettings } from './settings.ts';

/** A cluster has 271 partitions or more, and most pages of a small map are nearly empty. */
const PARTITIONS_AT_ONCE = 8;

export class HazelcastGrid implements Grid {
  private readonly keys: TypedKeys;
  private readonly reader: SharedLink<Session>;
  private readonly settings: HazelcastSettings;
  private readonly reveal: Reveal;

  constructor(settings: HazelcastSettings, reveal: Reveal) {
    this.settings = settings;
    this.reveal = reveal;
    this.keys = new TypedKeys(keyCodec, settings.keyType, new UnsupportedKeys());
    this.reader = new SharedLink(() => Session.open(settings, reveal));
  }

  subscribe(handler: FeedHandler): Promise<Feed> {
    return openFeed(this.settings, this.reveal, this.keys, handler);
  }

  async *scan(scanCursor: ScanCursor = {}): AsyncIterable<string[]> {
    const session = await this.reader.get();
    // Members take new UUIDs when they start, so they tell this cluster from another at the same address.
    const members = session.client
      .getCluster()
      .getMembers()
      .map(({ uuid }) => uuid.toString());
    const remaining = new RemainingParts(scanCursor, partitionCount(session), ['hazelcast', members.sort()]);
    const walks = remaining.list().map((partition) => ({ partition, cursor: startCursor() }));
    while (walks.length > 0) {
      const requests = walks
        .splice(-PARTITIONS_AT_ONCE)
        .map(({ partition, cursor }) => fetchKeys(session, this.settings.map, partition, cursor));
      const pages = await session.await(Promise.all(requests));
      for (const { partition, cursor } of pages) if (cursor) walks.push({ partition, cursor });
      const ids = pages.flatMap(({ keys }) => keys.map((key) => this.keys.idOf(key)));
      remaining.finish(pages.filter(({ cursor }) => !cursor).map(({ partition }) => partition));
      if (ids.length > 0) yield ids;
    }
  }

  async *read(ids: string[]): AsyncIterable<Reading[]> {
    const session = await this.reader.get();
    yield* this.keys.read(
      ids,
      (key) => this.get(session, key),
      () => this.scan(),
    );
  }

  covers(): boolean {
    return true;
  }

  async close(): Promise<void> {
    this.reader.close();
  }

  private async get(session: Session, key: Buffer): Promise<Found | undefined> {
    try {
      const value = await session.await(peek(session, this.settings.map, key));
      return value && (await decodeValue(session, value));
    } catch (error) {
      // A map that keeps objects serializes them for each read, and one may fail alone.
      if (!(error instanceof session.library.HazelcastSerializationError)) throw error;
      return { kind: 'unreadable', reason: `Hazelcast cannot send the value: ${messageOf(error)}` };
    }
  }
}
