import { isNumeric, spellingOf } from './numbers.ts';

const writeExactNumber = (_key: string, value: unknown) =>
  typeof value !== 'number' && isNumeric(value) ? JSON.rawJSON(spellingOf(value)) : value;

/** Returns the same JSON as `stringifyJson`, indented by two spaces. */
export function prettyJson(value: unknown): string {
  return JSON.stringify(value, writeExactNumber, 2) ?? 'null';
}
