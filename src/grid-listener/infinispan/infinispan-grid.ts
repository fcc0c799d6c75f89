import type { Reading } from '../../document/entry.ts';
import type { Reveal } from '../../support/secrets.ts';
import { detectingClears } from '../clear-detector.ts';
import type { Feed, FeedHandler, Grid, ScanCursor } from '../grid.ts';
import { DEFAULT_TIMEOUTS, type Timeouts } from './connection.ts';
import { explained } from './dial.ts';
import { Encodings } from './encoding.ts';
import { openFeed } from './feed.ts';
import { lookUp } from './look-up.ts';
import { size } from './requests.ts';
import { scanKeys } from './scan.ts';
import { Servers } from './servers.ts';
import type { InfinispanSettings } from './settings.ts';

export class InfinispanGrid implements Grid {
  private readonly servers: Servers;
  private readonly encodings: Encodings;
  private readonly settings: InfinispanSettings;
  private readonly reveal: Reveal;
  private readonly timeouts: Timeouts;

  constructor(settings: InfinispanSettings, reveal: Reveal, timeouts: Timeouts = DEFAULT_TIMEOUTS) {
    this.settings = settings;
    this.reveal = reveal;
    this.timeouts = timeouts;
    this.servers = new Servers(settings, reveal, timeouts);
    this.encodings = new Encodings(settings.keyType);
  }

  subscribe(handler: FeedHandler): Promise<Feed> {
    const count = async () => (await this.servers.entry.get()).send(size);
    return detectingClears(handler, count, (detector) =>
      openFeed(this.settings, this.reveal, this.timeouts, this.encodings, detector),
    );
  }

  async *scan(cursor?: ScanCursor): AsyncIterable<string[]> {
    try {
      const { entry, encoding } = await this.prepare();
      for await (const keys of scanKeys(entry, encoding.keyMediaTypes, cursor))
        yield keys.map((key) => encoding.keys.idOf(key));
    } catch (error) {
      throw explained(error, this.settings);
    }
  }

  async *read(ids: string[]): AsyncIterable<Reading[]> {
    try {
      const { entry, encoding } = await this.prepare();
      yield* encoding.keys.read(
        ids,
        async (key) => lookUp(await this.servers.ownerOf(key, entry), encoding, key),
        () => this.scan(),
      );
    } catch (error) {
      throw explained(error, this.settings);
    }
  }

  covers(): boolean {
    return true;
  }

  async close(): Promise<void> {
    this.servers.close();
  }

  /** Asks anew each time: in an outdated encoding every key would read as absent. It renews the topology too. */
  private async prepare() {
    const entry = await this.servers.entry.get();
    return { entry, encoding: await this.encodings.ask(entry) };
  }
}
