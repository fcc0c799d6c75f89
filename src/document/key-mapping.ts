import { compileGlob, literalsOf } from '../support/glob.ts';
import type { Template } from './template.ts';

/** Pairs each key of a river with another name, such as its document's `_id`, one to one. */
export interface KeyMapping {
  /** Empty for a key outside the river's keys. */
  nameOf(key: string): string;
  /** Undefined if no key has that name. */
  keyOf(name: string): string | undefined;
}

export const SAME_AS_KEY: KeyMapping = { nameOf: (key) => key, keyOf: (name) => name };

const endsOf = (literals: string[]) => [literals[0], literals.slice(1).at(-1) ?? ''] as [string, string];

function replaceEnds(text: string, [start, end]: [string, string], to: [string, string]): string | undefined {
  if (text.length < start.length + end.length || !text.startsWith(start) || !text.endsWith(end))
    return undefined;
  return to[0] + text.slice(start.length, text.length - end.length) + to[1];
}

/**
 * The mapping that a template makes of these globs, if no two keys can get one name. That is so where it only
 * replaces the text before the first wildcard and after the last, since a star may match any separator.
 */
export function keyMappingOf({ literals, placeholders }: Template, keys: string[]): KeyMapping | undefined {
  const [glob] = keys as [string];
  const inGlob = literalsOf(glob);
  const isOneToOne =
    keys.length === 1 &&
    literals.length === inGlob.length &&
    placeholders.every((placeholder, at) => placeholder === at + 1) &&
    literals.slice(1, -1).every((literal, at) => literal === inGlob[at + 1]);
  if (!isOneToOne) return undefined;
  const [ofKey, ofName, covers] = [endsOf(inGlob), endsOf(literals), compileGlob(glob)];
  return {
    nameOf: (key) => (covers(key) && replaceEnds(key, ofKey, ofName)) || '',
    keyOf(name) {
      const key = replaceEnds(name, ofName, ofKey);
      return key !== undefined && covers(key) ? key : undefined;
    },
  };
}

/** Combines mappings. A name belongs to the first mapping that has a key for it, so the result is one to one too. */
export function combineKeyMappings(mappings: KeyMapping[]): KeyMapping {
  if (mappings.length === 1) return mappings[0] as KeyMapping;
  const keyOf = (name: string) =>
    mappings.map((mapping) => mapping.keyOf(name)).find((key) => key !== undefined);
  return {
    keyOf,
    nameOf: (key) => mappings.map((mapping) => mapping.nameOf(key)).find((name) => keyOf(name) === key) ?? '',
  };
}
