import { MAX_HASH_FIELDS, type Reading } from '../../document/entry.ts';
import { isDenial } from '../../redis/dial.ts';
import type { RedisLink } from '../../redis/link.ts';
import { Script } from '../../redis/script.ts';
import { COLLECTIONS } from './collections.ts';

const MEASURE = new Script(new URL('measure.lua', import.meta.url));
export const JSON_TYPE = 'ReJSON-RL';

export interface Shape {
  id: string;
  /** As `TYPE` answers. */
  type: string;
  /** Exact for a string; otherwise Redis's memory use, or 0 where `MEMORY USAGE` is forbidden. */
  bytes: number;
  /** Or members. */
  fields: number;
  /** The user may not look at this key. */
  denial?: Error;
}

export interface Measures {
  /** Small strings, read along the way. */
  readings: Reading[];
  shapes: Shape[];
}

const withoutScripts = new WeakSet<RedisLink>();
/** Readers whose last script met a key that was no string. */
const withOtherTypes = new WeakSet<object>();

export interface MeasureOptions {
  /** Lists, sets and sorted sets get their sizes too. */
  withCollections?: boolean;
  /** Whose keys these are. The last ones hint at the types of the next. */
  reader?: object;
  /** The grid is near `maxmemory`, so the script collects Lua's garbage. */
  isMemoryLow?: boolean;
}

export async function measure(
  link: RedisLink,
  ids: string[],
  { withCollections = false, reader = link, isMemoryLow = false }: MeasureOptions,
): Promise<Measures> {
  // A script cannot span slots, and the river's user may be denied scripts.
  if (link.spansSlots && !withoutScripts.has(link)) {
    try {
      const measures = await byScript(link, ids, reader, isMemoryLow);
      if (!withCollections) return measures;
      const sized = measures.shapes.map((shape) =>
        COLLECTIONS[shape.type] ? byCommands(link, shape.id, true) : shape,
      );
      return { ...measures, shapes: await Promise.all(sized) };
    } catch (error) {
      if (!link.learnSlotLimit(error) && !isDenial(error)) throw error;
      // Other rivers share the link, and may have no such key.
      if (!isKeyDenial(error)) withoutScripts.add(link);
    }
  }
  const denied = (id: string, denial: Error): Shape => {
    if (!isKeyDenial(denial)) throw denial;
    return { id, type: '', bytes: 0, fields: 0, denial };
  };
  return {
    readings: [],
    shapes: await Promise.all(
      ids.map((id) => byCommands(link, id, withCollections).catch((error) => denied(id, error))),
    ),
  };
}

async function byScript(
  link: RedisLink,
  ids: string[],
  reader: object,
  isMemoryLow: boolean,
): Promise<Measures> {
  const args = [MAX_HASH_FIELDS, Number(withOtherTypes.has(reader)), Number(isMemoryLow)];
  const reply = await MEASURE.run<unknown[]>(link.client, ids, args, 'callBuffer');
  const joined = reply.pop() as Buffer;
  const measures: Measures = { readings: [], shapes: [] };
  for (let at = 0, start = 0; at < ids.length; at++) {
    const id = ids[at] as string;
    const found = reply[at] as number | [Buffer, number, number];
    if (typeof found !== 'number')
      measures.shapes.push({ id, type: found[0].toString(), bytes: found[1], fields: found[2] });
    else if (found < 0) measures.shapes.push({ id, type: 'string', bytes: -found, fields: 0 });
    else {
      measures.readings.push({
        id,
        state: 'present',
        value: { kind: 'bytes', bytes: joined.subarray(start, start + found) },
      });
      start += found;
    }
  }
  if (measures.shapes.some(({ type }) => type !== 'string' && type !== 'none')) withOtherTypes.add(reader);
  else withOtherTypes.delete(reader);
  return measures;
}

async function byCommands(link: RedisLink, id: string, withCollections: boolean): Promise<Shape> {
  const { client } = link;
  const shape = { id, type: await client.type(id), bytes: 0, fields: 0 };
  const count = shape.type === 'hash' ? 'hlen' : withCollections && COLLECTIONS[shape.type]?.count;
  try {
    if (shape.type === 'string') shape.bytes = await client.strlen(id);
    if (count) shape.fields = Number(await client.call(count, id));
  } catch (error) {
    if (!isWrongType(error)) throw error;
    return byCommands(link, id, withCollections);
  }
  if ((count || shape.type === JSON_TYPE) && shape.fields <= MAX_HASH_FIELDS) {
    shape.bytes = Number(await client.call('memory', 'USAGE', id, 'SAMPLES', 0).catch(() => 0));
  }
  return shape;
}

/** As opposed to a command that the user may not run on any key. */
export function isKeyDenial(error: unknown): boolean {
  return /^NOPERM .*permissions to access .*key/s.test((error as Error).message);
}

/** The key was replaced by one of another type between two commands. */
export function isWrongType(error: unknown): boolean {
  return /^WRONGTYPE|wrong Redis type/.test((error as Error).message);
}
