import { MAX_VALUE_BYTES, type Reading } from '../../document/entry.ts';
import { chunks } from '../../support/batches.ts';
import { messageOf } from '../../support/problem.ts';
import { type Found, type KeyTypeSetting, type TypedKey, typesSpelling } from '../typed-keys.ts';
import { CallError } from './call-errors.ts';
import type { Connection } from './connection.ts';
import { decodeBytes, decodeKey, encodeKey, encodeObject, plainKey } from './java-format.ts';
import { decodeEntries, keyForms, tagged, untagged } from './json-format.ts';

/** One value at its limit, with its key and the map around them. */
export const MAX_REPLY_BYTES = MAX_VALUE_BYTES + 4096;
const SPLIT_WAYS = 8;

// Values are read by aggregation, not by getAll. That never calls a CacheLoader, and it fails on a value that
// cannot be serialized, where getAll would leave the entry out as if it were absent.
const VALUES = tagged(
  '{"@class":"aggregator.ReducerAggregator","extractor":{"@class":"extractor.IdentityExtractor"}}',
);
const COUNT = tagged('{"@class":"aggregator.Count"}');
const VALUE_IF_PRESENT = encodeObject(
  'com.tangosol.util.processor.ConditionalProcessor',
  encodeObject('com.tangosol.util.filter.PresentFilter'),
  encodeObject(
    'com.tangosol.util.processor.ExtractorProcessor',
    encodeObject('com.tangosol.util.extractor.IdentityExtractor'),
  ),
);

const TOO_LARGE = `The value is over the limit of ${MAX_VALUE_BYTES} bytes`;
const SEVERAL_KEYS =
  'Several keys spell this id, as a String, an Integer or a Long. Remove all but one, or set keyType.';

function whyUnreadable(error: unknown): string {
  if (!(error instanceof CallError))
    return `The proxy's JSON for this value cannot be read: ${messageOf(error)}`;
  if (error.oversize) return TOO_LARGE;
  return (
    'The proxy cannot turn this value into JSON. Each class in it must be on the class path of the proxy and ' +
    'the storage members, and be named in META-INF/type-aliases.properties or package-aliases.properties; ' +
    'lists and sets in POF need aliases for com.tangosol.util.ImmutableArrayList$ListView and $SetView. ' +
    `A Java record, or a byte[] in a map, fails even so. The proxy said: ${error.details}`
  );
}

function readingsOf(ids: string[], entries: [string, Found][]): Reading[] {
  const byId = new Map<string, Found>();
  for (const [id, found] of entries)
    byId.set(id, byId.has(id) ? { kind: 'unreadable', reason: SEVERAL_KEYS } : found);
  return ids.map((id) => {
    const found = byId.get(id);
    if (!found) return { id, state: 'absent' };
    if (found.kind === 'unreadable') return { id, state: 'unreadable', reason: found.reason };
    return { id, state: 'present', value: found };
  });
}

/** Reads ids by every key that spells them, and narrows a failed batch down to the values at fault. */
export class BatchReader {
  private readonly connection: Connection;
  private readonly keyType: KeyTypeSetting;

  constructor(connection: Connection, keyType: KeyTypeSetting) {
    this.connection = connection;
    this.keyType = keyType;
  }

  async *read(ids: string[], mayHoldBytes = true): AsyncGenerator<Reading[]> {
    if (ids.length === 0) return;
    const result = await this.values(ids);
    if ('readings' in result) return yield result.readings;

    // Counting touches no value, so it fails only in an outage. It also explains the most common failure:
    // the proxy cannot serialize an empty result.
    const count = await this.count(ids);
    if (count === 0) return yield readingsOf(ids, []);

    const oversize = result.error instanceof CallError && result.error.oversize;
    const bytes = mayHoldBytes && !oversize ? await this.byteValues(ids) : undefined;
    const stillMayHoldBytes = mayHoldBytes && !bytes;
    if (bytes?.length) {
      const done = new Set(bytes.map(([id]) => id));
      yield readingsOf([...done], bytes);
      const rest = ids.filter((id) => !done.has(id));
      yield* this.read(rest, false);
    } else if (ids.length > 1) {
      for (const part of chunks(ids, Math.ceil(ids.length / SPLIT_WAYS)))
        yield* this.read(part, stillMayHoldBytes);
    } else {
      // The entry may have been put between the failure and the count.
      const again = await this.values(ids);
      if ('readings' in again) return yield again.readings;
      const reason = count > 1 ? SEVERAL_KEYS : stillMayHoldBytes ? TOO_LARGE : whyUnreadable(again.error);
      yield ids.map((id) => ({ id, state: 'unreadable', reason }));
    }
  }

  private keysOf(ids: string[]): TypedKey[] {
    return ids.flatMap((text) => typesSpelling(text, this.keyType).map((type) => ({ type, text })));
  }

  private async aggregate(keys: TypedKey[], aggregator: Buffer): Promise<Uint8Array> {
    const fields = { Format: 'json', Aggregator: aggregator, KeysList: keys.flatMap(keyForms) };
    return (await this.connection.call('aggregate', fields)).getValue_asU8();
  }

  private async values(ids: string[]): Promise<{ readings: Reading[] } | { error: unknown }> {
    const keys = this.keysOf(ids);
    // A request without keys would mean the whole cache.
    if (keys.length === 0) return { readings: readingsOf(ids, []) };
    try {
      return { readings: readingsOf(ids, decodeEntries(await this.aggregate(keys, VALUES))) };
    } catch (error) {
      if (error instanceof CallError && !error.refused && !error.oversize) throw error;
      return { error };
    }
  }

  private async count(ids: string[]): Promise<number> {
    const text = untagged(await this.aggregate(this.keysOf(ids), COUNT));
    if (!/^\d+$/.test(text))
      throw new Error(`Coherence at ${this.connection.target} answered a count with no number`);
    return Number(text);
  }

  /** The entries that hold bytes, which the proxy cannot send in JSON; undefined if they are too much at once. */
  private async byteValues(ids: string[]): Promise<[string, Found][] | undefined> {
    const fields = { Format: 'java', Processor: VALUE_IF_PRESENT, KeysList: this.keysOf(ids).map(encodeKey) };
    const met = new Set<string>();
    const found = new Map<string, Found>();
    let size = 0;
    try {
      for await (const entry of this.connection.stream('invokeAll', fields)) {
        const id = decodeKey(plainKey(entry.getKey_asU8()))?.text;
        if (id === undefined || !ids.includes(id)) continue;
        const bytes = decodeBytes(entry.getValue_asU8());
        if (met.has(id)) found.set(id, { kind: 'unreadable', reason: SEVERAL_KEYS });
        else if (bytes) found.set(id, { kind: 'bytes', bytes });
        met.add(id);
        size += bytes?.length ?? 0;
        if (size > MAX_VALUE_BYTES) return undefined;
      }
      return [...found];
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      if (error.oversize || (error.refused && ids.length > 1)) return undefined;
      if (error.refused) return [];
      throw error;
    }
  }
}
