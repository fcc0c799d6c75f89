// Numbers, times and UUIDs as every format writes them into a document.
// Temporal's text differs from these forms in its fraction digits and its six-digit years, so it would change documents.
import { Unwritable } from '../fields.ts';
import { JSON_NUMBER, keepSpelling, MAX_BIGINT_DIGITS, numberOf } from '../numbers.ts';

const TOO_LONG = new Unwritable(`a number of over ${MAX_BIGINT_DIGITS} digits`);
/** A byte holds a little over 2.4 decimal digits. */
const MAX_INTEGER_BYTES = Math.floor(MAX_BIGINT_DIGITS / 2.41);
const MAX_PLAIN_SCALE = 100;
const DAY_MS = 86_400_000;

export const integerOf = (value: bigint) => numberOf(String(value));

/** Highest byte first. Undefined if it is too long to be a document's number. */
export function unsignedOf(bytes: Buffer): bigint | undefined {
  return bytes.length > MAX_INTEGER_BYTES ? undefined : BigInt(`0x0${bytes.toString('hex')}`);
}

/** `unscaled` divided by 10 to the power of `scale`, with all its digits. */
export function decimalOf(unscaled: bigint | undefined, scale = 0): unknown {
  if (unscaled === undefined) return TOO_LONG;
  if (scale < 0 || scale > MAX_PLAIN_SCALE) return keepSpelling(`${unscaled}E${-scale}`);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  const fraction = scale > 0 ? `.${digits.slice(-scale)}` : '';
  return keepSpelling(`${unscaled < 0n ? '-' : ''}${digits.slice(0, digits.length - scale)}${fraction}`);
}

/** A number that was written as text. Any other text, such as that of an infinity, is NaN. */
export function spelledNumberOf(text: string): unknown {
  if (text.length > MAX_BIGINT_DIGITS) return TOO_LONG;
  return JSON_NUMBER.test(text) ? keepSpelling(text) : Number.NaN;
}

export const uuidOf = (value: bigint) =>
  BigInt.asUintN(128, value)
    .toString(16)
    .padStart(32, '0')
    .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

export const twoDigits = (number: number) => String(number).padStart(2, '0');

export function isoYear(year: number): string {
  const sign = year < 0 ? '-' : year > 9999 ? '+' : '';
  return sign + String(Math.abs(year)).padStart(4, '0');
}

export const isoDate = (year: number, month: number, day: number) =>
  `${isoYear(year)}-${twoDigits(month)}-${twoDigits(day)}`;

/** Three, six or nine digits, or none. */
const fractionOf = (nanos: number) => `.${String(nanos).padStart(9, '0')}`.replace(/\.0+$|(000)+$/, '');

export const isoTime = (hour: number, minute: number, second = 0, nanos = 0) =>
  [hour, minute, second].map(twoDigits).join(':') + fractionOf(nanos);

export function isoOffset(seconds: number): string {
  const size = Math.abs(seconds);
  const parts = [Math.floor(size / 3600), Math.floor(size / 60) % 60, ...(size % 60 ? [size % 60] : [])];
  return seconds === 0 ? 'Z' : (seconds < 0 ? '-' : '+') + parts.map(twoDigits).join(':');
}

export function isoInstant(seconds: number, nanos: number): unknown {
  const text = new Date(seconds * 1000).toJSON();
  return text ? `${text.slice(0, -5)}${fractionOf(nanos)}Z` : new Unwritable('a time that is out of range');
}

export function isoOfEpochMillis(millis: number): unknown {
  const seconds = Math.floor(millis / 1000);
  return isoInstant(seconds, (millis - seconds * 1000) * 1e6);
}

export function isoDuration(seconds: bigint, nanos: number): string {
  const total = seconds * 1_000_000_000n + BigInt(nanos);
  const size = total < 0n ? -total : total;
  const whole = size / 1_000_000_000n;
  const sign = total < 0n ? '-' : '';
  return `${sign}PT${whole}${fractionOf(Number(size % 1_000_000_000n))}S`;
}

/** Offsets come from Intl, because Temporal rejects retired zone names such as US/Pacific-New and SystemV/AST4. */
const offsetFormats = new Map<string, Intl.DateTimeFormat>();

function offsetAt(zone: string, epochMs: number): number {
  const format = offsetFormats.getOrInsertComputed(
    zone.toLowerCase(),
    () => new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' }),
  );
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /GMT([+-])(\d\d):(\d\d)(?::(\d\d))?/.exec(format.format(epochMs)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/**
 * A local time with the offset that it has in a zone such as Europe/Oslo. Where the clocks changed, it has two, and
 * `isLater` picks the one from after the change.
 */
export function inZone(local: string, zone: string, isLater = false): string {
  const asUtc = Date.parse(`${local}Z`);
  const offsets = [offsetAt(zone, asUtc - DAY_MS), offsetAt(zone, asUtc + DAY_MS)];
  if (isLater) offsets.reverse();
  const fitting = offsets.find((offset) => offsetAt(zone, asUtc - offset * 1000) === offset);
  return local + isoOffset(fitting ?? (offsets[0] as number));
}
