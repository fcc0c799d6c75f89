import { type Fields, isFields } from '../fields.ts';
import { compilePath, type Path, readPath } from '../path.ts';
import type { LookupStep } from '../settings.ts';
import { fill, type Placeholder, parseTemplate, readerOf, type Template, textOf } from '../template.ts';
import { MAX_RELATED_KEY_BYTES, MAX_RELATED_KEYS, type RelatedKey } from './related-key.ts';

/** One field that a lookup fills, and the keys that go into it. */
export interface Reference {
  parent: Fields;
  into: Path;
  keys: RelatedKey[];
  isList: boolean;
}

export const tooManyKeys = () =>
  new Error(`the document names more than ${MAX_RELATED_KEYS} related keys, which is the limit`);

const isBelow = (placeholder: Placeholder, path: string[]): placeholder is string =>
  typeof placeholder === 'string' && placeholder.startsWith(`${path.join('.')}.`);

/** The longest start that `into` shares with a field of the template, as `lines` of `lines.product` and `lines.sku`. */
function sharedParent(into: string[], placeholders: Placeholder[]): string[] {
  const parent = into.slice(0, -1);
  while (parent.length > 0 && !placeholders.some((each) => isBelow(each, parent))) parent.pop();
  return parent;
}

function textsOf(value: unknown, placeholder: Placeholder): string[] {
  if (!Array.isArray(value)) return value == null ? [] : [textOf(value, placeholder)];
  return value.flatMap((item) => textsOf(item, placeholder));
}

/** Finds the keys that a document names. Where the shared parent is a list, each of its objects names its own. */
export function compileReferences({ key, member, into }: LookupStep, globs: string[]) {
  const templates = [key, ...(member === undefined ? [] : [member])].map(parseTemplate);
  const placeholders = [...new Set(templates.flatMap((template) => template.placeholders))];
  const [keyOf, memberOf] = templates.map((template: Template) => {
    const columns = template.placeholders.map((placeholder) => placeholders.indexOf(placeholder));
    return (row: string[]) =>
      fill(
        template,
        columns.map((column) => row[column] as string),
      );
  }) as [(row: string[]) => string, ((row: string[]) => string)?];

  function relatedKeyOf(row: string[]): RelatedKey {
    const [key, member] = [keyOf(row), memberOf?.(row)];
    const bytes = Math.max(Buffer.byteLength(key), Buffer.byteLength(member ?? ''));
    if (bytes > MAX_RELATED_KEY_BYTES)
      throw new Error(
        `a related key or member has ${bytes} bytes, over the limit of ${MAX_RELATED_KEY_BYTES}`,
      );
    return { id: member === undefined ? key : JSON.stringify([key, member]), key, member };
  }

  /** For the objects at `base`. */
  function referenceAt(base: string[]) {
    const path = compilePath(into.split('.').slice(base.length));
    const readers = placeholders.map((placeholder) => {
      const isOwn = isBelow(placeholder, base);
      const read = readerOf(isOwn ? placeholder.slice(base.join('.').length + 1) : placeholder, globs);
      return { placeholder, isOwn, read };
    });
    return (parent: Fields, document: Fields, id: string): Reference => {
      let [rows, isList]: [string[][], boolean] = [[[]], false];
      for (const { placeholder, isOwn, read } of readers) {
        const value = read(isOwn ? parent : document, id);
        const texts = textsOf(value, placeholder);
        if (rows.length * texts.length > MAX_RELATED_KEYS) throw tooManyKeys();
        if (texts.length === 1) for (const row of rows) row.push(texts[0] as string);
        else rows = rows.flatMap((row) => texts.map((text) => [...row, text]));
        isList ||= Array.isArray(value);
      }
      return { parent, into: path, keys: rows.map(relatedKeyOf), isList };
    };
  }

  const shared = sharedParent(into.split('.'), placeholders);
  const sharedPath = shared.length > 0 && compilePath(shared);
  const [ofDocument, ofElement] = [referenceAt([]), referenceAt(shared)];
  return function* referencesOf(document: Fields, id: string): Generator<Reference> {
    const list = sharedPath && readPath(document, sharedPath);
    if (!Array.isArray(list)) return yield ofDocument(document, document, id);
    for (const element of list.flat(Infinity)) if (isFields(element)) yield ofElement(element, document, id);
  };
}
