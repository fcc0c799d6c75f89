import { isDeepStrictEqual } from 'node:util';
import { DYNAMIC_TEXT } from './cast-templates.ts';
import { matchesPattern } from './index-templates.ts';
import type { DynamicTemplate, Mapping } from './mappings.ts';

const PLAIN_GUESSES = [
  ...['long', 'float', 'boolean', 'date', 'object'].map((type) => ({ type })),
  DYNAMIC_TEXT,
];
const GUESSABLE_TYPES = ['long', 'float', 'boolean', 'date', 'text'];
/** The second format that the server tries on a text. */
const DETECTED_DATE = /^yyyy\/MM\/dd HH:mm:ss/;
/** Elasticsearch takes a list of this many floats for a vector. */
const FEWEST_DIMENSIONS = 128;

function isDefaultGuess(field: Mapping): boolean {
  if (field.type === 'dense_vector')
    return Number(field.dims) >= FEWEST_DIMENSIONS && field.similarity === 'cosine';
  return (
    DETECTED_DATE.test(String(field.format)) || PLAIN_GUESSES.some((guess) => isDeepStrictEqual(field, guess))
  );
}

/** By name and type alone, since the server respells the rest of a rule's mapping. */
function couldMake(template: DynamicTemplate, path: string, { type = 'object' }: Mapping): boolean {
  const [{ mapping, match = '*', path_match = '*', match_pattern } = {}] = Object.values(template);
  const matches = (patterns: unknown, name: string) =>
    match_pattern === 'regex' || [patterns].flat().some((pattern) => matchesPattern(String(pattern), name));
  const made = mapping?.type ?? '{dynamic_type}';
  const isOfType = made === '{dynamic_type}' ? GUESSABLE_TYPES.includes(type) : made === type;
  return isOfType && matches(path_match, path) && matches(match, path.split('.').at(-1) as string);
}

/** The server does not record who mapped a field. */
export const looksGuessed = (path: string, field: Mapping, templates: DynamicTemplate[]) =>
  isDefaultGuess(field) || templates.some((template) => couldMake(template, path, field));
