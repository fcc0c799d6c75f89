import { createRequire } from 'node:module';
import type jsonata from 'jsonata';
import { z } from 'zod';
import { BARE_NAME } from '../support/secrets.ts';
import { oneOrMore, yesOrNo } from '../support/settings.ts';
import { embedSetting } from './embed/settings.ts';
import { COMPRESSIONS } from './formats/compression.ts';
import { FORMATS } from './formats/formats.ts';
import { exactly, exactPath, passing, path, storedPath, templateSetting } from './path-settings.ts';
import { compileQuery } from './query/compile.ts';
import { writeFields } from './source.ts';
import { CAST_TYPES } from './steps/cast.ts';

export const MAX_STEPS = 100;
const MAX_JSONATA_LENGTH = 65_536;

function checkJsonata(expression: string): void {
  if (expression.length > MAX_JSONATA_LENGTH)
    throw new Error(`must have at most ${MAX_JSONATA_LENGTH} characters`);
  if (!expression.trim()) throw new Error('must be a JSONata expression that gives an object');
  try {
    // Loaded here, so that a sidecar with no such step never pays for it. Parsing runs none of the expression.
    (createRequire(import.meta.url)('jsonata') as typeof jsonata)(expression);
  } catch (error) {
    const { message, position } = error as jsonata.JsonataError;
    throw new Error(
      `is not valid JSONata: ${message}${position === undefined ? '' : ` at position ${position}`}`,
    );
  }
}

const condition = z
  .string(`must be a condition as text, such as "price > 10 and colour = 'red'"`)
  .superRefine(passing(compileQuery));

export const querySetting = condition.default('true');

const moduleName = z
  .string('must be the name of a module')
  .regex(BARE_NAME, 'must be the bare name of a file under --modules');

const A_FORMAT = `must be one of ${FORMATS.join(', ')}`;
export const formatSetting = z.enum(FORMATS, A_FORMAT).default('json');
export const sourceFormatSetting = z
  .union([z.enum(FORMATS), z.strictObject({ module: moduleName })], `${A_FORMAT}, or {"module": NAME}`)
  .default('json');
export const compressionSetting = z
  .enum(COMPRESSIONS, `must be one of ${COMPRESSIONS.join(', ')}`)
  .optional();

const PATH_LIST = 'must be a list of paths, such as ["name", "maker.city"]';
const listOf = (schema: z.ZodString) =>
  z.preprocess(
    (value) => (typeof value === 'string' ? [value] : value),
    z.array(schema, PATH_LIST).min(1, PATH_LIST).max(10_000, 'must list at most 10000 paths'),
  );
const paths = listOf(path);

function byPath<T extends z.ZodType>(key: z.ZodString, value: T, example: string) {
  return z.record(key, value, {
    error: (issue) =>
      issue.code === 'invalid_key' ? issue.issues[0]?.message : `must be an object such as ${example}`,
  });
}

const A_CACHE = 'must be the name of a cache or map, of at most 255 characters and without a placeholder';
const lookup = z.strictObject({
  key: templateSetting('airport:${origin}'),
  into: exactPath,
  include: paths.optional(),
  required: yesOrNo.default(false),
  from: z
    .string(A_CACHE)
    .regex(/^(?!.*\$\{)\P{Cs}{1,255}$/u, A_CACHE)
    .optional(),
  member: templateSetting('${$1}').optional(),
  format: formatSetting,
  compression: compressionSetting,
});

export type LookupStep = z.output<typeof lookup>;

const STEPS = {
  include: paths,
  exclude: listOf(storedPath),
  rename: byPath(exactly(storedPath), exactPath, '{"title": "name"}'),
  cast: byPath(path, z.enum(CAST_TYPES, `must be one of ${CAST_TYPES.join(', ')}`), '{"price": "number"}'),
  set: byPath(exactPath, z.unknown(), '{"shop": "north"}').superRefine(passing(writeFields)),
  filter: condition,
  lookup,
  embed: embedSetting,
  jsonata: z.string('must be a JSONata expression as text').superRefine(passing(checkJsonata)),
  module: moduleName,
};

const ONE_STEP = `must be an object with exactly one of the keys ${Object.keys(STEPS).join(', ')}`;

const WORDS = 'must be a list of up to 100 words that mean no value, such as ["None", "N/A"]';
const nulls = oneOrMore(z.union([z.string(), z.number()], WORDS), WORDS);

const step = z
  .strictObject(
    { ...STEPS, nulls, cache: yesOrNo },
    {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `has no step named "${issue.keys[0]}"; it ${ONE_STEP}`
          : ONE_STEP,
    },
  )
  .partial()
  .refine(({ nulls, cast }) => cast || !nulls, 'has "nulls", which goes only beside "cast"')
  .refine(
    ({ cache, module }) => module || cache === undefined,
    'has "cache", which goes only beside "module"',
  )
  .refine(({ nulls, cache, ...kinds }) => Object.keys(kinds).length === 1, {
    error: `${ONE_STEP}; give each step an object of its own`,
    when: ({ issues }) => issues.length === 0,
  });

/** Exactly one key is present, or `cast` and `nulls`, or `module` and `cache`. */
export type Step = z.output<typeof step>;

export const keepsResults = ({ embed, cache }: Step) => embed !== undefined || cache === true;

export const pipelineSetting = z
  .array(step, 'must be a list of steps, such as [{"exclude": ["password"]}]')
  .max(MAX_STEPS, `must have at most ${MAX_STEPS} steps`)
  .default([]);

/** Whether a `cast` or `include` step can name this path. */
export const isPlainPath = (text: string) => exactPath.safeParse(text).success;
export const isStoredPath = (text: string) => exactly(storedPath).safeParse(text).success;

export function modulesOf(pipeline: Step[]): string[] {
  return [...new Set(pipeline.flatMap((step) => step.module ?? []))];
}
