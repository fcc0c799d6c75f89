import { isUtf8 } from 'node:buffer';
import { hasTooManyValues, nestsTooDeep, TOO_MANY_VALUES } from '../nesting.ts';

/** Undefined unless it is UTF-8. */
export function textOf(bytes: Buffer): string | undefined {
  const text = bytes.toString();
  return text.includes('\uFFFD') && !isUtf8(bytes) ? undefined : text;
}

export function requireText(bytes: Buffer): string {
  const text = textOf(bytes);
  if (text === undefined) throw new Error('it is not UTF-8');
  return text;
}

/** Text that is safe to parse as JSON. */
export function jsonTextOf(bytes: Buffer): string {
  const text = requireText(bytes);
  if (hasTooManyValues(text) && !nestsTooDeep(text)) throw new Error(`it ${TOO_MANY_VALUES}`);
  return text;
}
