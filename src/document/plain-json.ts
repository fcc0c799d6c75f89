import { isUtf8 } from 'node:buffer';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_LIST = 0x5b;
const CLOSE_LIST = 0x5d;
const COMMA = 0x2c;
const COLON = 0x3a;
const SPACE = 0x20;
const UNDERSCORE = 0x5f;
/** The open containers are the bits of one integer. */
const DEEPEST = 30;
const FAILED = -1;

const tableOf = (characters: string) =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(characters.includes(String.fromCharCode(byte))));
const DIGITS = tableOf('0123456789');
const HEX_DIGITS = tableOf('0123456789abcdefABCDEF');
const ESCAPES = tableOf('"\\/bfnrt');
const WORDS = ['true', 'false', 'null'].map((word) => Buffer.from(word));

/** The bytes of all strings so far, or-ed together: the top bit tells whether any is beyond ASCII. */
let stringBits = 0;

// Each `skip` starts at the first byte of its token, and gives the position after it, or FAILED.

function skipString(bytes: Buffer, start: number): number {
  let bits = 0;
  for (let at = start + 1; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      stringBits |= bits;
      return at + 1;
    }
    bits |= byte;
    if (byte < SPACE) return FAILED;
    if (byte !== BACKSLASH || ESCAPES[bytes[++at] as number]) continue;
    if (bytes[at] !== 0x75) return FAILED;
    for (let digits = 0; digits < 4; digits++) if (!HEX_DIGITS[bytes[++at] as number]) return FAILED;
  }
  return FAILED;
}

function skipDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (DIGITS[bytes[at] as number]) at++;
  return at > start ? at : FAILED;
}

function skipNumber(bytes: Buffer, start: number): number {
  let at = bytes[start] === 0x2d ? start + 1 : start;
  at = bytes[at] === 0x30 ? at + 1 : skipDigits(bytes, at);
  if (at !== FAILED && bytes[at] === 0x2e) at = skipDigits(bytes, at + 1);
  if (at === FAILED || ((bytes[at] as number) | 0x20) !== 0x65) return at;
  return skipDigits(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
}

function skipScalar(bytes: Buffer, start: number): number {
  const first = bytes[start];
  if (first === QUOTE) return skipString(bytes, start);
  const word = WORDS[first === 0x74 ? 0 : first === 0x66 ? 1 : 2] as Buffer;
  if (first !== word[0]) return skipNumber(bytes, start);
  for (let at = 1; at < word.length; at++) if (bytes[start + at] !== word[at]) return FAILED;
  return start + word.length;
}

function skipSpaces(bytes: Buffer, start: number): number {
  let at = start;
  while (bytes[at] === SPACE) at++;
  return at;
}

/** A name and its colon. At the top, one that could spell `_id` or the like is left to the parser. */
function skipName(bytes: Buffer, start: number, isTop: boolean): number {
  if (
    bytes[start] !== QUOTE ||
    (isTop && (bytes[start + 1] === UNDERSCORE || bytes[start + 1] === BACKSLASH))
  )
    return FAILED;
  const end = skipString(bytes, start);
  if (end === FAILED) return FAILED;
  const colon = skipSpaces(bytes, end);
  return bytes[colon] === COLON ? skipSpaces(bytes, colon + 1) : FAILED;
}

/**
 * True only for one valid JSON object that can go into a bulk body just as it is. False says nothing: the parser
 * then decides. Building every value only to drop it was a third of a load's CPU time.
 */
export function isPlainJsonObject(bytes: Buffer): boolean {
  if (bytes[0] !== OPEN_OBJECT || bytes[bytes.length - 1] !== CLOSE_OBJECT) return false;
  stringBits = 0;
  let depth = 0;
  let objects = 0;
  for (let at = 0; at !== FAILED;) {
    const first = bytes[at];
    const opens = first === OPEN_OBJECT || first === OPEN_LIST;
    if (opens && ++depth > DEEPEST) return false;
    if (opens) objects = (objects << 1) | (first === OPEN_OBJECT ? 1 : 0);
    at = opens ? at + 1 : skipScalar(bytes, at);
    if (at === FAILED) return false;
    at = skipSpaces(bytes, at);
    let needsComma = !opens;
    while (bytes[at] === (objects & 1 ? CLOSE_OBJECT : CLOSE_LIST)) {
      if (--depth === 0) return at === bytes.length - 1 && (stringBits < 0x80 || isUtf8(bytes));
      objects >>= 1;
      at = skipSpaces(bytes, at + 1);
      needsComma = true;
    }
    if (needsComma && bytes[at] !== COMMA) return false;
    if (needsComma) at = skipSpaces(bytes, at + 1);
    if (objects & 1) at = skipName(bytes, at, depth === 1);
  }
  return false;
}
