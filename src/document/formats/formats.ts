import { parseAllowingNaN, parseKeepingSpelling, parseRounding } from '../json.ts';
import { hasTypeNames, withoutTypeNames } from './jackson.ts';
import { decodeJava } from './java/index.ts';
import { decodeMsgpack } from './msgpack.ts';
import { decodePhp } from './php.ts';
import { decodePickle } from './pickle/machine.ts';
import { jsonTextOf, requireText } from './text.ts';
import type { Meter } from './tree.ts';

/** How the numbers in JSON are read. Only where a step may remove it is NaN, which Python writes, let through. */
const JSON_PARSERS = { rounded: parseRounding, exact: parseKeepingSpelling, withNaN: parseAllowingNaN };

export interface DecodeOptions {
  numbers: keyof typeof JSON_PARSERS;
  meter?: Meter | undefined;
}

interface Codec {
  /** Its name in a message. */
  title: string;
  /** Whether a value looks like it, by its bytes as Latin-1. Only discovery and messages go by that. */
  resembles(start: string, lastByte: number | undefined): boolean;
  decode(bytes: Buffer, options: DecodeOptions): unknown;
}

const OPENS_JSON = /^(?:ï»¿)?\s*[{[]/;
const PICKLE_STOP = 0x2e;
/** A later protocol names itself. An earlier one mostly starts with a dict, a list or a class. */
const OPENS_PICKLE = /^(?:\x80[^ -ÿ]|\([dl]p\d+\n|[}\]]q[^ -ÿ]|c[\w.]+\n\w+\n[pq])/;

/** `formatOf` takes the first that fits. */
export const CODECS = {
  java: {
    title: 'Java serialization',
    resembles: (start) => start.startsWith('\xac\xed\0\x05'),
    decode: (bytes, { meter }) => decodeJava(bytes, meter),
  },
  pickle: {
    title: 'a Python pickle',
    resembles: (start, lastByte) => lastByte === PICKLE_STOP && OPENS_PICKLE.test(start),
    decode: (bytes, { meter }) => decodePickle(bytes, meter),
  },
  php: {
    title: "the output of PHP's serialize",
    resembles: (start) => /^(?:a:\d+:\{|[OCEs]:\d+:"|(?:[bid]:[\d.E+-]+|N);$)/.test(start),
    decode: (bytes, { meter }) => decodePhp(bytes, meter),
  },
  jackson: {
    title: "Jackson's JSON",
    resembles: (start) => OPENS_JSON.test(start) && hasTypeNames(start),
    decode: (bytes) => withoutTypeNames(parseKeepingSpelling(jsonTextOf(bytes))),
  },
  json: {
    title: 'JSON',
    resembles: (start) => OPENS_JSON.test(start),
    decode: (bytes, { numbers }) => JSON_PARSERS[numbers](jsonTextOf(bytes)),
  },
  msgpack: {
    title: 'MessagePack',
    // A map whose first key is text.
    resembles: (start) => /^(?:[\x81-\x8f]|\xde..)[\xa1-\xbf\xd9]/s.test(start),
    decode: decodeMsgpack,
  },
  text: {
    title: 'text',
    resembles: () => false,
    decode: (bytes) => ({ value: requireText(bytes).replace(/^\uFEFF/, '') }),
  },
} satisfies Record<string, Codec>;

export type Format = keyof typeof CODECS;
export const FORMATS = (Object.keys(CODECS) as Format[]).sort();

const LOOKED_AT_BYTES = 4096;

export function formatOf(bytes: Buffer): Format | undefined {
  const start = bytes.toString('latin1', 0, LOOKED_AT_BYTES);
  return (Object.keys(CODECS) as Format[]).find((name) => CODECS[name].resembles(start, bytes.at(-1)));
}
