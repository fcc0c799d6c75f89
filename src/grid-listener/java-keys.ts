import { ByteReader } from '../document/formats/byte-reader.ts';
import { encodeText, readText } from '../document/formats/java/primitives.ts';
import { JAVA_MAGIC } from '../document/formats/java/stream.ts';
import type { KeyCodec } from './typed-keys.ts';

const STRING = 0x74;
const LONGEST_SHORT_STRING = 0xffff;

const named = (name: string) =>
  Buffer.concat([Buffer.from([0, name.length]), Buffer.from(name)]).toString('hex');

/** All that comes before the number: an object of this class, with the one field `value`, which extends Number. */
const boxed = (name: string, serialVersion: string, type: string) =>
  Buffer.from(
    [
      `${JAVA_MAGIC.toString('hex')} 7372 ${named(name)} ${serialVersion} 02 0001`,
      `${Buffer.from(type).toString('hex')} ${named('value')} 78`,
      `72 ${named('java.lang.Number')} 86ac951d0b94e08b 02 0000 78 70`,
    ]
      .join('')
      .replaceAll(' ', ''),
    'hex',
  );

const NUMBERS = [
  { type: 'int', size: 4, start: boxed('java.lang.Integer', '12e2a0a4f7818738', 'I') },
  { type: 'long', size: 8, start: boxed('java.lang.Long', '3b8be490cc8f23df', 'J') },
] as const;

/** Keys in Java serialization. */
export const javaKeys: KeyCodec = {
  encode({ type, text }) {
    const number = NUMBERS.find((each) => each.type === type);
    if (number) {
      const digits = BigInt.asUintN(8 * number.size, BigInt(text)).toString(16);
      return [Buffer.concat([number.start, Buffer.from(digits.padStart(2 * number.size, '0'), 'hex')])];
    }
    const bytes = encodeText(text);
    const head = Buffer.from([STRING, bytes.length >> 8, bytes.length & 0xff]);
    return bytes.length > LONGEST_SHORT_STRING ? [] : [Buffer.concat([JAVA_MAGIC, head, bytes])];
  },

  decode(bytes) {
    for (const { type, size, start } of NUMBERS) {
      if (bytes.length === start.length + size && bytes.subarray(0, -size).equals(start))
        return {
          type,
          text: String(BigInt.asIntN(8 * size, BigInt(`0x${bytes.subarray(-size).toString('hex')}`))),
        };
    }
    if (!bytes.subarray(0, 4).equals(JAVA_MAGIC) || bytes[4] !== STRING) return undefined;
    try {
      return { type: 'string', text: readText(new ByteReader(bytes.subarray(5))) };
    } catch {
      return undefined;
    }
  },
};
