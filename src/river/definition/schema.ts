import { z } from 'zod';
import type { Decoding } from '../../document/decode.ts';
import { templateSetting } from '../../document/path-settings.ts';
import {
  compressionSetting,
  pipelineSetting,
  querySetting,
  sourceFormatSetting,
} from '../../document/settings.ts';
import { gridTypes } from '../../grid-listener/grid-types.ts';
import { duration, numeric, parseDuration, wholeNumber, yesOrNo } from '../../support/settings.ts';

const MAX_OUTPUTS = 10;

const INDEX_NAME =
  'must be an index name: lower case, at most 200 bytes, starting with a letter or digit, without space or any of \\/*?"<>|,#:{}';
export const indexName = z
  .string(INDEX_NAME)
  .regex(/^[^\s\\/*?"<>|,#:{}_+.-][^\s\\/*?"<>|,#:{}]*$/, INDEX_NAME)
  .refine(
    (name) =>
      name === name.toLowerCase() &&
      Buffer.byteLength(name) <= 200 &&
      name.isWellFormed() &&
      !/\p{Cc}/u.test(name),
    INDEX_NAME,
  );

const jsonObject = z.record(z.string(), z.unknown(), 'must be an object');

const SECONDS = 'must be a number of seconds from 0 to 3600';
const seconds = z.preprocess(
  (value) =>
    typeof value === 'string' && parseDuration(value) !== undefined
      ? (parseDuration(value) as number) / 1000
      : value,
  numeric(z.number(SECONDS).min(0, SECONDS).max(3600, SECONDS)),
);

const indexSection = z.strictObject({
  index: indexName.optional(),
  id: templateSetting('${$1}').optional(),
  routing: templateSetting('${tenant}').optional(),
  mappings: jsonObject.optional(),
  settings: jsonObject.optional(),
  adopt: yesOrNo.default(false),
  bulkSize: wholeNumber(1, 20_000).default(5000),
  bulkThreadLimit: wholeNumber(1, 64).default(3),
  bulkFlushInterval: seconds.default(0.25),
  bulkBytes: wholeNumber(1024, 100 * 1024 * 1024).default(4 * 1024 * 1024),
  maxDocsPerSecond: wholeNumber(1, 1_000_000_000).optional(),
  maxPending: wholeNumber(1, 100_000_000).default(500_000),
  pipeline: z
    .string("must be the name of an ingest pipeline; steps go in the river's own pipeline")
    .min(1)
    .optional(),
  partitions: wholeNumber(1, 64).default(1),
  type: z.string().optional(),
});

const SHARE = 'must be a number from 0 to 1';
const common = {
  index: indexSection.prefault({}),
  pipeline: pipelineSetting,
  outputs: z
    .array(z.strictObject({ index: indexSection.extend({ index: indexName }), pipeline: pipelineSetting }))
    .max(MAX_OUTPUTS, `must list at most ${MAX_OUTPUTS} outputs`)
    .default([]),
  reconcile: z
    .strictObject({
      every: duration('100ms', '365d').optional(),
      maxDeleteShare: numeric(z.number(SHARE).min(0, SHARE).max(1, SHARE)).default(0.5),
      maxKeysPerSecond: wholeNumber(1, 1_000_000_000).default(10_000),
    })
    .prefault({}),
  /** For editors that check the file against the JSON Schema. */
  $schema: z.string().optional(),
};

const entries = { query: querySetting, format: sourceFormatSetting, compression: compressionSetting };
const sections: Record<string, z.ZodObject> = {
  ...Object.fromEntries(
    Object.entries(gridTypes).map(([type, { settings }]) => [
      type,
      (settings as z.ZodObject).extend(entries),
    ]),
  ),
  push: z.strictObject({ query: querySetting, format: z.literal('json').default('json') }),
};

/** The schema of a river document, for each `type`. The source's section is named after the type. */
export const riverSchemas = new Map(
  Object.entries(sections).map(([type, section]) => [
    type,
    z.strictObject({ type: z.literal(type), [type]: section.prefault({}), ...common }),
  ]),
);

export type CommonSections = z.output<z.ZodObject<typeof common>>;
export type SourceSection = z.output<z.ZodObject<typeof entries>> & {
  keys?: string[];
  hash?: string;
  preset?: Decoding['preset'];
  feed?: string;
  configPath?: unknown;
};
