import { type Decoding, decode } from '../document/decode.ts';
import type { Reading, Value } from '../document/entry.ts';
import { describe, type Fields, isFields } from '../document/fields.ts';
import { type Compression, compressionOf, unpack } from '../document/formats/compression.ts';
import { type Format, formatOf } from '../document/formats/formats.ts';
import { textOf } from '../document/formats/text.ts';
import { JSON_NUMBER } from '../document/numbers.ts';
import { messageOf } from '../support/problem.ts';
import { TimeSlice } from '../support/time-slice.ts';

/** Some of a family's values, read in the way that fits the most of them. */
export interface ValueSample {
  /** Undefined where no value is stored as bytes. */
  format: Format | undefined;
  compression: Compression | undefined;
  preset: Decoding['preset'];
  documents: Fields[];
  /** Why each of the other values makes no document. */
  failures: string[];
  /** Each value is a bare number. */
  areCounters: boolean;
  /** About what it holds in memory. */
  bytes: number;
}

export function commonest<T>(items: T[]): T | undefined {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

const sizeOf = (value: Value) =>
  value.kind === 'hash' ? value.fields.reduce((sum, { length }) => sum + length, 0) : value.bytes.length;

const storedBytes = (values: Value[]) =>
  values.flatMap((value) => (value.kind === 'bytes' ? [value.bytes] : []));

/** A binary format may happen to be UTF-8. */
const isPlainText = (bytes: Buffer) => !/[^\P{Cc}\t\n\r]/u.test(textOf(bytes) ?? '\0');

function likeliestFormat(stored: Buffer[]): Format | undefined {
  const formats = stored.map((bytes) => formatOf(bytes) ?? (isPlainText(bytes) ? 'text' : 'json'));
  // Jackson names no type in some values, and reads plain JSON too.
  return commonest(
    formats.map((format) => (format === 'json' && formats.includes('jackson') ? 'jackson' : format)),
  );
}

const isSpringEntity = (value: Value) =>
  value.kind === 'hash' && value.fields.some((name, at) => at % 2 === 0 && name.toString() === '_class');

/** Stops reading once it has `mostBytes`, before or after decoding. */
export async function sampleValues(
  chunks: AsyncIterable<Reading[]>,
  mostBytes: number,
): Promise<ValueSample> {
  const [values, failures, compressions]: [Value[], string[], Compression[]] = [[], [], []];
  const slice = new TimeSlice();
  let bytes = 0;
  reading: for await (const readings of chunks) {
    for (const reading of readings) {
      if (reading.state === 'unreadable') failures.push(reading.reason);
      if (reading.state !== 'present') continue;
      if (slice.isOver) await slice.next();
      const compression = reading.value.kind === 'bytes' ? compressionOf(reading.value.bytes) : undefined;
      if (compression) compressions.push(compression);
      try {
        const value = unpack(reading.value, compression);
        values.push(value);
        bytes += sizeOf(value);
      } catch (error) {
        failures.push(messageOf(error));
      }
      if (bytes > mostBytes) break reading;
    }
  }
  const stored = storedBytes(values);
  const format = likeliestFormat(stored);
  const preset = values.some(isSpringEntity) ? 'spring-data' : undefined;
  const [documents, meter]: [Fields[], { bytes: number }] = [[], { bytes: 0 }];
  for (const value of values) {
    if (slice.isOver) await slice.next();
    try {
      const decoded = decode(value, { format: format ?? 'json', preset }, { numbers: 'withNaN', meter });
      if (isFields(decoded)) documents.push(decoded);
      else
        failures.push(
          `The value is ${typeof decoded === 'object' ? describe(decoded) : `a ${typeof decoded}`}, not an object`,
        );
    } catch (error) {
      failures.push(messageOf(error));
    }
    if (meter.bytes > mostBytes) break;
  }
  const areCounters =
    stored.length > 0 &&
    stored.length === values.length &&
    stored.every((each) => JSON_NUMBER.test(each.toString('latin1', 0, 40)));
  return {
    format,
    compression: commonest(compressions),
    preset,
    documents,
    failures,
    areCounters,
    bytes: Math.max(bytes, meter.bytes),
  };
}
