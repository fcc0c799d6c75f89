import { javaKeys } from '../java-keys.ts';
import { type KeyCodec, typesSpelling } from '../typed-keys.ts';
import { sized, varint } from './wire.ts';

/** ProtoStream wraps every key and value in one message, whose field tells the Java type. */
export const WRAPPER_TAGS = { long: 0x18, int: 0x28, string: 0x4a, bytes: 0x52 };

/** What follows a wrapper's tag and length. */
export const afterLength = (bytes: Buffer) => bytes.subarray(bytes.findIndex((byte) => byte < 0x80) + 1);

export const protostreamKeys: KeyCodec = {
  encode: ({ type, text }) => [
    Buffer.concat([
      Buffer.from([WRAPPER_TAGS[type]]),
      type === 'string' ? sized(text) : varint(BigInt(text)),
    ]),
  ],

  decode(bytes) {
    const [tag, body] = [bytes[0], bytes.subarray(1)];
    if (tag === WRAPPER_TAGS.string) return { type: 'string', text: afterLength(body).toString() };
    if ((tag !== WRAPPER_TAGS.int && tag !== WRAPPER_TAGS.long) || body.length > 10) return undefined;
    const number = body.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
    return tag === WRAPPER_TAGS.int
      ? { type: 'int', text: `${BigInt.asIntN(32, number)}` }
      : { type: 'long', text: `${BigInt.asIntN(64, number)}` };
  },
};

export const textKeys: KeyCodec = {
  encode: ({ type, text }) => (type === 'string' ? [Buffer.from(text)] : []),
  decode: (bytes) => ({ type: 'string', text: bytes.toString() }),
};

export function isWrappedKey(bytes: Buffer): boolean {
  const key = protostreamKeys.decode(bytes);
  return key !== undefined && protostreamKeys.encode(key).some((form) => form.equals(bytes));
}

/** A cache with no encoding keeps what each client sent: ProtoStream or Java serialization, or else plain text. */
export const mixedKeys: KeyCodec = {
  encode: (key) => [protostreamKeys, textKeys, javaKeys].flatMap((codec) => codec.encode(key)),
  decode: (bytes) =>
    javaKeys.decode(bytes) ?? (isWrappedKey(bytes) ? protostreamKeys : textKeys).decode(bytes),
};

const JSON_WRAPPER = /^\{"_type":"(string|int32|int64)","_value":(".*"|-?\d+)\}$/s;
const JSON_TYPES = { string: 'string', int: 'int32', long: 'int64' };
/** The server escapes these too. */
const ALSO_ESCAPED = /[<>&='\u2028\u2029]/g;

/** A JSON cache keeps a Java client's key in a wrapper, and another client's as it came, quoted or bare. */
export const jsonKeys: KeyCodec = {
  encode({ type, text }) {
    const wrap = (json: string) => `{"_type":"${JSON_TYPES[type]}","_value":${json}}`;
    if (type !== 'string') return [Buffer.from(wrap(text))];
    const quoted = JSON.stringify(text);
    const escaped = quoted.replace(
      ALSO_ESCAPED,
      (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
    return [wrap(escaped), quoted, text].map((form) => Buffer.from(form));
  },

  decode(bytes) {
    const [, wrapper, json = bytes.toString()] = JSON_WRAPPER.exec(bytes.toString()) ?? [];
    if (wrapper && wrapper !== 'string') {
      const type = wrapper === 'int32' ? 'int' : 'long';
      return typesSpelling(json, type).length > 0 ? { type, text: json } : undefined;
    }
    if (json.startsWith('{"_type":')) return undefined;
    try {
      return { type: 'string', text: json.startsWith('"') ? JSON.parse(json) : json };
    } catch {
      return undefined;
    }
  },
};
