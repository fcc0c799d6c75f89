import { isNumber, LosslessNumber, parse } from 'lossless-json';
import type { Found, TypedKey } from '../typed-keys.ts';
import { encodeKey } from './java-format.ts';

type Json = null | boolean | string | LosslessNumber | Json[] | JsonObject;
type JsonObject = { [name: string]: Json | undefined };
type MapEntry = { key?: Json; value?: Json };

const METADATA = new Set(['@class', '@sorted', '@ordered', '@version']);

/** In format `json` a message is the tag "left to the serializer", then the text. */
export const tagged = (json: string) => Buffer.from(`\x15${json}`);
export const untagged = (bytes: Uint8Array) => Buffer.from(bytes).toString('utf8', 1);

/** What Java, Go and Python escape in a JSON string, and JavaScript does not. */
const ESCAPED_BY_CLIENTS = [/[\u2028\u2029]/g, /[<>&\u2028\u2029]/g, /[\x7f-\uffff]/g];
const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/**
 * Every form in which a request in format `json` must name this key. The proxy honours Coherence's own tags in
 * any format, and only those are exact: in JSON a small Long becomes an Integer, one escaped letter becomes a
 * Character, and other text is read in the JVM's default charset. But a cache that is stored as JSON compares
 * the JSON of its keys byte for byte.
 */
export function keyForms(key: TypedKey): Buffer[] {
  const { type, text } = key;
  if (type === 'int') return [tagged(text)];
  if (type === 'long')
    return Number(text) === (Number(text) | 0) ? [encodeKey(key)] : [encodeKey(key), tagged(text)];
  const json = JSON.stringify(text);
  if (!/[^ -~]|[\\<>&]/.test(json)) return [tagged(json)];
  const spellings = new Set([json, ...ESCAPED_BY_CLIENTS.map((units) => json.replace(units, escaped))]);
  return [encodeKey(key), ...[...spellings].map(tagged)];
}

const isObject = (json: Json | undefined): json is JsonObject =>
  typeof json === 'object' && json !== null && !Array.isArray(json) && !(json instanceof LosslessNumber);

const fieldsOf = (object: JsonObject) => Object.keys(object).filter((name) => !METADATA.has(name));

/** A map comes as its `entries`, and names its class only where the field's declared type is no map. */
function entriesOf(object: JsonObject): MapEntry[] | undefined {
  const { entries, '@class': className = 'Map' } = object;
  if (!Array.isArray(entries) || fieldsOf(object).length > 1) return undefined;
  if (entries.length === 0) return /^java\.|Map/.test(String(className)) ? [] : undefined;
  const isEntry = (item: Json) =>
    isObject(item) && Object.keys(item).every((name) => name === 'key' || name === 'value');
  return entries.every(isEntry) ? (entries as MapEntry[]) : undefined;
}

function nameOf(key: Json | undefined): string {
  const json = plainJson(key);
  return json.startsWith('"') ? JSON.parse(json) : json;
}

function objectText(fields: [string, Json | undefined][]): string {
  return `{${fields.map(([name, value]) => `${JSON.stringify(name)}:${plainJson(value)}`).join(',')}}`;
}

function mapText(entries: MapEntry[], ordered: boolean): string {
  const fields = new Map<string, Json | undefined>();
  for (const { key, value } of entries) {
    const name = nameOf(key);
    if (fields.has(name)) throw new Error(`two keys of a map in it both spell ${JSON.stringify(name)}`);
    fields.set(name, value);
  }
  // A hash order may differ between proxies, and the reconciler compares bytes.
  return objectText(ordered ? [...fields] : [...fields].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The proxy's JSON without its wrappers and class names. */
function plainJson(json: Json | undefined): string {
  if (json instanceof LosslessNumber) return json.value;
  if (Array.isArray(json)) return `[${json.map(plainJson).join(',')}]`;
  if (!isObject(json)) return JSON.stringify(json ?? null);
  const entries = entriesOf(json);
  if (entries) return mapText(entries, '@ordered' in json || '@sorted' in json);
  const fields = fieldsOf(json);
  const { '@class': className, value } = json;
  if (className && fields.length === 1 && typeof json.enum === 'string') return JSON.stringify(json.enum);
  if ((className === 'math.BigDec' || className === 'math.BigInt') && isNumber(String(value)))
    return String(value);
  return objectText(fields.map((name) => [name, json[name]]));
}

function foundOf(value: Json | undefined): Found {
  if (typeof value === 'string') return { kind: 'bytes', bytes: Buffer.from(value) };
  try {
    return { kind: 'json', bytes: Buffer.from(plainJson(value)) };
  } catch (error) {
    return { kind: 'unreadable', reason: `The value makes no JSON: ${(error as Error).message}` };
  }
}

/** The ids and values in a reply that is a map. Throws if it is anything else. */
export function decodeEntries(reply: Uint8Array): [string, Found][] {
  const map = parse(untagged(reply)) as Json;
  const entries = isObject(map) && entriesOf(map);
  if (!entries) throw new Error('the reply is not a map');
  return entries.map(({ key, value }) => [nameOf(key), foundOf(value)]);
}
