import { javaKeys } from '../java-keys.ts';
import { type KeyTypeSetting, TypedKeys } from '../typed-keys.ts';
import { UnsupportedKeys } from '../unsupported-keys.ts';
import { type Connection, ServerError } from './connection.ts';
import { jsonKeys, mixedKeys, protostreamKeys, textKeys } from './key-codecs.ts';
import { containsKey, mediaTypes, ping } from './requests.ts';

const PROTOSTREAM = 'application/x-protostream';
const JSON_TYPE = 'application/json';
const UNDECLARED = 'application/unknown';
const OBJECTS = 'application/x-java-object';

/** The server converts `protostream` and `objects` to JSON. It offers that for the next two too, but loses fields. */
export type Storage = 'protostream' | 'objects' | 'serialized' | 'marshalled' | 'json' | 'text' | 'raw';

function storageOf(mediaType: string): Storage {
  if (mediaType === PROTOSTREAM) return 'protostream';
  if (mediaType === JSON_TYPE) return 'json';
  if (mediaType === OBJECTS) return 'objects';
  if (mediaType === 'application/x-java-serialized-object') return 'serialized';
  if (/^application\/x-(java|jboss)-/.test(mediaType)) return 'marshalled';
  return /^text\/|\/xml$/.test(mediaType) ? 'text' : 'raw';
}

/** How to ask a cache for its keys and values, given how it stores them. */
export class Encoding {
  readonly keys: TypedKeys;
  readonly values: Storage;
  /** For requests that return no value. */
  readonly keyMediaTypes: Buffer;
  readonly valueMediaTypes: Buffer;
  /** Where a value must also be read as text, to tell a String from an object. */
  readonly textMediaTypes: Buffer | undefined;

  constructor(
    stored: { keyType: string; valueType: string },
    keyType: KeyTypeSetting,
    unsupported: UnsupportedKeys,
  ) {
    const keys = storageOf(stored.keyType);
    this.values = storageOf(stored.valueType);
    if (keys === 'text') this.keys = new TypedKeys(textKeys, 'string', unsupported);
    else if (keys === 'json') this.keys = new TypedKeys(jsonKeys, 'auto', unsupported);
    else if (keys === 'serialized') this.keys = new TypedKeys(javaKeys, keyType, unsupported);
    else this.keys = new TypedKeys(keys === 'raw' ? mixedKeys : protostreamKeys, keyType, unsupported);

    const keyForm = keys === 'objects' || keys === 'marshalled' ? PROTOSTREAM : stored.keyType;
    const converted = this.values === 'protostream' || this.values === 'objects';
    this.keyMediaTypes = mediaTypes(keyForm, stored.valueType);
    this.valueMediaTypes = mediaTypes(keyForm, converted ? JSON_TYPE : stored.valueType);
    if (this.values === 'objects') this.textMediaTypes = mediaTypes(keyForm, 'text/plain');
  }
}

/** Finds out a cache's encoding, which changes if the cache is created again. */
export class Encodings {
  /** By the media type of the keys: bytes that came in one must not be sent back as another. */
  private readonly unsupported = new Map<string, UnsupportedKeys>();
  private readonly keyType: KeyTypeSetting;

  constructor(keyType: KeyTypeSetting) {
    this.keyType = keyType;
  }

  async ask(connection: Connection): Promise<Encoding> {
    const declared = await connection.send(ping);
    const actual = async (type: string) =>
      type === UNDECLARED && (await isEmbedded(connection)) ? OBJECTS : type;
    const stored = { keyType: await actual(declared.keyType), valueType: await actual(declared.valueType) };
    const unsupported = this.unsupported.get(stored.keyType) ?? new UnsupportedKeys();
    this.unsupported.set(stored.keyType, unsupported);
    return new Encoding(stored, this.keyType, unsupported);
  }
}

const embedded = new WeakMap<Connection, boolean>();

/**
 * With no encoding declared, Infinispan Server keeps bytes, and Infinispan inside an application keeps objects.
 * Only the latter minds a key that is no ProtoStream. It logs that, so each connection asks once.
 */
async function isEmbedded(connection: Connection): Promise<boolean> {
  if (!embedded.has(connection)) {
    try {
      await connection.send(containsKey(Buffer.from('s'), mediaTypes(UNDECLARED, UNDECLARED)));
      embedded.set(connection, false);
    } catch (error) {
      if (!(error instanceof ServerError && error.message.includes('Unexpected tag'))) throw error;
      embedded.set(connection, true);
    }
  }
  return embedded.get(connection) === true;
}
