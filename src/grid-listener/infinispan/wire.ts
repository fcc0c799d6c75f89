// Hot Rod's primitive types. Its messages carry no length, so a message is whole only once it parses.
// connection.ts says why no client library is used.

export function varint(value: number | bigint): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 0x7fn; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.from([...bytes, Number(rest)]);
}

export function sized(content: Buffer | string): Buffer {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  return Buffer.concat([varint(bytes.length), bytes]);
}

/** Thrown by a Reader that ran out of bytes. It is no Error, as it is routine and a stack trace is slow. */
export class Incomplete {
  readonly needed: number;

  constructor(needed: number) {
    this.needed = needed;
  }
}

/** Larger than any key or text that a server sends; values are checked before they are taken. */
const MAX_FIELD_BYTES = 64 * 1024 * 1024;

export class Reader {
  position = 0;
  private readonly buffer: Buffer;

  constructor(buffer: Buffer) {
    this.buffer = buffer;
  }

  byte(): number {
    const byte = this.buffer[this.position++];
    if (byte === undefined) throw new Incomplete(this.position);
    return byte;
  }

  /** Exact up to 2^53. */
  varint(): number {
    for (let value = 0, scale = 1; scale <= 2 ** 63; scale *= 128) {
      const byte = this.byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error('a number has no end');
  }

  take(length: number): Buffer {
    if (length > MAX_FIELD_BYTES) throw new Error(`a field claims ${length} bytes`);
    this.position += length;
    if (this.position > this.buffer.length) throw new Incomplete(this.position);
    return this.buffer.subarray(this.position - length, this.position);
  }

  /** Passes over bytes that need not have arrived; the connection drops them when they do. */
  skip(length: number): void {
    this.position += length;
  }

  bytes(): Buffer {
    return this.take(this.varint());
  }

  text(): string {
    return this.bytes().toString();
  }

  list<T>(readItem: () => T, count = this.varint()): T[] {
    const items: T[] = [];
    while (items.length < count) items.push(readItem());
    return items;
  }
}

/** Joins what a socket delivers, and hands it to `readMessage` until that runs out of bytes. */
export class MessageStream {
  private chunks: Buffer[] = [];
  /** Negative while skipped bytes are still to come. */
  private length = 0;
  private needed = 1;
  private readonly readMessage: (reader: Reader) => void;

  constructor(readMessage: (reader: Reader) => void) {
    this.readMessage = readMessage;
  }

  push(chunk: Buffer): void {
    if (this.length + chunk.length > 0) this.chunks.push(chunk.subarray(Math.max(0, -this.length)));
    this.length += chunk.length;
    if (this.length < this.needed) return;

    let rest: Buffer = Buffer.concat(this.chunks);
    this.needed = 1;
    try {
      while (this.length > 0) {
        const reader = new Reader(rest);
        this.readMessage(reader);
        rest = rest.subarray(reader.position);
        this.length -= reader.position;
      }
    } catch (error) {
      if (!(error instanceof Incomplete)) throw error;
      this.needed = error.needed;
    }
    this.chunks = [rest];
  }
}
