import { randomBytes } from 'node:crypto';
import { locate, refuseRepeatedKeys } from './json-error.ts';
import { endOfString, nestsTooDeep, TOO_DEEP } from './nesting.ts';
import { keepSpelling, numberOf, SpelledNumber } from './numbers.ts';

// Where a JSON number could stand. Both may also match inside a string, which costs time and nothing else.
const LONG_INTEGER = /((?:^|[:,[])\s*)(-?[1-9]\d{15}\d*)(?=\s*(?:[,}\]]|$))/g;
const ODDLY_SPELLED =
  /((?:^|[:,[])\s*)(?=-0(?!\.)|-?(?:[\d.]{16}|\d+\.\d*0(?!\d)|[\d.]+[eE]|0\.0{6}))(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)(?=\s*(?:[,}\]]|$))/g;

const NOT_FINITE = /([:,[]\s*)(NaN|-?Infinity)/g;

/** Random, so that no stored string starts with it. */
const MARK = `\t${randomBytes(9).toString('base64url')}`;
const MARKED_NUMBER = `$1${JSON.stringify(`${MARK}$2`)}`;

const LONG_TEXT = 256 * 1024;
/** Below this depth, searching for exact numbers again at each level would cost more than it saves. */
const SEARCHED_DEPTH = 4;

type ReadNumber = (text: string) => unknown;

/** Parses JSON, with integers beyond 2^53 as bigint. A SyntaxError gives the line and column. */
export function parseJson(text: string): unknown {
  return parseExactly(text, LONG_INTEGER, numberOf);
}

/** Like `parseJson`, for what a user has typed, where a repeated key is a mistake. */
export function parseTyped(text: string): unknown {
  const value = parseJson(text);
  refuseRepeatedKeys(withoutBom(text));
  return value;
}

/** Like `parseJson`, but `stringifyJson` gives every number back in its original spelling. */
export function parseKeepingSpelling(text: string): unknown {
  return parseExactly(text, ODDLY_SPELLED, keepSpelling);
}

/** Like `parseKeepingSpelling`, and it also reads NaN and the infinities. */
export function parseAllowingNaN(text: string): unknown {
  try {
    return parseKeepingSpelling(text);
  } catch (error) {
    const marked = mapOutsideStrings(text, (part) => part.replace(NOT_FINITE, MARKED_NUMBER));
    if (marked === text) throw error;
    try {
      return parseExactly(
        marked,
        ODDLY_SPELLED,
        (each) => (/[NI]/.test(each) ? Number(each) : keepSpelling(each)),
        true,
      );
    } catch {
      throw error;
    }
  }
}

export function mayBeRespelled(text: string): boolean {
  return text.search(ODDLY_SPELLED) >= 0;
}

/** Like `parseJson`, for a caller that wants the structure and does not look at the numbers. */
export function parseRounding(text: string): unknown {
  const json = checkedText(text);
  try {
    return JSON.parse(json);
  } catch (error) {
    throw locate(json, error);
  }
}

/**
 * Passes the numbers that match `oddNumber` through `JSON.parse` as marked strings. A reviver that reads
 * `context.source` returns the same values, but takes two to five times as long.
 */
function parseExactly(text: string, oddNumber: RegExp, readNumber: ReadNumber, hasMarks = false): unknown {
  if (!hasMarks && withoutBom(text).search(oddNumber) < 0) return parseRounding(text);
  const json = checkedText(text);
  const mark = (part: string) => part.replace(oddNumber, MARKED_NUMBER);
  try {
    // A long string of numbers would get millions of marks.
    return unmark(
      JSON.parse(json.length > LONG_TEXT ? mapOutsideStrings(json, mark) : mark(json)),
      readNumber,
    );
  } catch {
    // Either the text is wrong, or a mark fell inside a string, where its quote and backslash always break the syntax.
    parseRounding(json);
    return unmark(JSON.parse(mapOutsideStrings(json, mark)), readNumber);
  }
}

function mapOutsideStrings(json: string, map: (part: string) => string): string {
  const parts: string[] = [];
  let end = 0;
  for (let start = json.indexOf('"'); start >= 0; start = json.indexOf('"', end)) {
    parts.push(map(json.slice(end, start)));
    end = endOfString(json, start) + 1;
    parts.push(json.slice(start, end));
  }
  return parts.join('') + map(json.slice(end));
}

function unmark(value: unknown, readNumber: ReadNumber): unknown {
  if (typeof value === 'string') return value.startsWith(MARK) ? readNumber(value.slice(MARK.length)) : value;
  if (Array.isArray(value)) return value.map((item) => unmark(item, readNumber));
  if (typeof value !== 'object' || value === null) return value;
  const object = value as Record<string, unknown>;
  for (const key in object) object[key] = unmark(object[key], readNumber);
  return object;
}

const withoutBom = (text: string) => (text.charCodeAt(0) === 0xfeff ? text.slice(1) : text);

function checkedText(text: string): string {
  if (nestsTooDeep(text)) throw new SyntaxError(`it is ${TOO_DEEP}`);
  return withoutBom(text);
}

/** `JSON.stringify`, with a bigint written as a number. */
export function stringifyJson(value: unknown): string {
  return write(value) ?? 'null';
}

function write(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'bigint') return String(value);
  if (value instanceof SpelledNumber) return value.text;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (depth < SEARCHED_DEPTH && !holdsExactNumber(value)) return JSON.stringify(value);
  if (Array.isArray(value))
    return `[${Array.from(value, (item) => write(item, depth + 1) ?? 'null').join(',')}]`;
  const object = value as Record<string, unknown>;
  if (typeof object.toJSON === 'function') return write(object.toJSON(), depth);
  let members = '';
  for (const key of Object.keys(object)) {
    const member = write(object[key], depth + 1);
    if (member !== undefined) members += `${members && ','}${JSON.stringify(key)}:${member}`;
  }
  return `{${members}}`;
}

function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint';
  if (value instanceof SpelledNumber) return true;
  if (Array.isArray(value)) return value.some(holdsExactNumber);
  for (const key in value) if (holdsExactNumber((value as Record<string, unknown>)[key])) return true;
  return false;
}
