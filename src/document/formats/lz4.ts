// The LZ4 frame and block formats. Checksums are passed over.
import { ByteReader } from './byte-reader.ts';

export const LZ4_MAGIC = Buffer.from('04224d18', 'hex');
const [HAS_DICTIONARY, HAS_CONTENT_CHECKSUM, HAS_SIZE, HAS_BLOCK_CHECKSUMS] = [0x01, 0x04, 0x08, 0x10];
const IS_STORED = 2 ** 31;
const SHORTEST_MATCH = 4;

class Output {
  bytes = Buffer.allocUnsafe(1024);
  length = 0;
  private readonly limit: number;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Makes room for more bytes, and gives where they start. */
  extend(more: number): number {
    const start = this.length;
    this.length += more;
    if (this.length > this.limit) throw new RangeError('the output is too large');
    if (this.length > this.bytes.length) {
      const larger = Buffer.allocUnsafe(Math.min(this.limit, 2 * this.length));
      this.bytes.copy(larger, 0, 0, start);
      this.bytes = larger;
    }
    return start;
  }

  /** Byte by byte, since a match may overlap its own copy, and most runs are too short to pay for a call. */
  copy(source: Buffer | undefined, from: number, length: number): void {
    const start = this.extend(length);
    const { bytes } = this;
    const origin = source ?? bytes;
    for (let at = 0; at < length; at++) bytes[start + at] = origin[from + at] as number;
  }
}

/** Four bits hold up to 14. With 15, bytes are added to it until one is not 255. */
function readLength(block: ByteReader, bits: number): number {
  let length = bits;
  for (let more = bits === 15 ? 255 : 0; more === 255; length += more) more = block.byte();
  return length;
}

function unpackBlock(block: ByteReader, output: Output): void {
  for (;;) {
    const token = block.byte();
    const literals = readLength(block, token >> 4);
    output.copy(block.bytes, block.skip(literals), literals);
    if (block.isAtEnd) return;
    const distance = block.byte() | (block.byte() << 8);
    if (distance === 0 || distance > output.length) throw new Error('a match leads nowhere');
    output.copy(undefined, output.length - distance, readLength(block, token & 15) + SHORTEST_MATCH);
  }
}

/** Throws a RangeError if there are more than `limit` bytes. */
export function unpackLz4(bytes: Buffer, limit: number): Buffer {
  const [reader, output] = [new ByteReader(bytes), new Output(limit)];
  do {
    if (!reader.take(4).equals(LZ4_MAGIC)) throw new Error('it goes on after its end');
    const flags = reader.byte();
    if (flags >> 6 !== 1 || flags & HAS_DICTIONARY)
      throw new Error('it needs a dictionary, or a later version');
    reader.skip(flags & HAS_SIZE ? 10 : 2);
    for (let size = reader.littleEndian(4); size !== 0; size = reader.littleEndian(4)) {
      reader.countParts();
      const block = reader.take(size % IS_STORED);
      if (size >= IS_STORED) output.copy(block, 0, block.length);
      else unpackBlock(new ByteReader(block), output);
      reader.skip(flags & HAS_BLOCK_CHECKSUMS ? 4 : 0);
    }
    reader.skip(flags & HAS_CONTENT_CHECKSUM ? 4 : 0);
  } while (!reader.isAtEnd);
  return output.bytes.subarray(0, output.length);
}
