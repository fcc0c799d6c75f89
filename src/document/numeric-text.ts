import type { FieldSurvey } from './field-survey.ts';
import { isPlainPath } from './settings.ts';

const MOST_FIELDS = 20;

/** What makes numbers of a field's texts. */
export interface NumberCast {
  type: 'number' | 'long';
  nulls: string[];
}

/** The fields in which each value was a number, written as text. `isChosen`: the user has said what the field is. */
export function numericTexts(
  survey: FieldSurvey,
  isChosen: (path: string) => boolean,
): Map<string, NumberCast> {
  const found = new Map<string, NumberCast>();
  for (const [path, field] of survey.all()) {
    if (found.size === MOST_FIELDS) break;
    if (!field.hasText || !field.isAll('integer', 'float') || !isPlainPath(path) || isChosen(path)) continue;
    // Whole numbers may be followed by fractions, but a double would round the longest ones.
    const isLong =
      field.isAll('integer') &&
      [...field.examples.keys()].some((text) => !Number.isSafeInteger(Number(text)));
    found.set(path, { type: isLong ? 'long' : 'number', nulls: [...field.nullWords] });
  }
  return found;
}

/** `then` says what else it takes. */
export function numericTextWarnings(index: string, fields: Map<string, NumberCast>, then = ''): string[] {
  if (fields.size === 0) return [];
  const paths = [...fields.keys()].sort();
  const nulls = [...new Set([...fields.values()].flatMap(({ nulls }) => nulls))].sort();
  const cast = Object.fromEntries(paths.map((path) => [path, fields.get(path)?.type]));
  const step = JSON.stringify({ cast, ...(nulls.length > 0 && { nulls }) });
  const names = paths.map((path) => JSON.stringify(path)).join(', ');
  return [
    `In ${index}, the numbers in ${names} are indexed as text, so ranges and sorting put 10 before 9. Add the step ${step}${then}. Its "nulls" must list any words, such as None, that mean no value. For a field that is meant as text, cast to "string"`,
  ];
}
