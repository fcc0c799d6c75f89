import type { Reading } from '../../document/entry.ts';
import type { RelatedKey } from '../../document/lookup/related-key.ts';
import type { RedisLink } from '../../redis/link.ts';
import { ProblemError } from '../../support/problem.ts';
import type { Feed, FeedHandler, Grid, Op } from '../grid.ts';
import { type HashLayout, readFields, scanFields } from './hash-fields.ts';
import { isWrongType } from './measure.ts';
import { openPollingFeed } from './polling-feed.ts';
import type { RedisGrid } from './redis-grid.ts';
import { ExpiryPoller } from './redisson-expiry.ts';
import type { FieldListener } from './subscription.ts';

/** Changes that name no field are gathered for this long into one gap. */
const GAP_DELAY_MS = 250;

/** Each field of one hash is an entry. */
export class HashGrid implements Grid {
  /** Its only key is the hash. */
  private readonly redis: RedisGrid;
  private readonly hash: string;
  private readonly layout: HashLayout;
  private readonly isExcluded: (id: string) => boolean;

  constructor(redis: RedisGrid, hash: string, layout: HashLayout, isExcluded: (id: string) => boolean) {
    this.redis = redis;
    this.hash = hash;
    this.layout = layout;
    this.isExcluded = isExcluded;
  }

  subscribe(handler: FeedHandler): Promise<Feed> {
    const onFieldChange = (name: Buffer, op: Op) => {
      const id = this.layout.idOf(name);
      if (!this.isExcluded(id)) handler.changed(id, op);
    };
    const open = (lost: FeedHandler['lost']) => this.subscribeToHash({ ...handler, lost }, onFieldChange);
    const pollers = this.layout
      .getExpirySetKeys?.(this.hash)
      .map((key) => new ExpiryPoller(key, onFieldChange));
    if (!pollers) return open(handler.lost);
    const pollExpiries = async () => {
      await this.redis.ask((link) => Promise.all(pollers.map((poller) => poller.poll(link))));
    };
    return openPollingFeed(open, pollExpiries, handler.lost);
  }

  private async subscribeToHash(handler: FeedHandler, onFieldChange: FieldListener['heard']): Promise<Feed> {
    let timer: NodeJS.Timeout | undefined;
    let hashChanged = () => {};
    const stop = () => {
      hashChanged = () => {};
      clearTimeout(timer);
    };
    const feed = await this.redis.subscribe(
      {
        ...handler,
        changed: () => hashChanged(),
        lost(error) {
          stop();
          handler.lost(error);
        },
      },
      { hash: this.hash, heard: onFieldChange },
    );
    if (feed.name === 'subkeys' || feed.name === 'scan') return feed;
    hashChanged = () => {
      timer ??= setTimeout(() => {
        timer = undefined;
        handler.gap('hash');
      }, GAP_DELAY_MS);
    };
    // It cannot tell of each change, so it has no barrier.
    const catchUp = feed.barrier ?? feed.catchUp;
    return {
      name: feed.name,
      missesEmptyings: feed.missesEmptyings,
      catchUp,
      reportEmptyings: catchUp,
      close() {
        stop();
        feed.close();
      },
    };
  }

  /** It gives no position: a cursor is void once the hash is on another server. */
  scan(): AsyncIterable<string[]> {
    const { hash, layout, isExcluded } = this;
    return this.use(async function* (link) {
      for await (const names of scanFields(link, hash))
        yield names.map(layout.idOf).filter((id) => !isExcluded(id));
      await link.confirm();
    });
  }

  async *read(ids: string[]): AsyncGenerator<Reading[]> {
    const { hash, layout, isExcluded } = this;
    yield ids.filter(isExcluded).map((id) => ({ id, state: 'absent' }));
    const wanted = ids.filter((id) => !isExcluded(id));
    yield* this.use((link) => readFields(link, hash, layout, wanted));
  }

  readRelated(wanted: RelatedKey[]): AsyncIterable<Reading[]> {
    return this.redis.readRelated(wanted);
  }

  covers(): boolean {
    return true;
  }

  close(): Promise<void> {
    return this.redis.close();
  }

  private use<T>(read: (link: RedisLink) => AsyncIterable<T>): AsyncIterable<T> {
    const key = JSON.stringify(this.hash);
    return this.redis.use(async function* (link) {
      try {
        yield* read(link);
      } catch (error) {
        if (!isWrongType(error)) throw error;
        throw new ProblemError(`The key ${key} is no hash`, 'Name a hash in redis.hash, or use redis.keys.');
      }
    });
  }
}
