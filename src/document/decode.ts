import { messageOf } from '../support/problem.ts';
import { checkSize, MAX_HASH_FIELDS, type Value } from './entry.ts';
import { type Fields, setField } from './fields.ts';
import { compressionOf } from './formats/compression.ts';
import { CODECS, type DecodeOptions, type Format, formatOf } from './formats/formats.ts';
import { textOf } from './formats/text.ts';
import { textOrBinary } from './formats/tree.ts';
import { nestSpringData } from './spring-data.ts';

export interface Decoding {
  format: Format;
  preset?: 'spring-data' | 'redisson' | undefined;
}

/** Reads a value as its river declares it, once that is unpacked. */
export function decode(value: Value, { format, preset }: Decoding, options: DecodeOptions): unknown {
  if (value.kind === 'hash') {
    const fields = decodeHash(value.fields);
    return preset === 'spring-data' ? nestSpringData(fields) : fields;
  }
  checkSize('The value', value.bytes.length);
  const codec = CODECS[value.kind === 'json' ? 'json' : format];
  try {
    return codec.decode(value.bytes, options);
  } catch (error) {
    const fix = value.kind === 'bytes' ? fixFor(value.bytes, format) : '';
    throw new Error(`The value cannot be read as ${codec.title}: ${messageOf(error)}${fix}`);
  }
}

/** What to declare instead, if the value looks like something else. */
function fixFor(bytes: Buffer, declared: Format): string {
  const compression = compressionOf(bytes);
  if (compression) return `. It looks compressed with ${compression}: set "compression" to "${compression}"`;
  const format = formatOf(bytes);
  if (
    format === declared ||
    (declared === 'json' && format === 'jackson') ||
    (declared === 'jackson' && format === 'json')
  )
    return '';
  if (format) return `. It looks like ${CODECS[format].title}: set "format" to "${format}"`;
  return textOf(bytes) === undefined
    ? '. If no other "format" fits, a module can decode it: {"module": NAME}'
    : '. If it is plain text, set "format" to "text"';
}

/** Sorted by name, because Redis's order changes while the hash does not, and the reconciler compares bytes. */
function decodeHash(flat: Buffer[]): Fields {
  if (flat.length > 2 * MAX_HASH_FIELDS)
    throw new Error(`The hash has ${flat.length / 2} fields, over the limit of ${MAX_HASH_FIELDS}`);
  let size = 0;
  for (const part of flat) size += part.length;
  checkSize('The hash', size);

  const pairs: [string, unknown][] = [];
  for (let at = 0; at < flat.length; at += 2) {
    const name = textOf(flat[at] as Buffer);
    if (name === undefined)
      throw new Error(`The name of the hash field "${flat[at]?.toString('utf8', 0, 80)}" is not UTF-8`);
    pairs.push([name, textOrBinary(flat[at + 1] as Buffer)]);
  }
  const fields: Fields = {};
  for (const [name, text] of pairs.sort((a, b) => (a[0] < b[0] ? -1 : 1))) setField(fields, name, text);
  return fields;
}
