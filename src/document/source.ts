import { checkSize } from './entry.ts';
import { describe, type Fields, Unwritable } from './fields.ts';
import { stringifyJson } from './json.ts';
import { nestsTooDeep, TOO_DEEP } from './nesting.ts';
import { SpelledNumber } from './numbers.ts';

/** Names that the search server keeps for itself at the top of a document. */
export const METADATA_FIELDS = new Set([
  '_id',
  '_index',
  '_source',
  '_routing',
  '_version',
  '_seq_no',
  '_field_names',
  '_ignored',
  '_nested_path',
  '_data_stream_timestamp',
]);

/** The stored JSON itself, made safe for one line of a bulk body. `fields` is what it parsed to. */
export function sourceFromBytes(bytes: Buffer, fields: Fields): Buffer {
  refuseMetadata(fields);
  const isTrimmed = bytes[0] === 0x7b && bytes[bytes.length - 1] === 0x7d;
  const source = isTrimmed ? bytes : bytes.subarray(bytes.indexOf(0x7b), bytes.lastIndexOf(0x7d) + 1);
  if (!source.includes(0x0a) && !source.includes(0x0d)) return source;
  // In valid JSON a raw line break can only be white space. The bytes are the caller's, so copy them.
  const copy = Buffer.from(source);
  for (let at = 0; at < copy.length; at++) if (copy[at] === 0x0a || copy[at] === 0x0d) copy[at] = 0x20;
  return copy;
}

export function sourceFromFields(fields: Fields): Buffer {
  refuseMetadata(fields);
  const source = Buffer.from(writeFields(fields));
  checkSize('The document', source.length);
  return source;
}

export function writeFields(fields: Fields): string {
  const found = findUnwritable(fields);
  if (found) {
    const path = describe(found.path.reverse().join('.'));
    throw new Error(
      `The field ${path} holds ${found.what}, which JSON cannot hold. Remove it with an "exclude" step`,
    );
  }
  const text = stringifyJson(fields);
  if (nestsTooDeep(text)) throw new Error(`The document is ${TOO_DEEP}`);
  return text;
}

function refuseMetadata(fields: Fields): void {
  for (const name in fields) {
    if (name.charCodeAt(0) !== 0x5f || !METADATA_FIELDS.has(name) || fields[name] === undefined) continue;
    const step = `{"rename": {"${name}": "source${name}"}}`;
    throw new Error(
      `The field "${name}" is reserved by the search server. Add a pipeline step such as ${step}`,
    );
  }
}

function findUnwritable(value: unknown): { what: string; path: string[] } | undefined {
  if (typeof value === 'number' && !Number.isFinite(value)) return { what: String(value), path: [] };
  if (typeof value !== 'object' || value === null || value instanceof SpelledNumber) return undefined;
  if (value instanceof Unwritable) return { what: value.what, path: [] };
  if (Array.isArray(value)) {
    for (const item of value) {
      const found = findUnwritable(item);
      if (found) return found;
    }
    return undefined;
  }
  for (const name in value) {
    const found = findUnwritable((value as Fields)[name]);
    found?.path.push(name);
    if (found) return found;
  }
  return undefined;
}
