import { isUtf8 } from 'node:buffer';
import type { TypedKey } from '../typed-keys.ts';

// Coherence's serialized form: a tag byte (FMT_* in com.tangosol.util.ExternalizableHelper), then the value.
// The proxy's format `java` uses it throughout. Unlike JSON, it tells an Integer from a Long, a String from
// a UUID, and bytes from text.
const INT = 1;
const LONG = 2;
const STRING = 6;
const BYTE_ARRAY = 8;
const EXTERNALIZABLE = 10;
const SERIALIZABLE = 11;
const PARTITION_HINT = 13;
const OTHER_TAGS: Record<number, string> = {
  0: 'null',
  3: 'Double',
  4: 'BigInteger',
  5: 'BigDecimal',
  7: 'Binary',
  [BYTE_ARRAY]: 'bytes',
  14: 'Float',
  15: 'Short',
  16: 'Byte',
  17: 'Boolean',
};

/** A packed integer has a sign and six bits in its first byte and seven in each further one, lowest first. */
function pack(number: bigint): number[] {
  let rest = number < 0n ? ~number : number;
  const bytes: number[] = [];
  let byte = Number(rest & 0x3fn) | (number < 0n ? 0x40 : 0);
  for (rest >>= 6n; rest > 0n; rest >>= 7n) {
    bytes.push(byte | 0x80);
    byte = Number(rest & 0x7fn);
  }
  return [...bytes, byte];
}

/** The packed integer after the tag, and what follows it. */
function unpack(tagged: Buffer): [bigint, Buffer] {
  let at = 1;
  const first = tagged.readUInt8(at++);
  let number = BigInt(first & 0x3f);
  for (let byte = first, shift = 6n; byte & 0x80; shift += 7n) {
    byte = tagged.readUInt8(at++);
    number |= BigInt(byte & 0x7f) << shift;
  }
  return [first & 0x40 ? ~number : number, tagged.subarray(at)];
}

function withLength(tag: number, text: string): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([Buffer.from([tag, ...pack(BigInt(bytes.length))]), bytes]);
}

export function encodeKey({ type, text }: TypedKey): Buffer {
  if (type === 'string') return withLength(STRING, text);
  return Buffer.from([type === 'int' ? INT : LONG, ...pack(BigInt(text))]);
}

/** An object of one of Coherence's own classes, whose fields are such objects. */
export function encodeObject(className: string, ...fields: Buffer[]): Buffer {
  return Buffer.concat([withLength(EXTERNALIZABLE, className), ...fields]);
}

/** A key from a reply, without the hint at its partition that some carry. */
export function plainKey(bytes: Uint8Array): Buffer {
  const key = Buffer.from(bytes);
  return key[0] === PARTITION_HINT ? unpack(key)[1] : key;
}

export function decodeKey(key: Buffer): TypedKey | undefined {
  if (key[0] === INT || key[0] === LONG)
    return { type: key[0] === INT ? 'int' : 'long', text: String(unpack(key)[0]) };
  if (key[0] !== STRING) return undefined;
  const [, text] = unpack(key);
  return isUtf8(text) ? { type: 'string', text: text.toString() } : undefined;
}

/** The content of a String or a byte[]. */
export function decodeBytes(bytes: Uint8Array): Buffer | undefined {
  const value = Buffer.from(bytes);
  if (value.length < 2 || (value[0] !== STRING && value[0] !== BYTE_ARRAY)) return undefined;
  const [length, content] = unpack(value);
  return Number(length) === content.length ? content : undefined;
}

/** The class of a key that `decodeKey` does not know. */
export function classOf(key: Buffer): string {
  if (key[0] === STRING) return 'String';
  if (key[0] === EXTERNALIZABLE) {
    const [length, rest] = unpack(key);
    return rest.toString('utf8', 0, Number(length));
  }
  // Java's stream header, then "an object" and "of a class that is described here".
  if (key[0] === SERIALIZABLE && key.toString('hex', 1, 7) === 'aced00057372')
    return key.toString('utf8', 9, 9 + key.readUInt16BE(7));
  return OTHER_TAGS[key.readUInt8(0)] ?? 'Object';
}
