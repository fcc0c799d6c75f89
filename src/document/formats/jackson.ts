import { type Fields, isFields, setField } from '../fields.ts';
import { isNumeric, spellingOf } from '../numbers.ts';
import { dateOfParts } from '../steps/cast.ts';
import { isoDuration, isoInstant, isoOfEpochMillis, isoTime } from './scalars.ts';

/** In a package, nested in another class, or an array. Generic types may follow. */
const QUALIFIED_CLASS =
  /^(?:(?:[a-z_]\w*\.)+[A-Z][\w$]*|[A-Z]\w*\$[\w$]+|\[+(?:[ZBCSIJFD]|L[\w.$]+;))(?:<[\w.$<>,]+>)?$/;
const SHORT_NAME = /^\w+\.\w+$/;
const ENUM_CONSTANT = /^[A-Z][A-Z\d_]*$/;
const BARE_CLASS = /^[A-Z]\w*$/;
const LIST_CLASS = /^\[[^BC]|^java\.util\.[\w.$]*(List|Set|Queue|Deque|Vector|Stack|Collection)(N|12)?(<|$)/;
const MAP_CLASS = /^java\.util\.[\w.$]*(Map(N|1)?|Hashtable|Properties)(<|$)/;
const NUMBER_CLASS = /^java\.(lang\.(Long|Integer|Short|Byte)|math\.Big)/;
const LONGEST_CLASS_NAME = 500;

/** A list of two texts is also what a String[] looks like, so the content must fit the class. */
function isWrapper(name: unknown, content: unknown): name is string {
  if (typeof name !== 'string' || name.length > LONGEST_CLASS_NAME) return false;
  if (!QUALIFIED_CLASS.test(name)) return false;
  if (LIST_CLASS.test(name)) return Array.isArray(content);
  if (MAP_CLASS.test(name)) return isFields(content);
  if (NUMBER_CLASS.test(name)) return isNumeric(content);
  // Names such as report.PDF or john.Smith are more often data.
  return (
    !SHORT_NAME.test(name) ||
    isFields(content) ||
    (/[a-z]$/.test(name) && typeof content === 'string' && ENUM_CONSTANT.test(content))
  );
}

/** Jackson writes the second, then a point and the nanoseconds after it, also before 1970. */
function secondsOf(content: unknown): [seconds: bigint, nanos: number] | undefined {
  const [, whole, fraction = ''] =
    (isNumeric(content) && /^(-?\d{1,19})(?:\.(\d{1,9}))?$/.exec(spellingOf(content))) || [];
  if (whole === undefined) return undefined;
  return [BigInt(whole), Number(fraction.padEnd(9, '0'))];
}

/** What Jackson writes as numbers unless it is told otherwise. Undefined for anything else. */
function timeOf(className: string, content: unknown): unknown {
  if (/^java\.(util\.(Date|GregorianCalendar)|sql\.(Date|Timestamp))$/.test(className))
    return typeof content === 'number' ? isoOfEpochMillis(content) : undefined;
  const type = /^java\.time\.(\w+)$/.exec(className)?.[1];
  if (type === undefined) return undefined;
  if (typeof content === 'string')
    return type === 'ZonedDateTime' ? content.replace(/\[[\w/+-]+\]$/, '') : undefined;
  const seconds = secondsOf(content);
  if (seconds && /^(Instant|OffsetDateTime|ZonedDateTime)$/.test(type))
    return isoInstant(Number(seconds[0]), seconds[1]);
  if (seconds && type === 'Duration' && !spellingOf(content as number).startsWith('-'))
    return isoDuration(...seconds);
  if (!Array.isArray(content) || !content.every(Number.isInteger)) return undefined;
  if (type === 'LocalTime') return content.length > 1 ? isoTime(...(content as [number, number])) : undefined;
  return type.startsWith('LocalDate') ? dateOfParts(content) : undefined;
}

function wrapperOf(value: unknown): [className: string, content: unknown] | undefined {
  const entries = isFields(value) ? Object.entries(value) : [];
  const [name, content] =
    Array.isArray(value) && value.length === 2
      ? value
      : entries.length === 1
        ? (entries[0] as unknown[])
        : [];
  // A class of no package passes only in a list, and before an object.
  const isBare =
    Array.isArray(value) && typeof name === 'string' && isFields(content) && BARE_CLASS.test(name);
  return isBare || isWrapper(name, content) ? [name, content] : undefined;
}

/** The field in which an object names its type, if any. */
const typeFieldOf = (fields: Fields) =>
  ['@class', '@c', '@type'].find((name) => typeof fields[name] === 'string');

/** Takes out the type names of each kind that Jackson writes: a property, a wrapper list and a wrapper object. */
export function withoutTypeNames(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const wrapper = wrapperOf(value);
  // What a wrapper holds is never a wrapper itself, however it looks.
  const content = wrapper ? (timeOf(...wrapper) ?? wrapper[1]) : value;
  if (Array.isArray(content)) return content.map(withoutTypeNames);
  if (!isFields(content)) return content;
  const typeField = typeFieldOf(content);
  const fields: Fields = {};
  for (const name of Object.keys(content))
    if (name !== typeField) setField(fields, name, withoutTypeNames(content[name]));
  return fields;
}

/** Whether JSON seems to have Jackson's type names. `@type` alone is not enough, as JSON-LD has it too. */
export const hasTypeNames = (text: string) => /"@c(lass)?"\s*:\s*"|\[\s*"java\.\w+\.[\w.$]+"\s*,/.test(text);
