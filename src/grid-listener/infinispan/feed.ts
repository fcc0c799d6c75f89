import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reveal } from '../../support/secrets.ts';
import type { Feed, FeedHandler } from '../grid.ts';
import type { Connection, Timeouts } from './connection.ts';
import { dialAny, explained } from './dial.ts';
import type { Encoding, Encodings } from './encoding.ts';
import { addListener, ping, removeListener } from './requests.ts';
import type { InfinispanSettings } from './settings.ts';

const HEARTBEAT_MS = 1000;

/** There is no barrier: the server queues events apart from its replies, which can overtake them. */
export async function openFeed(
  settings: InfinispanSettings,
  reveal: Reveal,
  timeouts: Timeouts,
  encodings: Encodings,
  handler: FeedHandler,
): Promise<Feed> {
  const connection = await dialAny(settings, reveal, timeouts);
  try {
    const feed = new EventFeed(connection, await encodings.ask(connection), handler);
    await feed.listen();
    feed.watch().catch((error) => feed.lose(explained(error, settings) as Error));
    return feed;
  } catch (error) {
    connection.close();
    throw explained(error, settings);
  }
}

class EventFeed implements Feed {
  readonly name = 'events';
  private readonly listenerId = randomBytes(16);
  private readonly ended = new AbortController();
  private mainHeard = false;
  private probeHeard = false;
  private readonly connection: Connection;
  private readonly encoding: Encoding;
  private readonly handler: FeedHandler;

  constructor(connection: Connection, encoding: Encoding, handler: FeedHandler) {
    this.connection = connection;
    this.encoding = encoding;
    this.handler = handler;
    connection.onTopology = () => handler.gap('topology');
    connection.onEvent = (listenerId, key, op) => {
      if (listenerId.equals(this.listenerId)) this.mainHeard = true;
      else this.probeHeard = true;
      handler.changed(encoding.keys.idOf(key), op);
    };
  }

  listen(listenerId: Buffer = this.listenerId): Promise<void> {
    return this.connection.send(addListener(listenerId, this.encoding.keyMediaTypes));
  }

  /**
   * A ping finds a dead server, a missing cache and a new topology. It misses a cache that was removed and
   * created again between two pings, which drops the listener in silence. So while no events come, each
   * heartbeat adds a new listener as a probe: if that gets an event and the main listener does not, the main one is dead.
   */
  async watch(): Promise<void> {
    this.connection.onDeath = (error) => this.lose(error);
    let probeId: Buffer | undefined;
    for (let quietHeartbeats = 0, suspect = false; ;) {
      await sleep(HEARTBEAT_MS, undefined, { signal: this.ended.signal });
      await this.connection.send(ping);
      quietHeartbeats = this.mainHeard ? 0 : quietHeartbeats + 1;
      // The two copies of an event may fall on either side of a heartbeat, so those around it must be quiet too.
      if (suspect && quietHeartbeats > 0) throw new Error('The cache was removed and created again');
      suspect = this.probeHeard && quietHeartbeats > 1;
      [this.mainHeard, this.probeHeard] = [false, false];

      const oldProbeId = probeId;
      probeId = quietHeartbeats > 0 ? randomBytes(16) : undefined;
      if (probeId) await this.listen(probeId);
      if (oldProbeId) await this.connection.send(removeListener(oldProbeId));
    }
  }

  lose(error: Error): void {
    if (this.ended.signal.aborted) return;
    this.close();
    this.handler.lost(error);
  }

  close(): void {
    this.ended.abort();
    this.connection.onTopology = () => {};
    this.connection.close();
  }
}
