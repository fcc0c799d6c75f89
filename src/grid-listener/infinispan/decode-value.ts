import { parse, stringify } from 'lossless-json';
import { JAVA_MAGIC } from '../../document/formats/java/stream.ts';
import { messageOf } from '../../support/problem.ts';
import type { Found } from '../typed-keys.ts';
import type { Storage } from './encoding.ts';
import { afterLength, isWrappedKey, WRAPPER_TAGS } from './key-codecs.ts';

const TYPE_FIELD = /^\s*\{\s*"_type"\s*:\s*"([\w.$]+)"\s*,?/;
const SCALAR = /^(string|bytes|bool|double|float|[su]?int(32|64)|s?fixed(32|64))$/;
const ONLY_VALUE = /^\s*"_value"\s*:(.*)\}\s*$/s;
/** A string, to pass over it, or a map's key that the server left without quotes. */
const STRING_OR_BARE_KEY = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<=[{,])(-?\d+|true|false)(?=:)/g;
const CLASS_NAME = /^(java\.[\w.$]+|\[+([ZBCSIJFD]|L[\w.$]+;))$/;
const NEEDS_PROTOSTREAM =
  'The server needs the cache encoded as application/x-protostream, and the Protobuf schema of the value registered with it.';

const unreadable = (cause: string): Found => ({
  kind: 'unreadable',
  reason: `${cause}. ${NEEDS_PROTOSTREAM}`,
});

export const unconvertible = (serverMessage: string) =>
  unreadable(`Infinispan cannot send the value as JSON (${serverMessage.split('\n')[0]?.slice(0, 300)})`);

/** `bytes` are what a `get` in the cache's `valueMediaTypes` gave. */
export function decodeValue(storage: Storage, key: Buffer, bytes: Buffer): Found {
  if (storage === 'text' || storage === 'serialized' || bytes.subarray(0, 4).equals(JAVA_MAGIC))
    return { kind: 'bytes', bytes };
  if (storage === 'marshalled')
    return unreadable('The value is in JBoss Marshalling, which only a JVM can decode');
  if (storage === 'raw') return decodeUndeclared(key, bytes);
  if (storage === 'protostream' && bytes.length === 0)
    return {
      kind: 'unreadable',
      reason: 'The value is a lone date, instant or character, which has no fields',
    };
  return storage === 'objects' ? withoutClassNames(bytes) : unwrap(bytes);
}

function decodeUndeclared(key: Buffer, bytes: Buffer): Found {
  // A client marshals key and value the same way.
  if (!isWrappedKey(key)) return { kind: 'bytes', bytes };
  if (bytes[0] === WRAPPER_TAGS.string || bytes[0] === WRAPPER_TAGS.bytes)
    return { kind: 'bytes', bytes: afterLength(bytes.subarray(1)) };
  return unreadable('The value is a ProtoStream object in a cache that declares no encoding');
}

/** Works on the text, so that every number keeps its digits. */
function unwrap(bytes: Buffer): Found {
  const text = bytes.toString();
  const [opening, type = ''] = TYPE_FIELD.exec(text) ?? [];
  if (!opening) return { kind: 'bytes', bytes };
  const rest = text.slice(opening.length);
  const scalar = SCALAR.test(type) ? ONLY_VALUE.exec(rest)?.[1] : undefined;
  if (scalar === undefined) {
    const fields = rest.replace(STRING_OR_BARE_KEY, (match, bareKey) => (bareKey ? `"${bareKey}"` : match));
    return { kind: 'json', bytes: Buffer.from(`{${fields}`) };
  }
  if (type !== 'string' && type !== 'bytes') return { kind: 'json', bytes: Buffer.from(scalar) };
  try {
    return { kind: 'bytes', bytes: Buffer.from(JSON.parse(scalar), type === 'bytes' ? 'base64' : 'utf8') };
  } catch {
    return {
      kind: 'unreadable',
      reason: `The value claims the _type ${type}, but its _value is no JSON string`,
    };
  }
}

/** JSON made of Java objects names classes at every depth: in a `_type` field, or as the pair [class, value]. */
function withoutClassNames(json: Buffer): Found {
  const revive = (name: string, value: unknown) => {
    if (name === '_type') return undefined;
    const isPair = Array.isArray(value) && value.length === 2 && typeof value[0] === 'string';
    return isPair && CLASS_NAME.test(value[0]) ? value[1] : value;
  };
  try {
    return { kind: 'json', bytes: Buffer.from(stringify(parse(json.toString(), revive)) ?? '') };
  } catch (error) {
    return { kind: 'unreadable', reason: `The value is no valid JSON: ${messageOf(error)}` };
  }
}
