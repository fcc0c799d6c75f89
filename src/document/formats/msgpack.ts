import { Decoder, ExtData } from '@msgpack/msgpack';
import { isFields, Unwritable } from '../fields.ts';
import { MAX_DEPTH, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES } from '../nesting.ts';
import { asFloat, isNumeric, numberOf, spellingOf } from '../numbers.ts';
import { textOrBinary } from './tree.ts';

/**
 * Private members of the library's decoder. Its options cannot tell a whole float from an integer, and limit only
 * each single list or map, not their total. Any release may rename these members, and an override
 * would then do nothing, so package.json pins the exact version. test/document/values.test.js covers each override.
 */
interface Internals {
  stack: { length: number };
  decode(bytes: Uint8Array): unknown;
  readF32(): unknown;
  readF64(): unknown;
  pushArrayState(size: number): void;
  pushMapState(size: number): void;
}

class StrictDecoder extends (Decoder as unknown as new (options: object) => Internals) {
  #bytesLeft = 0;
  #valuesLeft = 0;

  override decode(bytes: Uint8Array): unknown {
    this.#bytesLeft = bytes.length;
    this.#valuesLeft = MAX_VALUES;
    return super.decode(bytes);
  }

  // A float that happens to be whole must stay a float in the document.
  override readF32 = () => asFloat(super.readF32() as number);
  override readF64 = () => asFloat(super.readF64() as number);

  override pushArrayState(size: number): void {
    this.#enter(size);
    super.pushArrayState(size);
  }

  override pushMapState(size: number): void {
    this.#enter(size);
    super.pushMapState(size);
  }

  /** The library allocates whatever length a header claims, though each element takes at least a byte. */
  #enter(size: number): void {
    this.#bytesLeft -= size;
    if (this.#bytesLeft < 0) throw new Error('it ends too early');
    this.#valuesLeft -= size;
    if (this.#valuesLeft < 0) throw new Error(`it ${TOO_MANY_VALUES}`);
    if (this.stack.length >= MAX_DEPTH) throw new Error(`it is ${TOO_DEEP}`);
  }
}

// Raw strings, because the library turns invalid UTF-8 into other characters without a word.
const decoder = new StrictDecoder({
  useBigInt64: true,
  rawStrings: true,
  mapKeyConverter: keyOf,
  // The library's default is 100. It counts a scalar as a level, so with this value #enter reports the limit first.
  maxDepth: MAX_DEPTH + 1,
});

export const decodeMsgpack = (bytes: Buffer) => toJsonValue(decoder.decode(bytes));

function keyOf(key: unknown): string {
  const name = isNumeric(key) ? spellingOf(key) : toJsonValue(key);
  if (typeof name === 'string' && name !== '__proto__') return name;
  throw new Error('a map key must be text (other than __proto__) or a number');
}

function toJsonValue(value: unknown): unknown {
  if (typeof value === 'bigint') return numberOf(String(value));
  if (typeof value !== 'object') return value;
  if (value instanceof Uint8Array) return textOrBinary(value as Buffer);
  if (value instanceof Date) return value.toJSON() ?? new Unwritable('a timestamp that is out of range');
  if (value instanceof ExtData) return new Unwritable(`the MessagePack extension type ${value.type}`);
  if (Array.isArray(value)) return value.map(toJsonValue);
  if (isFields(value)) for (const key in value) value[key] = toJsonValue(value[key]);
  return value;
}
