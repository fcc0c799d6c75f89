import { MAX_VALUE_BYTES } from '../entry.ts';
import { BINARY, type Fields, setField, Unwritable } from '../fields.ts';
import { MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES } from '../nesting.ts';
import { isNumeric, SpelledNumber, spellingOf } from '../numbers.ts';
import { textOf } from './text.ts';

/** A map, or an object's fields. Keys and values are nodes. */
export class Entries {
  readonly pairs: [key: unknown, value: unknown][];

  constructor(pairs: [key: unknown, value: unknown][] = []) {
    this.pairs = pairs;
  }
}

/** An object of a serializer's own kind. */
export abstract class Instance {
  /** The node that it stands for. Its children may still be instances. */
  abstract meaning(): unknown;
}

/** Adds up about how many bytes were built from some values, which may be far more than they had. */
export interface Meter {
  bytes: number;
}

const BYTES_PER_VALUE = 16;
const CYCLE = new Unwritable('a cycle, by which the value refers to itself');
const ODD_KEY = new Unwritable('a map with a key that is no text, number or boolean');

export const opaque = (className: string) =>
  new Unwritable(`a ${className.slice(0, 200)} in a form that only its own code can read`);

export const textOrBinary = (bytes: Buffer) => textOf(bytes) ?? BINARY;

/** From keys and values in turn. */
export function entriesOf(flat: unknown[]): Entries {
  if (flat.length % 2 === 1) throw new Error('a map has a key without a value');
  return new Entries(Array.from({ length: flat.length / 2 }, (_, at) => [flat[2 * at], flat[2 * at + 1]]));
}

function nameOf(key: unknown): string | undefined {
  if (isNumeric(key)) return spellingOf(key);
  return typeof key === 'object' && key !== null ? undefined : String(key);
}

/**
 * Copies a graph of nodes into a document. A node is a scalar, a Buffer of text, a list, Entries or an Instance.
 * One that is shared is copied to each of its places, so the limits apply to the result.
 */
export function toTree(root: unknown, meter?: Meter): unknown {
  const ancestors = new Set<unknown>();
  let [values, characters] = [0, 0];

  function count(moreValues: number, moreCharacters = 0): void {
    values += moreValues;
    characters += moreCharacters;
    if (values > MAX_VALUES) throw new Error(`it ${TOO_MANY_VALUES}`);
    if (characters > MAX_VALUE_BYTES)
      throw new Error(`it expands past the size limit of ${MAX_VALUE_BYTES / 2 ** 20} MiB`);
  }

  function copyEntries({ pairs }: Entries): unknown {
    count(pairs.length);
    const fields: Fields = {};
    for (const [key, value] of pairs) {
      const name = nameOf(copy(key));
      if (name === undefined) return ODD_KEY;
      if (Object.hasOwn(fields, name)) return new Unwritable('a map with two keys that are spelled the same');
      setField(fields, name, copy(value));
    }
    return fields;
  }

  function copyContainer(node: unknown[] | Entries | Instance): unknown {
    if (node instanceof Entries) return copyEntries(node);
    if (!Array.isArray(node)) {
      const meaning = node.meaning();
      // A long chain of wrappers may be shared too.
      if (meaning instanceof Instance) count(1);
      return copy(meaning, false);
    }
    count(node.length);
    return node.map((item) => copy(item));
  }

  let depth = 0;
  function copy(node: unknown, isLevel = true): unknown {
    if (typeof node === 'string' || Buffer.isBuffer(node)) count(0, node.length);
    else if (isNumeric(node) && typeof node !== 'number') count(0, spellingOf(node).length);
    if (Buffer.isBuffer(node)) return textOrBinary(node);
    if (
      typeof node !== 'object' ||
      node === null ||
      node instanceof SpelledNumber ||
      node instanceof Unwritable
    )
      return node;
    if (ancestors.has(node)) return CYCLE;
    const levels = Number(isLevel || node instanceof Instance);
    depth += levels;
    if (depth > MAX_DEPTH) throw new Error(`it is ${TOO_DEEP}`);
    ancestors.add(node);
    const copied = copyContainer(node as unknown[]);
    ancestors.delete(node);
    depth -= levels;
    return copied;
  }

  const tree = copy(root);
  if (meter) meter.bytes += characters + values * BYTES_PER_VALUE;
  return tree;
}
