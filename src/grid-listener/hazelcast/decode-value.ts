import { checkSize, MAX_VALUE_BYTES } from '../../document/entry.ts';
import { ByteReader } from '../../document/formats/byte-reader.ts';
import { decodeNextJava } from '../../document/formats/java/index.ts';
import type { Meter } from '../../document/formats/tree.ts';
import { writeFields } from '../../document/source.ts';
import { messageOf } from '../../support/problem.ts';
import { type Found, tooLarge } from '../typed-keys.ts';
import type { DataInput, Serialization } from './client-library.ts';
import { doubleJson, floatJson, listJson, objectJson, plainJson } from './java-json.ts';
import { HEADER_BYTES, TYPE_OFFSET } from './key-codec.ts';
import type { Session } from './session.ts';

const MAX_DEPTH = 100;
const [BYTE, FLOAT, DOUBLE, STRING, BYTES, FLOATS, DOUBLES] = [-3, -9, -10, -11, -12, -18, -19];
const [OPTIONAL, SERIALIZABLE, JSON_VALUE] = [-50, -100, -130];
/** Arrays, lists, sets and the deque. */
const COLLECTIONS = new Set([-28, -29, -30, -31, -37, -38, -39, -40, -41, -42]);
const MAPS = new Set([-32, -33, -34, -35, -36]);
/** Sorted maps and sets, which begin with their comparator. */
const SORTED = new Set([-33, -36, -38, -41]);
const NEEDS_CLASSES = new Map([
  [-1, 'Portable'],
  [-2, 'DataSerializable'],
  [-101, 'java.io.Externalizable'],
]);

/** Rejects only if a Compact schema cannot be fetched. */
export async function decodeValue(session: Session, data: Buffer): Promise<Found> {
  const type = data.readInt32BE(TYPE_OFFSET);
  const afterLength = data.subarray(HEADER_BYTES + 4);
  if (afterLength.length > MAX_VALUE_BYTES) return tooLarge(afterLength.length);
  if (type === STRING || type === BYTES) return { kind: 'bytes', bytes: afterLength };
  if (type === SERIALIZABLE) return { kind: 'bytes', bytes: data.subarray(HEADER_BYTES) };
  if (type === JSON_VALUE) return { kind: 'json', bytes: afterLength };

  const serialization = session.client.getSerializationService();
  const fetched = new Set<string>();
  for (;;) {
    try {
      const input = new session.library.ObjectDataInput(data, HEADER_BYTES, serialization, true);
      return {
        kind: 'json',
        bytes: Buffer.from(readJson({ serialization, input, data, meter: { bytes: 0 } }, type, 0)),
      };
    } catch (error) {
      const { schemaId } = error as { schemaId?: object };
      if (!schemaId || fetched.has(`${schemaId}`))
        return { kind: 'unreadable', reason: `The value cannot be decoded: ${messageOf(error)}` };
      fetched.add(`${schemaId}`);
      await session.await(session.client.getInvocationService().fetchSchema(schemaId));
    }
  }
}

interface Reading {
  serialization: Serialization;
  input: DataInput;
  /** All that `input` reads. */
  data: Buffer;
  meter: Meter;
}

/** Within a map or list, Hazelcast writes an enum, a `List.of` and any other Serializable as a stream of its own. */
function readSerializable({ input, data, meter }: Reading): string {
  const reader = new ByteReader(data);
  reader.skip(input.position());
  const value = decodeNextJava(reader, meter);
  checkSize('it', meter.bytes);
  input.position(reader.at);
  return writeFields({ value }).slice('{"value":'.length, -1);
}

// The client knows no Java maps or sets, and hands out numbers without their Java type.
function readJson(reading: Reading, type: number, depth: number): string {
  const { serialization, input } = reading;
  if (depth > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} deep`);
  const next = () => readJson(reading, input.readInt(), depth + 1);
  const repeat = <T>(read: () => T) => {
    const items: T[] = [];
    for (let left = input.readInt(); left > 0; left--) items.push(read());
    return items;
  };
  if (SORTED.has(type)) next();
  if (COLLECTIONS.has(type)) return `[${repeat(next)}]`;
  if (MAPS.has(type)) return objectJson(repeat(() => [next(), next()]));
  if (type === OPTIONAL) return input.readBoolean() ? next() : 'null';
  if (type === SERIALIZABLE) return readSerializable(reading);
  if (type === BYTE) return `${input.readInt8()}`;
  if (type === JSON_VALUE) {
    const text = input.readString();
    // Hazelcast stores any text as JSON, and this one must not reach outside its own field.
    JSON.parse(text);
    return text;
  }

  const serializer = NEEDS_CLASSES.has(type) ? undefined : serialization.findSerializerById(type);
  if (!serializer) {
    throw new Error(
      `it is or holds an object written with ${NEEDS_CLASSES.get(type) ?? `the serializer ${type}`}, which only ` +
        'a program with its class can read. Have the application store it with Compact serialization ' +
        '(a record, or a class that is not Serializable), as a HazelcastJsonValue or as a HashMap.',
    );
  }
  const value = serializer.read(input);
  if (type === FLOAT || type === FLOATS) return listJson(value, floatJson);
  if (type === DOUBLE || type === DOUBLES) return listJson(value, doubleJson);
  return plainJson(value);
}
