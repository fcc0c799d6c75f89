import { messageOf } from '../../support/problem.ts';
import { type Decoding, decode } from '../decode.ts';
import type { Reading, Value } from '../entry.ts';
import { type Fields, isFields, setField } from '../fields.ts';
import { stringifyJson } from '../json.ts';
import type { LookupStep } from '../settings.ts';
import { include } from '../steps/reshape.ts';

/** `size` is the length of its JSON. */
export type RelatedValue =
  | { state: 'present'; value: unknown; size: number }
  | { state: 'absent' }
  | { state: 'unreadable'; reason: string; mayPass?: true };

const OPENS_JSON = /^\uFEFF?\s*[{[]/;

/** A string that is no JSON is text, such as a name, unless it looks like a broken object or list. */
function decodeRelated(value: Value, decoding: Decoding): unknown {
  const options = { numbers: 'withNaN' } as const;
  const asText = () => (decode(value, { format: 'text' }, options) as Fields).value;
  if (value.kind === 'bytes' && decoding.format === 'text') return asText();
  try {
    return decode(value, decoding, options);
  } catch (error) {
    if (value.kind !== 'bytes' || decoding.format !== 'json') throw error;
    const text = value.bytes.toString();
    if (OPENS_JSON.test(text) || text.includes('\uFFFD')) throw error;
    return asText();
  }
}

/** Turns the reading of a related key into what the lookup puts in a document. */
export function compileRelatedValue({ format, include: paths }: LookupStep, preset: Decoding['preset']) {
  const pick = paths && include(paths);
  const keep = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(keep);
    return pick && isFields(value) ? pick(value, '') : value;
  };
  return (reading: Reading): RelatedValue => {
    if (reading.state !== 'present') return reading;
    try {
      const value = keep(decodeRelated(reading.value, { format, preset }));
      return { state: 'present', value, size: stringifyJson(value).length };
    } catch (error) {
      return {
        state: 'unreadable',
        reason: messageOf(error).replace(/"(format|compression)"/, "the lookup's $&"),
      };
    }
  };
}

/** Later steps change a document in place, so each document gets its own. */
export function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isFields(value)) return value;
  const copy: Fields = {};
  for (const name in value) setField(copy, name, copyOf(value[name]));
  return copy;
}
