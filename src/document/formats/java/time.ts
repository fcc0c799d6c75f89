import type { ByteReader } from '../byte-reader.ts';
import { isoDate, isoDuration, isoInstant, isoOffset, isoTime, isoYear, twoDigits } from '../scalars.ts';
import { readByte, readInt, readLong, readText } from './primitives.ts';

const OFFSET_IN_SECONDS = 127;
const QUARTER_HOUR = 900;

const date = (reader: ByteReader) => isoDate(readInt(reader), reader.byte(), reader.byte());

/** The last part that is not zero is written inverted, and the rest are left out. */
function time(reader: ByteReader): string {
  const parts: number[] = [];
  while (parts.length < 3) {
    const part = readByte(reader);
    if (part < 0) return isoTime(...([...parts, ~part, 0] as [number, number]));
    parts.push(part);
  }
  return isoTime(...(parts as [number, number, number]), readInt(reader));
}

function offset(reader: ByteReader): string {
  const quarters = readByte(reader);
  return isoOffset(quarters === OFFSET_IN_SECONDS ? readInt(reader) : quarters * QUARTER_HOUR);
}

const dateTime = (reader: ByteReader) => `${date(reader)}T${time(reader)}`;
const offsetDateTime = (reader: ByteReader) => dateTime(reader) + offset(reader);

/** By the first byte that java.time.Ser writes. */
const TYPES: Record<number, ((reader: ByteReader) => unknown) | undefined> = {
  1: (reader) => isoDuration(readLong(reader), readInt(reader)),
  2: (reader) => isoInstant(Number(readLong(reader)), readInt(reader)),
  3: date,
  4: time,
  5: dateTime,
  // A ZonedDateTime goes on with its zone's name, which is no part of ISO 8601.
  6: offsetDateTime,
  7: (reader) => readText(reader),
  8: offset,
  9: (reader) => time(reader) + offset(reader),
  10: offsetDateTime,
  11: (reader) => isoYear(readInt(reader)),
  12: (reader) => `${isoYear(readInt(reader))}-${twoDigits(reader.byte())}`,
  13: (reader) => `--${twoDigits(reader.byte())}-${twoDigits(reader.byte())}`,
  14: (reader) => `P${readInt(reader)}Y${readInt(reader)}M${readInt(reader)}D`,
};

/** Any value of java.time, as ISO 8601. */
export function readTime(reader: ByteReader): unknown {
  const read = TYPES[reader.byte()];
  if (!read) throw new Error('a value of java.time is of an unknown type');
  return read(reader);
}
