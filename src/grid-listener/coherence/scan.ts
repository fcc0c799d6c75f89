import type { ScanCursor } from '../grid.ts';
import { ScanCheckpoint } from '../scan-checkpoint.ts';
import type { Connection } from './connection.ts';
import { plainKey } from './java-format.ts';

const PAGE_KEYS = 1000;
/** Asks for the first page, and comes with the last. */
const NO_COOKIE = Buffer.alloc(0);

/** A page's first message is the cookie for the next, and the others are its keys. */
const pageAt = (connection: Connection, cookie: Buffer) =>
  connection.stream('nextKeySetPage', { Format: 'java', Cookie: cookie });

/** A cookie holds the partition count and the partitions that are left. Proxies keep nothing, so any can take it. */
const partitionCountOf = (cookie: Buffer) => (cookie.length < 2 ? undefined : cookie.readUInt16BE());

/** Only a fresh cookie tells the cache's partition count. A cache of one page gives none, and is scanned whole. */
async function stillFits(connection: Connection, cookie: Buffer): Promise<boolean> {
  for await (const message of pageAt(connection, NO_COOKIE))
    return partitionCountOf(Buffer.from(message.getValue_asU8())) === partitionCountOf(cookie);
  return false;
}

/**
 * Every key of the cache, or those that the cursor has left. The proxy's pages can be very large; they are taken off
 * the wire a part at a time, and the position moves with a page's last part.
 */
export async function* scanKeys(connection: Connection, cursor: ScanCursor = {}): AsyncGenerator<Buffer[]> {
  // The proxy does not name its cluster, so a position is tied to the partition count alone.
  const checkpoint = new ScanCheckpoint(cursor, ['coherence']);
  if (checkpoint.resumesAt === '') return;
  let cookie: Buffer = Buffer.from(checkpoint.resumesAt ?? '', 'base64');
  if (cookie.length > 0 && !(await stillFits(connection, cookie))) {
    cookie = NO_COOKIE;
    cursor.position = undefined;
  }
  do {
    let next: Buffer | undefined;
    let keys: Buffer[] = [];
    for await (const message of pageAt(connection, cookie)) {
      if (keys.length === PAGE_KEYS) {
        yield keys;
        keys = [];
      }
      if (next) keys.push(plainKey(message.getValue_asU8()));
      else next = Buffer.from(message.getValue_asU8());
    }
    if (!next) throw new Error(`Coherence at ${connection.target} sent a page of keys without its cookie`);
    checkpoint.save(next.toString('base64'));
    if (keys.length > 0) yield keys;
    cookie = next;
  } while (cookie.length > 0);
}
