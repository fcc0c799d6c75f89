import { isUtf8 } from 'node:buffer';
import { type Decoding, decode } from '../../document/decode.ts';
import type { Value } from '../../document/entry.ts';
import { type Fields, isFields } from '../../document/fields.ts';
import type { Compression } from '../../document/formats/compression.ts';
import type { Format } from '../../document/formats/formats.ts';
import { parseJson } from '../../document/json.ts';
import { numberOf, SpelledNumber } from '../../document/numbers.ts';
import { compileQuery } from '../../document/query/compile.ts';

export interface EntrySettings {
  query: string;
  format?: Format | undefined;
  compression?: Compression | undefined;
  preset?: Decoding['preset'];
}

export const FILTERED = Symbol('filtered');
const STARTS_LIKE_JSON = /^\s*[{[]/;

/** With no format given, a JSON object or list is parsed and any other text is that text. */
function jsonOrText(text: string): unknown {
  try {
    return STARTS_LIKE_JSON.test(text) ? parseJson(text) : text;
  } catch {
    return text;
  }
}

/** A module counts with numbers, and has no use for their spelling. */
function withPlainNumbers(value: unknown): unknown {
  if (value instanceof SpelledNumber) return numberOf(value.text);
  if (Array.isArray(value)) return value.map(withPlainNumbers);
  if (isFields(value)) for (const name in value) value[name] = withPlainNumbers(value[name]);
  return value;
}

/** Gives what `map` gets for an entry, or FILTERED if the query leaves the entry out. */
export function entryDecoder({ query: condition, format, preset }: EntrySettings) {
  const query = compileQuery(condition);

  function decoded(value: Value): unknown {
    if (value.kind === 'hash' || (value.kind === 'bytes' && format && format !== 'json'))
      return withPlainNumbers(decode(value, { format: format ?? 'json', preset }, { numbers: 'rounded' }));
    // Not decode's exact JSON, in which a number such as 20.0 is an object.
    if (!isUtf8(value.bytes)) throw new Error('it is not UTF-8');
    const text = value.bytes.toString().replace(/^\uFEFF/, '');
    return value.kind === 'json' || format ? parseJson(text) : jsonOrText(text);
  }

  return (id: string, stored: Value): unknown => {
    const value = decoded(stored);
    const text = stored.kind === 'bytes' && format === 'text' ? (value as Fields).value : undefined;
    return !query.readsValue || query.matches(id, value, text) ? value : FILTERED;
  };
}
