import type { Reading } from '../../document/entry.ts';
import { chunksByWeight } from '../../support/batches.ts';
import type { Reveal } from '../../support/secrets.ts';
import { detectingClears } from '../clear-detector.ts';
import type { Feed, FeedHandler, Grid, ScanCursor } from '../grid.ts';
import { Connection, DEFAULT_TIMEOUTS, type Timeouts } from './connection.ts';
import { MAX_EVENT_BYTES, subscribe } from './feed.ts';
import { KeyIds } from './key-ids.ts';
import { BatchReader, MAX_REPLY_BYTES } from './read.ts';
import { scanKeys } from './scan.ts';
import type { Settings } from './settings.ts';

const CHUNK_BYTES = 2 * 1024 * 1024;
const FIRST_BATCH = 16;
const MAX_BATCH = 500;

const sizeOf = (reading: Reading) =>
  reading.state === 'present' && 'bytes' in reading.value ? reading.value.bytes.length : 0;

/** A Coherence cache behind its gRPC proxy. Reads and scans share one connection; each feed has its own. */
export class CoherenceGrid implements Grid {
  private readonly ids: KeyIds;
  private shared: Promise<Connection> | undefined;
  private readonly proven = new WeakSet<Connection>();
  private batchSize = FIRST_BATCH;
  private closed = false;
  private readonly settings: Settings;
  private readonly reveal: Reveal;
  private readonly timeouts: Timeouts;

  constructor(settings: Settings, reveal: Reveal, timeouts: Timeouts = DEFAULT_TIMEOUTS) {
    this.settings = settings;
    this.reveal = reveal;
    this.timeouts = timeouts;
    this.ids = new KeyIds(settings.keyType);
  }

  subscribe(handler: FeedHandler): Promise<Feed> {
    const count = async () => (await (await this.connection()).call('size')).getValue();
    return detectingClears(handler, count, (detector) =>
      subscribe(() => this.connect(MAX_EVENT_BYTES), this.ids.idOf, detector),
    );
  }

  async *scan(cursor?: ScanCursor): AsyncIterable<string[]> {
    const connection = await this.connection();
    for await (const keys of scanKeys(connection, cursor)) {
      this.proven.add(connection);
      yield keys.map(this.ids.idOf);
    }
  }

  async *read(ids: string[]): AsyncIterable<Reading[]> {
    const connection = await this.connection();
    const reader = new BatchReader(connection, this.settings.keyType);
    const unsupported: string[] = [];
    for (let next = 0; next < ids.length;) {
      // Sizes are unknown until values arrive, so a batch follows the one before, and is small after a failure.
      const size = this.batchSize;
      this.batchSize = FIRST_BATCH;
      const batch = ids.slice(next, next + size);
      next += batch.length;
      let bytes = 1;
      for await (const readings of reader.read(batch)) {
        const settled: Reading[] = [];
        for (const reading of readings) {
          if (reading.state === 'present') this.proven.add(connection);
          bytes += sizeOf(reading);
          if (reading.state === 'absent' && this.ids.standsForUnsupportedKey(reading.id))
            unsupported.push(reading.id);
          else settled.push(reading);
        }
        await this.proveReadable(connection);
        yield* chunksByWeight(settled, sizeOf, CHUNK_BYTES);
      }
      this.batchSize = Math.min(MAX_BATCH, size * 8, Math.ceil((CHUNK_BYTES * batch.length) / bytes));
    }
    if (unsupported.length > 0) yield await this.ids.readUnsupported(connection, unsupported);
  }

  covers(): boolean {
    return true;
  }

  async close(): Promise<void> {
    this.closed = true;
    this.shared?.then(
      (connection) => connection.close(),
      () => {},
    );
  }

  /** The proxy finds no key of a view cache and reports no error. Only listing the keys fails. */
  private async proveReadable(connection: Connection): Promise<void> {
    if (this.proven.has(connection)) return;
    for await (const _ of scanKeys(connection)) {
      this.proven.add(connection);
      return;
    }
  }

  private async connection(): Promise<Connection> {
    this.shared ??= this.connect(MAX_REPLY_BYTES);
    const shared = this.shared;
    try {
      const connection = await shared;
      if (!connection.suspect && !this.closed) return connection;
      connection.close();
    } catch (error) {
      if (this.shared === shared) this.shared = undefined;
      throw error;
    }
    if (this.shared === shared) this.shared = undefined;
    return this.connection();
  }

  private async connect(maxReplyBytes: number): Promise<Connection> {
    if (this.closed) throw new Error('The grid is closed');
    return Connection.open(this.settings, this.reveal, maxReplyBytes, this.timeouts);
  }
}
