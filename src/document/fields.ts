import { isNumeric, SpelledNumber, spellingOf } from './numbers.ts';

/** A decoded object. A removed field is set to undefined, since `delete` makes an object slow. */
export type Fields = Record<string, unknown>;

/** Something that JSON cannot hold. It fails its document only if no step removes it. */
export class Unwritable {
  readonly what: string;

  constructor(what: string) {
    this.what = what;
  }
}

export const BINARY = new Unwritable('bytes that are not UTF-8 text');

export function isFields(value: unknown): value is Fields {
  if (typeof value !== 'object' || value === null) return false;
  return !(Array.isArray(value) || value instanceof SpelledNumber || value instanceof Unwritable);
}

/** Never an inherited property: `constructor` is an ordinary field name. */
export function getField(fields: Fields, name: string): unknown {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

export function setField(fields: Fields, name: string, value: unknown): void {
  if (name !== '__proto__') fields[name] = value;
  else Object.defineProperty(fields, name, { value, enumerable: true, writable: true, configurable: true });
}

/** A value as a message shows it: short, and on one line. */
export function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isFields(value)) return 'an object';
  if (value instanceof Unwritable) return value.what;
  const text = isNumeric(value) ? spellingOf(value) : String(value);
  const short = text.length > 80 ? `${text.slice(0, 80)}...` : text;
  return typeof value === 'string' ? JSON.stringify(short) : short;
}
