import { MAX_HASH_FIELDS, MAX_VALUE_BYTES, type Reading, type Value } from '../../document/entry.ts';
import type { RedisLink } from '../../redis/link.ts';
import { chunksByWeight } from '../../support/batches.ts';
import { ENTRY_OVERHEAD_BYTES, type ReadBudget } from '../../support/read-budget.ts';
import { asJsonText, COLLECTIONS } from './collections.ts';
import { binaryKeyOf } from './key-text.ts';
import { isKeyDenial, isWrongType, JSON_TYPE, type MeasureOptions, measure, type Shape } from './measure.ts';
import { getReadLimit } from './read-limit.ts';
import { callOnKeyOwner } from './routed-command.ts';

/** Keeps each script to about a millisecond of the grid's time. */
export const KEYS_PER_MEASURE = 1000;
/** The most that measure.lua returns for one key: it includes strings of up to 512 bytes. */
const MEASURED_KEY_BYTES = 512 + ENTRY_OVERHEAD_BYTES;
/** `MEMORY USAGE` counts Redis's own bookkeeping and the allocator's rounding as well as the data. */
const MEMORY_ALLOWANCE = 2;

export const ENTRY_TYPES = ['string', 'hash', JSON_TYPE];

export function refusalOf({ type, bytes, fields }: Omit<Shape, 'id'>): string | undefined {
  const parts = type === 'hash' ? 'fields' : 'members';
  if (fields > MAX_HASH_FIELDS)
    return `the ${type} has ${fields} ${parts}; the size limit is ${MAX_HASH_FIELDS} ${parts}`;
  if (bytes <= MAX_VALUE_BYTES * (type === 'string' ? 1 : MEMORY_ALLOWANCE)) return undefined;
  return `the value takes ${bytes} bytes; the size limit is ${MAX_VALUE_BYTES} bytes`;
}

async function readingWithoutValue(link: RedisLink, { id, type }: Shape): Promise<Reading> {
  if (type !== 'none') return { id, state: 'absent', skipped: true };
  const binaryKey = binaryKeyOf(id);
  if (binaryKey && (await link.client.exists(binaryKey))) {
    const reason = 'the key is not UTF-8 text, so it cannot be a document id; rename or exclude it';
    return { id, state: 'unreadable', reason };
  }
  return { id, state: 'absent' };
}

/** Undefined if the key went or changed its type since it was measured; an error if the user may not read it. */
type Fetched = Value | undefined | Error;

async function fetchOne({ client }: RedisLink, { id, type }: Shape): Promise<Fetched> {
  try {
    const collection = COLLECTIONS[type];
    if (collection) {
      const members = await collection.read(client, id);
      return members.length > 0 ? asJsonText(members) : undefined;
    }
    if (type === 'hash') {
      // In capitals, the command escapes ioredis's conversion to an object, which mangles binary field names.
      const fields = (await client.callBuffer('HGETALL', id)) as Buffer[];
      return fields.length > 0 ? { kind: 'hash', fields } : undefined;
    }
    const bytes = await callOnKeyOwner<Buffer | null>(
      client,
      id,
      type === JSON_TYPE ? 'JSON.GET' : 'get',
      id,
    );
    return bytes ? { kind: type === JSON_TYPE ? 'json' : 'bytes', bytes } : undefined;
  } catch (error) {
    if (isWrongType(error)) return undefined;
    if (isKeyDenial(error)) return error as Error;
    throw error;
  }
}

async function fetchAll(link: RedisLink, shapes: Shape[]): Promise<Fetched[]> {
  if (link.spansSlots && shapes.every(({ type }) => type === 'string')) {
    try {
      const values = await link.client.mgetBuffer(shapes.map(({ id }) => id));
      return values.map((bytes) => (bytes ? { kind: 'bytes', bytes } : undefined));
    } catch (error) {
      if (!link.learnSlotLimit(error) && !isKeyDenial(error)) throw error;
    }
  }
  return link.together(() => shapes.map((shape) => fetchOne(link, shape)));
}

