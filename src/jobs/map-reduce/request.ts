import { z } from 'zod';
import { compressionSetting, formatSetting, querySetting } from '../../document/settings.ts';
import type { Grid, GridContext, GridType } from '../../grid-listener/grid.ts';
import { gridTypes } from '../../grid-listener/grid-types.ts';
import type { RequestSummary } from '../../replies/jobs.ts';
import { duration, wholeNumber } from '../../support/settings.ts';
import { checked } from '../../support/validation.ts';
import { MAX_BATCH_SIZE } from '../master.ts';
import type { EntrySettings } from './entry-value.ts';

const GRIDS: Record<string, GridType> = gridTypes;
const PREFIX = 'must be the text that every result key starts with, such as "words:"';
const INPUT = 'must be an object such as {"keys": "doc:*"}';
/** The settings that say which entries are meant, and never hold a secret. */
const SHOWN_SETTINGS = ['keys', 'hash', 'exclude', 'cache', 'map', 'query', 'format', 'compression'];

/** The wording for a value that is no object. An unknown key keeps the usual one, which lists the keys. */
const unlessObject = (message: string) => ({
  error: ({ code }: { code?: string }) => (code === 'invalid_type' ? message : undefined),
});

export const jobSettings = z.strictObject(
  {
    type: z.literal('mapreduce', 'must be "mapreduce"').default('mapreduce'),
    module: z.string('must be the name of a file under --modules'),
    input: z.record(z.string(), z.unknown(), INPUT),
    output: z.strictObject(
      {
        prefix: z
          .string(PREFIX)
          .min(1, PREFIX)
          .max(256, 'must have at most 256 characters')
          .refine((prefix) => !prefix.endsWith('*'), `is a prefix, not a glob: it ${PREFIX}`),
      },
      unlessObject('must be an object such as {"prefix": "words:"}'),
    ),
    partitions: wholeNumber(1, 256).default(8),
    batchSize: wholeNumber(1, MAX_BATCH_SIZE).optional(),
    itemTimeout: duration('1s', '1d').prefault('10m'),
    heapMb: wholeNumber(64, 16_384).default(128),
  },
  unlessObject('must be an object with "module", "input" and "output"'),
);

const QUOTABLE = new Set([
  ...SHOWN_SETTINGS,
  ...Object.keys(jobSettings.shape).filter((name) => name !== 'input'),
  ...['prefix', 'keyType', 'every', 'cron', 'timezone'],
]);

const entrySettings = z.looseObject(
  { query: querySetting, format: formatSetting.unwrap().optional(), compression: compressionSetting },
  INPUT,
);

export type JobRequest = z.input<typeof jobSettings>;

export interface MapReduceRequest extends Omit<z.output<typeof jobSettings>, 'input'> {
  input: { type: string; grid: Record<string, unknown>; entries: EntrySettings };
  summary: RequestSummary;
}

/** Only what is known to be harmless is quoted, since a secret may sit under a misspelt key. */
function quotable(value: unknown, name = ''): unknown {
  if (typeof value === 'string') return QUOTABLE.has(name) ? value : '(hidden)';
  if (Array.isArray(value)) return value.map((item) => quotable(item, name));
  if (typeof value !== 'object' || value === null) return name === 'password' ? '(hidden)' : value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, quotable(part, key)]));
}

/** Parses the part of a request that is at `place`, or refuses it. */
export function parseSettings<T extends z.ZodType>(
  schema: T,
  value: unknown,
  ...place: string[]
): z.output<T> {
  const [name, ...rest] = place.toReversed();
  if (name === undefined) return checked(schema, value, 'invalid_job', quotable(value));
  return parseSettings(z.object({ [name]: schema }), { [name]: value }, ...rest.toReversed())[
    name
  ] as z.output<T>;
}

/** `input` is a river document's `type` and section, or just a Redis section. */
function sectionOf(input: Record<string, unknown>) {
  const names = Object.keys(GRIDS);
  const typeSetting = z.enum(names, `must be one of ${names.join(', ')}`);
  const { type: given, ...rest } = input;
  const type = parseSettings(
    typeSetting,
    given ?? names.find((name) => name in rest) ?? 'redis',
    'input',
    'type',
  );
  if (!(type in rest)) return { type, section: rest, place: ['input'] };
  const section = parseSettings(z.strictObject({ [type]: z.unknown() }), rest, 'input')[type];
  return { type, section, place: ['input', type] };
}

export function parseRequest(body: unknown): MapReduceRequest {
  const { input, ...settings } = parseSettings(jobSettings, body);
  const { type, section, place } = sectionOf(input);
  const { query, format, compression, ...rest } = parseSettings(entrySettings, section, ...place);
  const grid = parseSettings((GRIDS[type] as GridType).settings, rest, ...place) as Record<string, unknown>;
  const shown = Object.entries(section as object).filter(([name]) => SHOWN_SETTINGS.includes(name));
  return {
    ...settings,
    input: {
      type,
      grid,
      entries: { query, format, compression, preset: grid.preset as EntrySettings['preset'] },
    },
    summary: {
      module: settings.module,
      input: { type, ...Object.fromEntries(shown) },
      output: settings.output,
    },
  };
}

export function openInput({ input }: MapReduceRequest, context: GridContext): Grid {
  return (GRIDS[input.type] as GridType).open(input.grid, context);
}
