import { describe } from '../document/fields.ts';

// JSONata knows only doubles, and takes a bigint for a missing value. These stand in where it would go wrong.

export const isNumber = (value: unknown) => typeof value === 'number' || typeof value === 'bigint';

/** The nearest double, which is as true or false as the integer, and as far past the end of any list. */
export function rounded(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  return Array.isArray(value) ? value.map(rounded) : value;
}

/** What `rounded` loses, which orders two integers that round alike. */
export function remainder(value: unknown): number {
  return typeof value === 'bigint' ? Number(value - BigInt(Number(value))) : 0;
}

export function refuseBigInteger(value: unknown, user: string): unknown {
  const big = [value].flat().find((item) => typeof item === 'bigint');
  if (big === undefined) return value;
  throw new Error(
    `${user} cannot take the integer ${big}, which is beyond 2^53. Use $string for its digits, or a module step to compute with it`,
  );
}

export function compare(left: unknown, right: unknown, operator: string): boolean | undefined {
  const given = [left, right].filter((value) => value !== undefined);
  if (!given.every(isNumber) && !given.every((value) => typeof value === 'string'))
    throw new Error(
      `"${operator}" compares two numbers or two strings, but got ${given.map(describe).join(' and ')}`,
    );
  if (given.length < 2) return undefined;
  const [a, b] = given as [bigint, bigint];
  return a < b || a > b ? a < b === operator.startsWith('<') : operator.endsWith('=');
}
