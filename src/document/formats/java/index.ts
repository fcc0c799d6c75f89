import { ByteReader } from '../byte-reader.ts';
import { type Meter, toTree } from '../tree.ts';
import { JavaStream } from './stream.ts';

export function decodeJava(bytes: Buffer, meter?: Meter): unknown {
  const reader = new ByteReader(bytes);
  const value = decodeNextJava(reader, meter);
  reader.checkEnd();
  return value;
}

/** For a stream that is a part of something else. It leaves the reader after it. */
export const decodeNextJava = (reader: ByteReader, meter?: Meter) =>
  toTree(new JavaStream(reader).read(), meter);
