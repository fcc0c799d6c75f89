// JSON text for the values that the client decodes, with every digit kept and fields in a fixed order.
import { shortestFloat } from '../../document/numbers.ts';

interface GenericRecord {
  /** Internal to the pinned client (see client-library.ts). The public way is one getter for each kind of field. */
  values: Record<string, unknown>;
  getFieldNames(): Set<string>;
  getFieldKind(name: string): number;
}

/** Compact field kinds: plain, array, nullable and array of nullable. */
const FLOAT_KINDS = new Set([13, 14, 43, 44]);
const DOUBLE_KINDS = new Set([15, 16, 45, 46]);
const MAX_PLAIN_SCALE = 100;

/** A whole double keeps its ".0", or the index would map the field as an integer and truncate later values. */
export function doubleJson(value: number): string {
  if (!Number.isFinite(value)) return `"${value}"`;
  return /^-?\d+$/.test(`${value}`) ? `${value}.0` : `${value}`;
}

export const floatJson = (value: number) => doubleJson(shortestFloat(value));

/** One value, null, or an array of them. */
export function listJson<T>(value: unknown, itemJson: (item: T) => string): string {
  if (Array.isArray(value)) return `[${value.map((item) => listJson(item, itemJson))}]`;
  return value === null ? 'null' : itemJson(value as T);
}

/** Takes keys and values as JSON text. */
export function objectJson(entries: [string, string][]): string {
  const fields = new Map<string, string>();
  for (const [key, value] of entries) {
    if (/^[[{]/.test(key)) throw new Error('a map in it has a key that is no text or number');
    const name = key.startsWith('"') ? key : `"${key}"`;
    if (fields.has(name)) throw new Error(`a map in it has two keys that spell ${name}`);
    fields.set(name, value);
  }
  return `{${[...fields.keys()].sort().map((name) => `${name}:${fields.get(name)}`)}}`;
}

export function plainJson(value: unknown): string {
  if (typeof value === 'bigint') return `${value}`;
  if (value === null || typeof value !== 'object' || value instanceof Date) return JSON.stringify(value);
  if (Array.isArray(value)) return listJson(value, plainJson);
  if (Buffer.isBuffer(value)) return `"${value.toString('base64')}"`;
  if ('getFieldNames' in value) return recordJson(value as GenericRecord);
  if ('unscaledValue' in value) {
    const { unscaledValue, scale } = value as { unscaledValue: bigint; scale: number };
    return scale < 0 || scale > MAX_PLAIN_SCALE ? `${unscaledValue}E${-scale}` : `${value}`;
  }
  // A Long spells its digits; a UUID, date or time its standard form.
  return 'high' in value ? `${value}` : JSON.stringify(`${value}`);
}

function recordJson(record: GenericRecord): string {
  const names = record.getFieldNames();
  const itemJson = (name: string): ((item: never) => string) => {
    const kind = record.getFieldKind(name);
    if (FLOAT_KINDS.has(kind)) return floatJson;
    return DOUBLE_KINDS.has(kind) ? doubleJson : plainJson;
  };
  const column = (name: string) => {
    const items = record.values[name] as unknown[] | null;
    return items?.map((item) => listJson(item, itemJson(name)));
  };

  const fields: [string, string][] = [];
  for (const name of names) {
    // Java's reflective serializer stores a Map field as the arrays NAME!keys and NAME!values.
    const [, map, part] = /^(.+)!(keys|values)$/.exec(name) ?? [];
    if (!map || !names.has(`${map}!keys`) || !names.has(`${map}!values`)) {
      fields.push([JSON.stringify(name), listJson(record.values[name], itemJson(name))]);
    } else if (part === 'keys') {
      const values = column(`${map}!values`) ?? [];
      const entries = column(name)?.map((key, at): [string, string] => [key, values[at] ?? 'null']);
      fields.push([JSON.stringify(map), entries ? objectJson(entries) : 'null']);
    }
  }
  return objectJson(fields);
}
