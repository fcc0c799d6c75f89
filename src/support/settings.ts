import { z } from 'zod';

/** A number, also when written as a string such as "100". */
export function numeric<T extends z.ZodType>(schema: T) {
  return z.preprocess(
    (value) =>
      typeof value === 'string' && /^\s*-?(\d+\.?\d*|\.\d+)\s*$/.test(value) ? Number(value) : value,
    schema,
  );
}

export function wholeNumber(min: number, max: number) {
  const allowed = `must be a whole number from ${min} to ${max}`;
  return numeric(z.number(allowed).int(allowed).min(min, allowed).max(max, allowed));
}

/** One value or a list of them, read as a list. */
export function oneOrMore<T extends z.ZodType>(schema: T, allowed: string) {
  return z
    .union([schema, z.array(schema).min(1, allowed).max(100, 'must list at most 100')], allowed)
    .transform((value) => (Array.isArray(value) ? value : [value]) as z.output<T>[]);
}

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/;

/** Milliseconds in a text such as `30s`, or undefined if it is no duration. */
export function parseDuration(text: string): number | undefined {
  const match = DURATION.exec(text.trim());
  return match ? Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS] : undefined;
}

/** A text such as `30s`, read as milliseconds. */
export function duration(min: string, max: string) {
  const allowed = `must be a duration from ${min} to ${max}, with one of the units ms, s, m, h, d`;
  return z
    .string(allowed)
    .transform((text) => parseDuration(text) ?? Number.NaN)
    .pipe(
      z
        .number(allowed)
        .min(parseDuration(min) as number, allowed)
        .max(parseDuration(max) as number, allowed),
    );
}

export const yesOrNo = z.preprocess(
  (value) => (value === 'true' || value === 'false' ? value === 'true' : value),
  z.boolean('must be true or false'),
);
