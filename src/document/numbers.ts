/** A number that a double would round or respell, such as `20.0`, `1e400` or a long decimal. */
export class SpelledNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Numeric = number | bigint | SpelledNumber;

export const INTEGER = /^-?(?:0|[1-9]\d*)$/;
export const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** Making a bigint takes more than linear time, and no search server reads a longer number. */
export const MAX_BIGINT_DIGITS = 1000;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof SpelledNumber;
}

/** The value of a JSON number: a bigint for an integer beyond 2^53, otherwise the nearest double. */
export function numberOf(text: string): number | bigint {
  const double = Number(text);
  if (Math.abs(double) <= Number.MAX_SAFE_INTEGER || text.length > MAX_BIGINT_DIGITS) return double;
  return INTEGER.test(text) ? BigInt(text) : double;
}

/** A JSON number in a form that is written back just as it was spelled. */
export function keepSpelling(text: string): Numeric {
  const value = numberOf(text);
  return String(value) === text ? value : new SpelledNumber(text);
}

export function spellingOf(value: Numeric): string {
  return value instanceof SpelledNumber ? value.text : String(value);
}

export function magnitudeOf(value: Numeric): number | bigint {
  return value instanceof SpelledNumber ? Number(value.text) : value;
}

/** A double that dynamic mapping will take for one, which it would not if `20.0` were written as `20`. */
export function asFloat(value: Numeric): Numeric {
  const text = spellingOf(value);
  return INTEGER.test(text) ? new SpelledNumber(`${text}.0`) : value;
}

/** The double with the fewest digits that names a 32-bit float: 0.1, not 0.10000000149011612. */
export function shortestFloat(value: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}
