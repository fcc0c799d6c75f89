import type { KeyCodec } from '../typed-keys.ts';

/** Serialized data opens with a partition hash, 0 unless a strategy placed the key, and a type id. */
export const HEADER_BYTES = 8;
export const TYPE_OFFSET = 4;
const TYPE_IDS = { int: -7, long: -8, string: -11 };

export const keyCodec: KeyCodec = {
  encode({ type, text }) {
    const payloadBytes = { int: 4, long: 8, string: 4 + Buffer.byteLength(text) }[type];
    const bytes = Buffer.alloc(HEADER_BYTES + payloadBytes);
    bytes.writeInt32BE(TYPE_IDS[type], TYPE_OFFSET);
    if (type === 'int') bytes.writeInt32BE(Number(text), HEADER_BYTES);
    else if (type === 'long') bytes.writeBigInt64BE(BigInt(text), HEADER_BYTES);
    else bytes.writeInt32BE(bytes.write(text, HEADER_BYTES + 4), HEADER_BYTES);
    return [bytes];
  },

  decode(bytes) {
    const type = bytes.readInt32BE(TYPE_OFFSET);
    const payload = bytes.subarray(HEADER_BYTES);
    if (type === TYPE_IDS.string) return { type: 'string', text: payload.toString('utf8', 4) };
    if (type === TYPE_IDS.int && payload.length === 4)
      return { type: 'int', text: `${payload.readInt32BE()}` };
    if (type === TYPE_IDS.long && payload.length === 8)
      return { type: 'long', text: `${payload.readBigInt64BE()}` };
    return undefined;
  },
};
