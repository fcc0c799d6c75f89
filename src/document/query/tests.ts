import { isNumeric, JSON_NUMBER, magnitudeOf, numberOf } from '../numbers.ts';
import { compileLike } from './like.ts';
import type { Literal, Test } from './syntax.ts';

/** How a hash, which holds only text, spells booleans. Spring Data writes 1 and 0. */
const BOOLEAN_TEXT = new Map(Object.entries({ true: true, 1: true, false: false, 0: false }));

/**
 * Compiles a test of one value, which is null when missing. Text that matches `numericText` compares as a number
 * against a number.
 */
export function compileTest(test: Test, numericText = JSON_NUMBER): (value: unknown) => boolean {
  /** Negative, zero or positive; NaN, for which every comparison is false, when the two have no order. */
  function order(value: unknown, literal: Literal): number {
    let comparable = value;
    if (typeof literal === 'number' || typeof literal === 'bigint') {
      if (typeof value === 'string' && numericText.test(value)) comparable = numberOf(value);
      if (!isNumeric(comparable)) return Number.NaN;
      comparable = magnitudeOf(comparable);
    } else {
      if (typeof literal === 'boolean' && typeof value === 'string')
        comparable = BOOLEAN_TEXT.get(value.toLowerCase());
      if (literal === null || typeof comparable !== typeof literal) return Number.NaN;
    }
    // JavaScript orders a bigint and a double exactly.
    const [left, right] = [comparable as number, literal as number];
    return left < right ? -1 : left > right ? 1 : left >= right ? 0 : Number.NaN;
  }
  const equals = (value: unknown, literal: Literal) =>
    literal === null ? value === null : order(value, literal) === 0;
  const isIn = (list: unknown[]) => (literal: Literal) => list.some((item) => equals(item, literal));

  switch (test.is) {
    case '=':
      return (value) => equals(value, test.literal);
    case '<':
      return (value) => order(value, test.literal) < 0;
    case '<=':
      return (value) => order(value, test.literal) <= 0;
    case '>':
      return (value) => order(value, test.literal) > 0;
    case '>=':
      return (value) => order(value, test.literal) >= 0;
    case 'between':
      return (value) => order(value, test.low) >= 0 && order(value, test.high) <= 0;
    case 'in':
      return (value) => test.literals.some((literal) => equals(value, literal));
    case 'contains any':
      return (value) => Array.isArray(value) && test.literals.some(isIn(value));
    case 'contains all':
      return (value) => Array.isArray(value) && test.literals.every(isIn(value));
    default:
      return compileLike(test.pattern, test.is === 'ilike');
  }
}
