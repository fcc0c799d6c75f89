import { compileCaptures } from '../support/glob.ts';
import { describe, type Fields } from './fields.ts';
import { isNumeric, spellingOf } from './numbers.ts';
import { compilePath, readPath } from './path.ts';

/** A field's path, or the number of a wildcard of the river's keys, from 1. */
export type Placeholder = string | number;

/** Text such as `airport:${origin}`. It has one more literal than placeholders. */
export interface Template {
  literals: string[];
  placeholders: Placeholder[];
}

export const spell = (placeholder: Placeholder) =>
  `\${${typeof placeholder === 'number' ? '$' : ''}${placeholder}}`;

const FORM = 'must have each placeholder as ${field} or ${$1}';

function placeholderOf(text: string): Placeholder {
  if (/^\$[1-9]\d*$/.test(text)) return Number(text.slice(1));
  if (!/^(?!\$\d*(?:\.|$))[^.*[\]]+(?:\.[^.*[\]]+){0,19}$/.test(text))
    throw new Error(`${FORM}. A field is one name or several joined by dots, without * or a list index`);
  return text;
}

export function parseTemplate(text: string): Template {
  const pieces = text.split(/\$\{([^{}]*)\}/);
  const literals = pieces.filter((_, at) => at % 2 === 0);
  if (literals.some((literal) => literal.includes('${'))) throw new Error(`${FORM}, and one is not closed`);
  // Taken as text, it would give every entry the same value, and nothing would say so.
  if (pieces.length === 1 && /\$[a-z\d_]/i.test(text)) throw new Error(`${FORM}, with the braces`);
  const placeholders = pieces.filter((_, at) => at % 2 === 1).map((name) => placeholderOf(name.trim()));
  return { literals, placeholders };
}

/** `texts` has one text for each placeholder. */
export const fill = ({ literals }: Template, texts: string[]) =>
  literals.reduce((filled, literal, at) => filled + texts[at - 1] + literal);

/** Gives a placeholder's value for an entry. `keys` are the river's globs, of which the first that matches counts. */
export function readerOf(placeholder: Placeholder, keys: string[]): (fields: Fields, id: string) => unknown {
  if (typeof placeholder === 'string') {
    const path = compilePath(placeholder.split('.'));
    return (fields) => readPath(fields, path);
  }
  const globs = keys.map(compileCaptures);
  return (_fields, id) => {
    for (const capturesOf of globs) {
      const captures = capturesOf(id);
      if (captures) return captures[placeholder - 1];
    }
    return undefined;
  };
}

export function textOf(value: unknown, placeholder: Placeholder): string {
  if (isNumeric(value)) return spellingOf(value);
  if (typeof value === 'boolean') return String(value);
  if (typeof value === 'string' && value.isWellFormed()) return value;
  throw new Error(
    `${spell(placeholder)} is ${describe(value)}, and must be well-formed text, a number, true or false`,
  );
}
