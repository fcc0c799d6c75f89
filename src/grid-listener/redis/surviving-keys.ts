import { crc32 } from 'node:zlib';
import type { Redis } from 'ioredis';
import { ENTRY_TYPES } from './read.ts';
import { unlessRejected } from './replies.ts';

const FILTER_BITS = 2 ** 16;
const SCAN_COUNT = 1000;
const MAX_SCAN_PAGES = 20;
const MAX_CANDIDATES_PER_PAGE = 16;

/** A Bloom filter of keys with one hash function. A false positive only disqualifies a candidate. */
class KeyFilter {
  private bytes: Uint8Array | undefined;

  add(key: Buffer): void {
    const bit = crc32(key) % FILTER_BITS;
    this.bytes ??= new Uint8Array(FILTER_BITS / 8);
    this.bytes[bit >> 3] = (this.bytes[bit >> 3] as number) | (1 << (bit & 7));
  }

  mayContain(key: Buffer): boolean {
    const bit = crc32(key) % FILTER_BITS;
    return ((this.bytes?.[bit >> 3] ?? 0) & (1 << (bit & 7))) !== 0;
  }
}

/**
 * Proves that a flush did not affect a database, by a key that exists after the flush and has had no event since.
 * The flush must have occurred in the current or the previous interval.
 */
export class SurvivorSearch {
  private previousWrites = new KeyFilter();
  private currentWrites = new KeyFilter();
  /** The cursor of the page with the last survivor, or of the page after the last search. */
  private cursor = '0';
  private readonly connect: () => Promise<Redis>;
  private readonly subscriber: Redis;
  private readonly isSubscribed: (key: Buffer) => boolean;

  constructor(connect: () => Promise<Redis>, subscriber: Redis, isSubscribed: (key: Buffer) => boolean) {
    this.connect = connect;
    this.subscriber = subscriber;
    this.isSubscribed = isSubscribed;
  }

  startInterval(): void {
    this.previousWrites = this.currentWrites;
    this.currentWrites = new KeyFilter();
  }

  recordWrite(key: Buffer): void {
    this.currentWrites.add(key);
  }

  async hasSurvivor(): Promise<boolean> {
    const node = await this.connect();
    let isFromStart = this.cursor === '0';
    for (let pageCount = 0; pageCount < MAX_SCAN_PAGES; pageCount++) {
      const page = await unlessRejected(node.scanBuffer(this.cursor, 'COUNT', SCAN_COUNT));
      if (!page) return false;
      if (await this.includesSurvivor(node, page[1])) return true;
      this.cursor = page[0].toString();
      if (this.cursor === '0' && isFromStart) return false;
      isFromStart ||= this.cursor === '0';
    }
    return false;
  }

  private async includesSurvivor(node: Redis, keys: Buffer[]): Promise<boolean> {
    const candidates = keys
      .filter((key) => this.isSubscribed(key) && !this.mayBeWritten(key))
      .slice(0, MAX_CANDIDATES_PER_PAGE);
    if (candidates.length === 0) return false;
    // TYPE also fails for a key that the ACL denies, for which tracking may send no event.
    const types = await Promise.all(candidates.map((key) => unlessRejected(node.type(key))));
    await this.subscriber.ping();
    // Every feed reports the creation of a key of these types.
    return candidates.some(
      (key, index) => ENTRY_TYPES.includes(types[index] as string) && !this.mayBeWritten(key),
    );
  }

  private mayBeWritten(key: Buffer): boolean {
    return this.previousWrites.mayContain(key) || this.currentWrites.mayContain(key);
  }
}
