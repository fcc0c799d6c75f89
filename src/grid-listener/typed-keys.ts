import { MAX_VALUE_BYTES, type Reading, type Value } from '../document/entry.ts';
import { type Recalled, standsForUnsupportedKey, type UnsupportedKeys } from './unsupported-keys.ts';

/** The keys of a Java grid are typed and ids are text: the String "7", the Integer 7 and the Long 7 share an id. */
export type KeyType = 'string' | 'int' | 'long';
export type KeyTypeSetting = KeyType | 'auto';

export interface TypedKey {
  type: KeyType;
  text: string;
}

/** How one grid writes keys on the wire. */
export interface KeyCodec {
  /** Every form in which the key may be stored. */
  encode(key: TypedKey): Buffer[];
  /** A guess, which is trusted only if `encode` gives the same bytes back. */
  decode(bytes: Buffer): TypedKey | undefined;
}

/** What a grid holds under one key. */
export type Found = Value | { kind: 'unreadable'; reason: string };

const JAVA_NAMES = { string: 'String', int: 'Integer', long: 'Long' };
const INTEGER = /^(0|-?[1-9]\d{0,18})$/;

/** The key types whose text can be `id`. "007" and "-0" are only Strings. */
export function typesSpelling(id: string, keyType: KeyTypeSetting): KeyType[] {
  const types: KeyType[] = ['string'];
  if (INTEGER.test(id)) {
    const number = BigInt(id);
    if (BigInt.asIntN(32, number) === number) types.push('int');
    if (BigInt.asIntN(64, number) === number) types.push('long');
  }
  return types.filter((type) => keyType === 'auto' || type === keyType);
}

/** Rejects for an outage, and gives undefined only if the key certainly does not exist. */
type Get = (key: Buffer) => Promise<Found | undefined>;

const NO_ID = 'The key is no plain String, Integer or Long, so it makes no document id.';
const SHOWN_KEY_BYTES = 96;
const CHUNK_BYTES = 4 * 1024 * 1024;
const FIRST_WINDOW = 8;
const MAX_WINDOW = 256;

const sizeOf = (reading: Reading) =>
  reading.state === 'present' && 'bytes' in reading.value ? reading.value.bytes.length : 0;

export function tooLarge(bytes: number): Found {
  return { kind: 'unreadable', reason: `The value has ${bytes} bytes, over the limit of ${MAX_VALUE_BYTES}` };
}

/** Maps keys to ids, and reads an id by looking up every key that spells it. */
export class TypedKeys {
  private readonly codec: KeyCodec;
  private readonly keyType: KeyTypeSetting;
  private readonly unsupported: UnsupportedKeys;

  constructor(codec: KeyCodec, keyType: KeyTypeSetting, unsupported: UnsupportedKeys) {
    this.codec = codec;
    this.keyType = keyType;
    this.unsupported = unsupported;
  }

  idOf(bytes: Buffer): string {
    return this.textOf(bytes) ?? this.unsupported.idOf(bytes);
  }

  /** `scan` must pass every key of the grid through `idOf`. */
  async *read(ids: string[], get: Get, scan: () => AsyncIterable<unknown>): AsyncIterable<Reading[]> {
    const recalled = await this.unsupported.recall(ids.filter(standsForUnsupportedKey), scan);
    // Sizes are unknown until values arrive, so the number of ids in flight follows the largest value just seen.
    let window = FIRST_WINDOW;
    for (let next = 0; next < ids.length;) {
      const readings = await Promise.all(
        ids.slice(next, next + window).map((id) => this.readId(id, recalled.get(id), get)),
      );
      next += readings.length;
      const fitting = Math.ceil(CHUNK_BYTES / Math.max(1, ...readings.map(sizeOf)));
      window = Math.min(fitting, window * 8, MAX_WINDOW);
      yield* inChunks(readings);
    }
  }

  private async readId(id: string, recalled: Recalled, get: Get): Promise<Reading> {
    const candidates = this.keysSpelling(id);
    if (Buffer.isBuffer(recalled)) candidates.push(recalled);
    const lookUps = await Promise.all(candidates.map(async (key) => ({ key, found: await get(key) })));
    const hits = lookUps.filter(({ found }) => found);
    const [first] = hits;
    const unreadable = (reason: string): Reading => ({ id, state: 'unreadable', reason });
    if (!first?.found) {
      if (recalled === 'unknown') return unreadable('The key is of a type that makes no document id.');
      if (recalled) this.unsupported.forget(id);
      return { id, state: 'absent' };
    }
    if (hits.length > 1) {
      const keys = hits.map(({ key }) => this.describe(key)).join(' and ');
      return unreadable(`Several keys spell this id: ${keys}. Remove all but one, or set keyType.`);
    }
    if (first.key === recalled) return unreadable(this.whyUnsupported(first.key));
    if (first.found.kind === 'unreadable') return unreadable(first.found.reason);
    return { id, state: 'present', value: first.found };
  }

  private keysSpelling(id: string): Buffer[] {
    const keys = typesSpelling(id, this.keyType).flatMap((type) => this.codec.encode({ type, text: id }));
    return keys.filter((key) => this.textOf(key) === id);
  }

  private textOf(bytes: Buffer): string | undefined {
    const key = this.decode(bytes);
    return key && (this.keyType === 'auto' || key.type === this.keyType) ? key.text : undefined;
  }

  private decode(bytes: Buffer): TypedKey | undefined {
    const key = this.codec.decode(bytes);
    return key && this.codec.encode(key).some((form) => form.equals(bytes)) ? key : undefined;
  }

  private describe(bytes: Buffer): string {
    const key = this.decode(bytes);
    if (!key) return 'a key of another type';
    return `the ${JAVA_NAMES[key.type]} ${key.type === 'string' ? JSON.stringify(key.text) : key.text}`;
  }

  private whyUnsupported(bytes: Buffer): string {
    return this.decode(bytes)
      ? `The key is ${this.describe(bytes)}, but keyType is "${this.keyType}". Set keyType to "auto".`
      : `${NO_ID} In base64, its bytes start with ${bytes.toString('base64', 0, SHOWN_KEY_BYTES)}`;
  }
}

function* inChunks(readings: Reading[]): Iterable<Reading[]> {
  let chunk: Reading[] = [];
  let bytes = 0;
  for (const reading of readings) {
    if (chunk.length > 0 && bytes + sizeOf(reading) > CHUNK_BYTES) {
      yield chunk;
      chunk = [];
      bytes = 0;
    }
    chunk.push(reading);
    bytes += sizeOf(reading);
  }
  yield chunk;
}
