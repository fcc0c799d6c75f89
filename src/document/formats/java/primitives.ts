import { asFloat, shortestFloat } from '../../numbers.ts';
import type { ByteReader } from '../byte-reader.ts';
import { integerOf } from '../scalars.ts';

export const readInt = (reader: ByteReader) => reader.take(4).readInt32BE();
export const readLong = (reader: ByteReader) => reader.take(8).readBigInt64BE();
export const readByte = (reader: ByteReader) => reader.take(1).readInt8();

/** By their letter in a field's description. */
export const PRIMITIVES: Record<string, ((reader: ByteReader) => unknown) | undefined> = {
  B: readByte,
  C: (reader) => String.fromCharCode(reader.bigEndian(2)),
  D: (reader) => asFloat(reader.take(8).readDoubleBE()),
  F: (reader) => asFloat(shortestFloat(reader.take(4).readFloatBE())),
  I: readInt,
  J: (reader) => integerOf(readLong(reader)),
  S: (reader) => reader.take(2).readInt16BE(),
  Z: (reader) => reader.byte() !== 0,
};

/** Java's modified UTF-8 encodes each UTF-16 unit by itself, and U+0000 in two bytes. */
export function readText(reader: ByteReader, length = reader.bigEndian(2)): string {
  const bytes = reader.take(length);
  const text = bytes.toString();
  if (!text.includes('\uFFFD')) return text;
  const units = Buffer.allocUnsafe(2 * bytes.length);
  let end = 0;
  for (let at = 0; at < bytes.length;) {
    const first = bytes[at++] as number;
    if (first >= 0xf0 || first >> 6 === 2) throw new Error('a string is damaged');
    let unit = first < 0x80 ? first : first & (first < 0xe0 ? 0x1f : 0x0f);
    for (let more = first < 0x80 ? 0 : first < 0xe0 ? 1 : 2; more > 0; more--) {
      const next = bytes[at++] ?? 0;
      if (next >> 6 !== 2) throw new Error('a string is damaged');
      unit = (unit << 6) | (next & 0x3f);
    }
    end = units.writeUInt16LE(unit, end);
  }
  return units.toString('utf16le', 0, end);
}

/** The reverse of `readText`, without the length. */
export function encodeText(text: string): Buffer {
  const bytes: number[] = [];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit > 0 && unit < 0x80) bytes.push(unit);
    else if (unit < 0x800) bytes.push(0xc0 | (unit >> 6), 0x80 | (unit & 0x3f));
    else bytes.push(0xe0 | (unit >> 12), 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f));
  }
  return Buffer.from(bytes);
}
