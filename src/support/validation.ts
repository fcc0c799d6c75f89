import type { z } from 'zod';
import { Refusal } from './refusal.ts';

const MOST_ISSUES = 5;
const LONGEST_VALUE = 120;
const ARTICLES: Record<string, string> = {
  string: 'text',
  object: 'an object',
  array: 'a list',
  boolean: 'true or false',
};

/** For issues that their schema does not word itself. */
const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'invalid_type') return `must be ${ARTICLES[issue.expected] ?? `a ${issue.expected}`}`;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'too_small' && issue.origin === 'string') return 'must not be empty';
  if (issue.code !== 'unrecognized_keys') return undefined;
  const allowed = Object.keys((issue.inst as z.ZodObject).shape).filter((key) => !key.startsWith('$'));
  return allowed.length > 0 ? `the allowed keys are ${allowed.join(', ')}` : 'no keys are allowed';
};

const placeOf = (path: PropertyKey[]) =>
  path
    .map((part, at) =>
      typeof part === 'number' ? `[${part}]` : `${at ? '.' : ''}${String(part).slice(0, LONGEST_VALUE)}`,
    )
    .join('');

function describe(issue: z.core.$ZodIssue, shown: unknown): string {
  // The value of an unknown key is left out: it may be a misspelt password's.
  if (issue.code === 'unrecognized_keys')
    return `${placeOf([...issue.path, issue.keys[0] as string])} is not a known key: ${issue.message}`;
  const value = issue.path.reduce(
    (parent, key) => (parent as Record<PropertyKey, unknown> | undefined)?.[key],
    shown,
  );
  const text =
    JSON.stringify(value, (_key, part) => (typeof part === 'bigint' ? String(part) : part)) ?? 'missing';
  const found = text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}...` : text;
  return `${placeOf(issue.path) || 'The body'} is ${found}: ${/^(must|is|has) /.test(issue.message) ? 'it ' : ''}${issue.message}`;
}

/** The parsed input, or a 400 that gives the place, the value (as in `shown`) and what is allowed. */
export function checked<T extends z.ZodType>(
  schema: T,
  input: unknown,
  type = 'invalid_request',
  shown = input,
): z.output<T> {
  const result = schema.safeParse(input, { error: wording });
  if (result.success) return result.data;
  throw new Refusal(
    400,
    type,
    result.error.issues
      .slice(0, MOST_ISSUES)
      .map((issue) => describe(issue, shown))
      .join('. '),
  );
}