/** Returns how many of `keyCount` keys the next measure may cover. */
async function reserveMeasure(keyCount: number, budget: ReadBudget | undefined): Promise<number> {
  const maxBytes = Math.min(keyCount, KEYS_PER_MEASURE) * MEASURED_KEY_BYTES;
  return Math.floor(
    ((await budget?.reserveChunk(MEASURED_KEY_BYTES, maxBytes)) ?? maxBytes) / MEASURED_KEY_BYTES,
  );
}

const estimateBytes = ({ bytes, fields }: Shape) => (bytes || fields * 100) + ENTRY_OVERHEAD_BYTES;

/** Returns the shapes from `offset` on that fit `limitBytes` and `budget`, at least one. */
async function selectChunk(
  shapes: Shape[],
  offset: number,
  limitBytes: number,
  budget: ReadBudget | undefined,
): Promise<Shape[]> {
  const remaining = shapes.slice(offset);
  const totalBytes = remaining.reduce((sum, shape) => sum + estimateBytes(shape), 0);
  const maxBytes = Math.min(totalBytes, limitBytes);
  const chunkBytes = (await budget?.reserveChunk(estimateBytes(remaining[0] as Shape), maxBytes)) ?? maxBytes;
  return chunksByWeight(remaining, estimateBytes, chunkBytes).next().value;
}

/** Adds the keys that the user may not read to `denied`, and those that must be measured again to `unread`. */
async function fetchChunk(
  link: RedisLink,
  shapes: Shape[],
  denied: Map<string, Error>,
  unread: string[],
): Promise<Reading[]> {
  const readings: Reading[] = [];
  for (const [index, value] of (await fetchAll(link, shapes)).entries()) {
    const { id } = shapes[index] as Shape;
    // A nil may also mean that the key is no string any more, so only a new measure can call it absent.
    if (value instanceof Error) denied.set(id, value);
    else if (value) readings.push({ id, state: 'present', value });
    else unread.push(id);
  }
  return readings;
}

/**
 * Measures first, so that an oversized value is never fetched and a chunk's size is known beforehand.
 * A key that the user may not read gets no reading, and goes into `denied`.
 */
export async function* readKeys(
  link: RedisLink,
  ids: string[],
  denied: Map<string, Error>,
  options: MeasureOptions & { budget?: ReadBudget | undefined } = {},
): AsyncGenerator<Reading[]> {
  const { withCollections, budget } = options;
  for (const unread = [...ids]; unread.length > 0;) {
    const limitBytes = await getReadLimit(link);
    const maxKeyCount = Math.floor(limitBytes / MEASURED_KEY_BYTES);
    const keyCount = await reserveMeasure(Math.min(unread.length, maxKeyCount), budget);
    const isMemoryLow = maxKeyCount < KEYS_PER_MEASURE;
    const measures = await measure(link, unread.splice(0, keyCount), { ...options, isMemoryLow });
    if (measures.readings.length > 0) yield measures.readings;
    const readable: Shape[] = [];
    const settled: (Reading | Promise<Reading>)[] = [];
    for (const shape of measures.shapes) {
      const reason = refusalOf(shape);
      if (shape.denial) denied.set(shape.id, shape.denial);
      else if (reason) settled.push({ id: shape.id, state: 'unreadable', reason });
      else if (ENTRY_TYPES.includes(shape.type) || (withCollections && COLLECTIONS[shape.type]))
        readable.push(shape);
      else settled.push(readingWithoutValue(link, shape));
    }
    if (settled.length > 0) yield await Promise.all(settled);
    for (let offset = 0; offset < readable.length;) {
      const shapes = await selectChunk(readable, offset, limitBytes, budget);
      offset += shapes.length;
      yield await fetchChunk(link, shapes, denied, unread);
    }
  }
}
