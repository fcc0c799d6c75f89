import { MAX_VALUE_BYTES } from '../../document/entry.ts';
import { type Reader, sized, varint } from './wire.ts';

/** The few Hot Rod operations that a river needs. None of them writes. */
export interface Request<T> {
  opcode: number;
  /** Concerns the connection, not the cache. */
  cacheless?: true;
  /** The media types in which keys and values travel. */
  mediaTypes?: Buffer;
  body?: Buffer[];
  /** A status besides success that is an answer. */
  otherStatus?: number;
  readReply(reader: Reader, status: number): T;
}

const [NO_SUCH_KEY, NO_SUCH_ITERATION, NOT_EXECUTED] = [2, 5, 1];
const PAGE_KEYS = 1000;
/** Built into every server; it blanks the values of an iteration. */
const KEYS_ONLY = 'org.infinispan.server.hotrod.HotRodServer$ToEmptyBytesKeyValueFilterConverter';
const NUMBERED_TYPES = new Map([
  [1, 'application/x-java-object'],
  [2, 'application/json'],
  [3, 'application/octet-stream'],
  [12, 'application/x-protostream'],
  [13, 'text/plain'],
  [15, 'application/x-jboss-marshalling'],
  [17, 'application/unknown'],
]);
const nothing = () => {};

export function mediaTypes(key: string, value: string): Buffer {
  const named = (name: string) => [Buffer.from([2]), sized(name), varint(0)];
  return Buffer.concat([...named(key), ...named(value)]);
}

function readMediaType(reader: Reader): string {
  const form = reader.byte();
  if (form === 0) return 'application/unknown';
  const name = form === 1 ? NUMBERED_TYPES.get(reader.varint()) : reader.text().split(';')[0];
  reader.list(() => [reader.bytes(), reader.bytes()]);
  return name ?? 'application/octet-stream';
}

/** Fails if the cache does not exist, and tells how it stores keys and values. */
export const ping: Request<{ keyType: string; valueType: string }> = {
  opcode: 0x17,
  readReply(reader) {
    const [keyType, valueType, _version] = [readMediaType(reader), readMediaType(reader), reader.byte()];
    reader.list(() => reader.take(2));
    return { keyType, valueType };
  },
};

export const listMechanisms: Request<string[]> = {
  opcode: 0x21,
  cacheless: true,
  readReply: (reader) => reader.list(() => reader.text()),
};

/** Gives the server's next challenge. */
export const authenticate = (mechanism: string, response: string): Request<string> => ({
  opcode: 0x23,
  cacheless: true,
  body: [sized(mechanism), sized(response)],
  readReply(reader) {
    const [_complete, challenge] = [reader.byte(), reader.text()];
    return challenge;
  },
});

/**
 * Gives the value, or only the length of one that is too large. It does not ask to skip the cache's store:
 * an entry that was evicted to the store, or not yet loaded after a restart, would read as absent.
 */
export const get = (key: Buffer, types: Buffer): Request<Buffer | number | undefined> => ({
  opcode: 0x03,
  mediaTypes: types,
  body: [sized(key)],
  otherStatus: NO_SUCH_KEY,
  readReply(reader, status) {
    if (status === NO_SUCH_KEY) return undefined;
    const length = reader.varint();
    if (length <= MAX_VALUE_BYTES) return reader.take(length);
    reader.skip(length);
    return length;
  },
});

export const containsKey = (key: Buffer, types: Buffer): Request<boolean> => ({
  opcode: 0x0f,
  mediaTypes: types,
  body: [sized(key)],
  otherStatus: NO_SUCH_KEY,
  readReply: (_reader, status) => status !== NO_SUCH_KEY,
});

export const size: Request<number> = { opcode: 0x29, readReply: (reader) => reader.varint() };

export const addListener = (listenerId: Buffer, types: Buffer): Request<void> => ({
  opcode: 0x25,
  mediaTypes: types,
  // No current state, filter, converter or raw data; all four kinds of event.
  body: [sized(listenerId), Buffer.from([0, 0, 0, 0, 0x0f])],
  readReply: nothing,
});

export const removeListener = (listenerId: Buffer): Request<void> => ({
  opcode: 0x27,
  body: [sized(listenerId)],
  otherStatus: NOT_EXECUTED,
  readReply: nothing,
});

/** `segments` is a bit set; without it, all are iterated. */
export const startIteration = (types: Buffer, segments?: Buffer): Request<Buffer> => ({
  opcode: 0x31,
  mediaTypes: types,
  body: [
    // The two optional fields have zigzag lengths: the segments or -1, then the converter's name.
    ...(segments ? [varint(segments.length * 2), segments] : [varint(1)]),
    varint(KEYS_ONLY.length * 2),
    Buffer.from(KEYS_ONLY),
    // No parameters, the page size, no metadata.
    Buffer.from([0, ...varint(PAGE_KEYS), 0]),
  ],
  readReply: (reader) => reader.bytes(),
});

interface KeyPage {
  keys: Buffer[];
  /** A bit set of segments whose keys have all been sent, with this page at the latest. */
  finishedSegments: Buffer;
}

/** Gives no keys at the end, and undefined if the server has dropped the iteration. */
export const nextKeys = (iterationId: Buffer): Request<KeyPage | undefined> => ({
  opcode: 0x33,
  body: [sized(iterationId)],
  otherStatus: NO_SUCH_ITERATION,
  readReply(reader, status) {
    const [finishedSegments, count] = [reader.bytes(), reader.varint()];
    if (count > 0 && reader.varint() !== 1) throw new Error('an iteration has projections');
    const keys = reader.list(() => {
      const [_noMetadata, key, _value] = [reader.byte(), reader.bytes(), reader.bytes()];
      return key;
    }, count);
    return status === NO_SUCH_ITERATION ? undefined : { keys, finishedSegments };
  },
});

export const endIteration = (iterationId: Buffer): Request<void> => ({
  opcode: 0x35,
  body: [sized(iterationId)],
  otherStatus: NO_SUCH_ITERATION,
  readReply: nothing,
});
