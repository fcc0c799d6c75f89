import { describe, type Fields, isFields } from '../fields.ts';
import { isoDate, isoTime } from '../formats/scalars.ts';
import { parseKeepingSpelling } from '../json.ts';
import { hasTooManyValues, TOO_MANY_VALUES } from '../nesting.ts';
import {
  asFloat,
  isNumeric,
  keepSpelling,
  magnitudeOf,
  type Numeric,
  numberOf,
  spellingOf,
} from '../numbers.ts';
import { compilePath, type Path, visitPath } from '../path.ts';
import type { Transform } from './reshape.ts';

interface Cast {
  /** Gives undefined for a text that is not of the type. */
  read(text: string): unknown;
  expected: string;
}

const DECIMAL = /^(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;
const ISO_DATE =
  /^(\d{4}-\d\d-\d\d)(?:[Tt ]((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?) ?([Zz]|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/;
const BOOLEANS = new Map(
  Object.entries({ true: true, yes: true, 1: true, false: false, no: false, 0: false }),
);

function readNumber(text: string): Numeric | undefined {
  const double = Number(text);
  if (!Number.isFinite(double)) return undefined;
  if (String(double) === text && Math.abs(double) <= Number.MAX_SAFE_INTEGER) return double;
  const [matched, sign = '', whole = '', fraction, exponent = ''] = DECIMAL.exec(text) ?? [];
  if (!matched) return undefined;
  // One zero stays after the point, so that dynamic mapping sees a float in "20.00".
  const decimals = fraction === undefined ? '' : `.${fraction.match(/^\d*[1-9]/)?.[0] ?? '0'}`;
  return keepSpelling(`${sign}${whole.replace(/^0+/, '') || '0'}${decimals}${exponent}`);
}

function readInteger(text: string): Numeric | undefined {
  const number = readNumber(text);
  if (number === undefined) return undefined;
  const value = numberOf(spellingOf(number).replace(/\.0$/, ''));
  const isWhole =
    typeof value === 'bigint' || (Number.isSafeInteger(value) && !/\.\d+$/.test(text.replace(/\.0*$/, '')));
  return isWhole ? value : undefined;
}

function readFloat(text: string): Numeric | undefined {
  const number = readNumber(text);
  return number === undefined ? undefined : asFloat(number);
}

function readDate(text: string): string | undefined {
  const [, day, time, zone = ''] = ISO_DATE.exec(text.replace(/^(\d{4})\/(\d\d)\//, '$1-$2-')) ?? [];
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return undefined;
  return time ? `${day}T${time}${zone.replace(/^[a-z]+$/i, 'Z')}` : day;
}

/** Jackson writes a LocalDate as [2024, 3, 31], and a LocalDateTime with two to four more numbers. */
export function dateOfParts(parts: unknown[]): string | undefined {
  if (![3, 5, 6, 7].includes(parts.length) || !parts.every(Number.isInteger)) return undefined;
  const [date, time] = [parts.slice(0, 3), parts.slice(3)] as [[number, number, number], [number, number]];
  return readDate(isoDate(...date) + (parts.length > 3 ? `T${isoTime(...time)}` : ''));
}

function readEpoch(unitMs: number): Cast['read'] {
  return (text) => {
    const date = DECIMAL.test(text) ? new Date(Math.round(Number(text) * unitMs)).toJSON() : undefined;
    // A year of five digits means that the unit is wrong.
    return date?.length === 24 ? date : undefined;
  };
}

function readJson(text: string): unknown {
  try {
    return parseKeepingSpelling(text);
  } catch {
    return undefined;
  }
}

/** Two numbers with a comma between them. */
function readPoint(order: ['lat', 'lon'] | ['lon', 'lat']): Cast['read'] {
  return (text) => {
    const parts = text.split(',', 3).map((part) => readFloat(part.trim()));
    if (parts.length !== 2 || parts.includes(undefined)) return undefined;
    const { lat, lon } = { [order[0]]: parts[0], [order[1]]: parts[1] } as Record<'lat' | 'lon', Numeric>;
    const isWithin = (value: Numeric, most: number) => Math.abs(Number(magnitudeOf(value))) <= most;
    return isWithin(lat, 90) && isWithin(lon, 180) ? { lat, lon } : undefined;
  };
}

const A_NUMBER = 'a number such as 1234.5, with no unit or thousands separator';
const integer = { read: readInteger, expected: 'a whole number, with no unit or thousands separator' };
const float = { read: readFloat, expected: A_NUMBER };

const CASTS = {
  string: { read: (text) => text, expected: 'text, a number or a boolean' },
  number: { read: readNumber, expected: A_NUMBER },
  integer,
  long: integer,
  float,
  double: float,
  boolean: { read: (text) => BOOLEANS.get(text.toLowerCase()), expected: 'true, false, yes, no, 1 or 0' },
  date: {
    read: readDate,
    expected: 'an ISO 8601 date such as 2024-03-31 (for a number, cast to epoch_millis or epoch_second)',
  },
  epoch_millis: { read: readEpoch(1), expected: 'milliseconds since 1970' },
  epoch_second: { read: readEpoch(1000), expected: 'seconds since 1970' },
  geo_point: {
    read: readPoint(['lat', 'lon']),
    expected: '"latitude,longitude" (for the other order, cast to geo_point_lon_lat)',
  },
  geo_point_lon_lat: {
    read: readPoint(['lon', 'lat']),
    expected: '"longitude,latitude" (for the other order, cast to geo_point)',
  },
  json: { read: readJson, expected: 'JSON text' },
} satisfies Record<string, Cast>;

export type CastType = keyof typeof CASTS;
export const CAST_TYPES = Object.keys(CASTS) as CastType[];

/** Undefined if the text is not of that type. */
export const readAs = (type: CastType, text: string) => CASTS[type].read(text);

/** `nullWords` mean no value. */
export function cast(types: Record<string, CastType>, nullWords: string[] = []): Transform {
  const nulls = new Set(nullWords.map((word) => word.trim()));
  const casts = Object.entries(types).map(([path, type]) => ({
    type,
    path: compilePath(path.split('.'), { wildcards: true }),
    apply: (parent: Fields, name: string) => {
      parent[name] = convert(parent[name], type, path, nulls);
    },
  }));
  const jsonPaths = casts.filter(({ type }) => type === 'json').map(({ path }) => path);
  return (fields) => {
    checkJsonTexts(fields, jsonPaths);
    for (const { path, apply } of casts) visitPath(fields, path, apply);
    return fields;
  };
}

function checkJsonTexts(fields: Fields, paths: Path[]): void {
  const texts: string[] = [];
  for (const path of paths)
    visitPath(fields, path, (parent, name) => typeof parent[name] === 'string' && texts.push(parent[name]));
  if (hasTooManyValues(texts.join())) throw new Error(`the JSON text to cast ${TOO_MANY_VALUES}`);
}

function convert(value: unknown, type: CastType, path: string, nulls: Set<string>): unknown {
  if (value === null || (type === 'json' && isFields(value))) return value;
  const date = type === 'date' && Array.isArray(value) && dateOfParts(value);
  if (date) return date;
  if (Array.isArray(value))
    return type === 'json' ? value : value.map((item) => convert(item, type, path, nulls));
  let text: string | undefined;
  if (typeof value === 'string') text = type === 'string' ? value : value.trim();
  else if (isNumeric(value)) text = spellingOf(value);
  else if (typeof value === 'boolean') text = String(value);
  // A hash cannot hold null, so applications write an empty field for it.
  if (text === '' && type !== 'string') return null;
  if (text !== undefined && nulls.has(text.trim())) return null;
  const result = text === undefined ? undefined : CASTS[type].read(text);
  if (result !== undefined) return result;
  const fix = text === undefined ? '' : '. If that means no value, list it in the step\'s "nulls"';
  throw new Error(
    `the field "${path}" holds ${describe(value)}, and ${type} needs ${CASTS[type].expected}${fix}`,
  );
}
