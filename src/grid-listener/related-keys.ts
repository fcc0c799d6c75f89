import { relatedChange } from '../change-map/change.ts';
import { type ReadRelated, relatedName } from '../document/lookup/related-key.ts';
import type { Feed, FeedHandler, Grid } from './grid.ts';

/** The keys that a river's lookups read: in its own grid, and in the other caches that `from` names. */
export class RelatedKeys {
  private readonly own: Grid;
  private readonly others: Map<string, Grid>;
  /** Whether any lookup could read a key of this name. */
  private readonly isRead: (name: string) => boolean;

  constructor(own: Grid, others: Map<string, Grid>, isRead: (name: string) => boolean) {
    this.own = own;
    this.others = others;
    this.isRead = isRead;
  }

  readonly read: ReadRelated = (wanted, from) => {
    const grid = from === undefined ? this.own : (this.others.get(from) as Grid);
    return grid.readRelated?.(wanted) ?? grid.read(wanted.map(({ key }) => key));
  };

  /** The names that lookups know a key by, of whichever cache it is. */
  namesOf(key: string): string[] {
    return [undefined, ...this.others.keys()].map((from) => relatedName(key, from)).filter(this.isRead);
  }

  /** One feed of the entries and the related keys. It is lost when that of any cache is. */
  async subscribe(handler: FeedHandler): Promise<Feed> {
    const feeds: Feed[] = [];
    let [isOpen, loss]: [boolean, Error?] = [false];
    const close = () => {
      isOpen = false;
      for (const feed of feeds) feed.close();
    };
    const lost = (error: Error) => {
      loss ??= error;
      if (!isOpen) return;
      close();
      handler.lost(error);
    };
    try {
      feeds.push(await this.own.subscribe({ ...handler, ...this.hearOwn(handler), lost }));
      for (const [from, grid] of this.others)
        feeds.push(await grid.subscribe({ ...handler, changed: this.hearRelated(handler, from), lost }));
      if (loss) throw loss;
    } catch (error) {
      close();
      throw error;
    }
    isOpen = true;
    return feeds.length === 1 ? (feeds[0] as Feed) : combined(feeds, close);
  }

  async close(): Promise<void> {
    await Promise.all([...this.others.values()].map((grid) => grid.close()));
  }

  private hearOwn(handler: FeedHandler): Partial<FeedHandler> {
    const relatedChanged = this.hearRelated(handler, undefined);
    if (this.own.readRelated) return { relatedChanged };
    // Each key of a Java cache is an entry, and may be related too.
    return {
      changed(id, op) {
        handler.changed(id, op);
        relatedChanged(id);
      },
    };
  }

  private hearRelated(handler: FeedHandler, from: string | undefined) {
    return (key: string) => {
      const name = relatedName(key, from);
      if (this.isRead(name)) handler.changed(...relatedChange(name));
    };
  }
}

/** Only the Java grids have several caches, and none of their feeds has a barrier. */
function combined(feeds: Feed[], close: () => void): Feed {
  const onAll = (call: 'catchUp' | 'reportEmptyings') => async () => {
    await Promise.all(feeds.map((feed) => feed[call]?.()));
  };
  return {
    name: (feeds[0] as Feed).name,
    catchUp: onAll('catchUp'),
    reportEmptyings: onAll('reportEmptyings'),
    close,
  };
}
