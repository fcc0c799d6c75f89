import { FieldSurvey } from '../document/field-survey.ts';
import type { Fields } from '../document/fields.ts';
import { MAX_STEPS } from '../document/settings.ts';
import type { DiscoveredFamily } from '../replies/discovery.ts';
import { FieldPlan } from './field-plan.ts';
import { isSecretValue } from './secrets.ts';
import { commonest, type ValueSample } from './value-sample.ts';
import { wordsOf } from './words.ts';

/** Entries that belong in one index. */
export interface Family {
  keys: string;
  name: string;
  count: number;
  /** As Redis's `TYPE` answers. */
  type: string | null;
  /** What a river's section needs to name its entries. */
  selection: { keys?: string; exclude?: string[]; hash?: string; preset?: string };
  /** Why it should not be indexed. */
  reason?: string | undefined;
  sample?: ValueSample | undefined;
  lookups: Lookup[];
  guesses: string[];
}

export interface Lookup {
  key: string;
  into: string;
  family: Family;
}

/** A river's name, from the last words of a glob or a cache's name. */
export const nameFrom = (text: string) =>
  wordsOf(text).split(' ').slice(-3).join('-').slice(0, 60) || 'entries';

export function surveyOf(documents: Fields[]): FieldSurvey {
  const survey = new FieldSurvey({ parsesJson: true, isSecret: isSecretValue });
  for (const document of documents) survey.add(document);
  return survey;
}

/** Those that are not the default. */
const decodingOf = ({ format, compression }: ValueSample) => ({
  ...(format && format !== 'json' && { format }),
  ...(compression && { compression }),
});

export function whyNoRiver({ reason, sample }: Family): string | undefined {
  if (reason || !sample) return reason;
  if (sample.areCounters) return 'These are counters. A lookup step can add one to another document';
  if (sample.documents.length > 0) return undefined;
  return `No sampled value makes a document. ${commonest(sample.failures) ?? 'They were gone when they were read'}`;
}

function guessesFrom({ format, compression, preset, documents, failures }: ValueSample): string[] {
  const sampled = documents.length + failures.length;
  return [
    format && `The format is ${format}, going by the first bytes of the values`,
    compression && `Values are compressed with ${compression}`,
    preset && 'The hashes have a _class field, so they are read as entities of Spring Data',
    failures.length > 0 &&
      `${failures.length} of ${sampled} sampled values make no document. ${commonest(failures)}`,
  ].filter((guess) => typeof guess === 'string');
}

/** `source` is the type and section that the request named. */
export function describeFamily(family: Family, source: { type: string; section: object }): DiscoveredFamily {
  const { keys, name, count, type, selection, sample, lookups } = family;
  const facts = {
    keys,
    name,
    count,
    type,
    format: sample?.format ?? null,
    compression: sample?.compression ?? null,
    sampled: sample ? sample.documents.length + sample.failures.length : 0,
  };
  const reason = whyNoRiver(family);
  if (reason || !sample) return { ...facts, fields: [], guesses: [], reason };

  // What a lookup adds needs its casts and exclusions too.
  const joined = lookups.flatMap(
    ({ into, family }) => family.sample?.documents.map((each) => ({ [into]: each })) ?? [],
  );
  const plan = new FieldPlan(surveyOf([...sample.documents, ...joined]).root);
  const { fields, mappings } = plan;
  const guesses = [...guessesFrom(sample), ...family.guesses, ...plan.guesses];
  const pipeline = [
    ...lookups.map(({ key, into, family }) => ({
      lookup: { key, into, ...decodingOf(family.sample as ValueSample) },
    })),
    ...plan.steps,
  ];
  if (fields.length > 0 && fields.every(({ type }) => type === 'secret' || type === 'binary')) {
    const what = fields.some(({ type }) => type === 'secret') ? 'looks like a secret' : 'holds raw bytes';
    return { ...facts, fields, guesses: [], reason: `Nothing is left to index, as each field ${what}` };
  }
  if (pipeline.length > MAX_STEPS)
    return { ...facts, fields, guesses: [], reason: `Its fields would need over ${MAX_STEPS} steps` };
  const section = {
    ...source.section,
    ...selection,
    ...decodingOf(sample),
    ...(sample.preset && { preset: sample.preset }),
  };
  const river = { type: source.type, [source.type]: section, pipeline, index: { mappings } };
  return { ...facts, fields, guesses, river };
}
