import { constants, gunzipSync, inflateSync, type ZstdOptions, zstdDecompressSync } from 'node:zlib';
import { messageOf } from '../../support/problem.ts';
import { MAX_VALUE_BYTES, type Value } from '../entry.ts';
import { LZ4_MAGIC, unpackLz4 } from './lz4.ts';
import type { Meter } from './tree.ts';

const LIMIT = `the size limit of ${MAX_VALUE_BYTES / 2 ** 20} MiB`;

interface Codec {
  /** How its values start, in hex. */
  magic: RegExp;
  /** Throws a RangeError past the limit. */
  unpack(bytes: Buffer): Buffer;
}

const ZSTD_OPTIONS: ZstdOptions = {
  maxOutputLength: MAX_VALUE_BYTES,
  // By default, bytes after the last complete frame are ignored, even if they start a truncated frame.
  rejectGarbageAfterEnd: true,
  // The default of 27 rejects streams written with `--long=30`. The decoder writes to no more of its window than
  // the output fills, so maxOutputLength also bounds resident memory.
  params: { [constants.ZSTD_d_windowLogMax]: 30 },
};

const CODECS = {
  gzip: { magic: /^1f8b/, unpack: (bytes) => gunzipSync(bytes, { maxOutputLength: MAX_VALUE_BYTES }) },
  zlib: {
    magic: /^78(01|5e|9c|da)/,
    unpack: (bytes) => inflateSync(bytes, { maxOutputLength: MAX_VALUE_BYTES }),
  },
  zstd: { magic: /^28b52ffd/, unpack: (bytes) => zstdDecompressSync(bytes, ZSTD_OPTIONS) },
  lz4: {
    magic: new RegExp(`^${LZ4_MAGIC.toString('hex')}`),
    unpack: (bytes) => unpackLz4(bytes, MAX_VALUE_BYTES),
  },
} satisfies Record<string, Codec>;

export type Compression = keyof typeof CODECS;
export const COMPRESSIONS = Object.keys(CODECS) as Compression[];

export function compressionOf(bytes: Buffer): Compression | undefined {
  const start = bytes.toString('hex', 0, 4);
  return COMPRESSIONS.find((name) => CODECS[name].magic.test(start));
}

/** Applications leave short values as they are, so one without the magic is given back unchanged. */
export function unpack(value: Value, compression: Compression | undefined, meter?: Meter): Value {
  if (!compression || value.kind !== 'bytes' || compressionOf(value.bytes) !== compression) return value;
  try {
    const bytes = CODECS[compression].unpack(value.bytes);
    if (meter) meter.bytes += bytes.length;
    // A part of a much larger buffer would keep all of that in memory.
    return { kind: 'bytes', bytes: bytes.buffer.byteLength > 2 * bytes.length ? Buffer.from(bytes) : bytes };
  } catch (error) {
    const cause = error instanceof RangeError ? `it unpacks past ${LIMIT}` : messageOf(error);
    throw new Error(`The value cannot be unpacked as ${compression}: ${cause}`);
  }
}
