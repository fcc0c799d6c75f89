import { digestOf } from '../../support/digest.ts';
import type { Draft, Fail, Stage } from '../draft.ts';
import type { Fields } from '../fields.ts';
import { compilePath, visitPath, writePath } from '../path.ts';
import { type MakeResults, type Result, type ResultContext, resultFor } from '../results.ts';
import { remove } from '../steps/reshape.ts';
import { fill, parseTemplate, readerOf, textOf } from '../template.ts';
import { type EmbedStep, MAX_TEXT_BYTES, modelIdentity } from './settings.ts';
import { VectorSize } from './vector-size.ts';

const MAX_UNUSED_KEYS = 10_000;

/** A text as the model gets it. Throws if it is too long. */
export function fitText(text: string, { maxCharacters }: EmbedStep): string {
  const cut = text.slice(0, maxCharacters).replace(/\p{Cs}$/u, '');
  const bytes = Buffer.byteLength(cut);
  if (bytes <= MAX_TEXT_BYTES) return cut;
  throw new Error(
    `the text has ${bytes} bytes, and the limit is ${MAX_TEXT_BYTES}. Set maxCharacters to cut it`,
  );
}

/** Gives empty text if no placeholder has any, whatever stands between them. */
function compileText(step: EmbedStep, keys: string[]): (fields: Fields, id: string) => string {
  const template = parseTemplate(step.text);
  const readers = template.placeholders.map((placeholder) => {
    const read = readerOf(placeholder, keys);
    return (fields: Fields, id: string) =>
      ([read(fields, id)] as unknown[])
        .flat(Infinity)
        .flatMap((value) => (value == null || value === '' ? [] : textOf(value, placeholder)))
        .join(', ');
  });
  return (fields, id) => {
    const texts = readers.map((read) => read(fields, id));
    return texts.some((text) => text.trim()) ? fitText(fill(template, texts).trim(), step) : '';
  };
}

/** What the later steps of the pipeline do with an embed step's vector. */
export interface VectorDestination {
  /** The field in the finished document. Undefined if another embed step overwrites it. */
  path: string | undefined;
  mayBeResized: boolean;
}

export function embedStage(
  step: EmbedStep,
  { path, mayBeResized }: VectorDestination,
  context: { keys: string[]; results: ResultContext },
  fail: Fail,
): Stage {
  const textFor = compileText(step, context.keys);
  const into = compilePath(step.into.split('.'));
  const model = modelIdentity(step);
  const { results: source } = context;
  const [obtain, embed] = [source.forEmbed(), source.embed(step)];
  const { readMappedDimensions } = source;
  const vectorSize =
    readMappedDimensions &&
    new VectorSize({
      configuredDimensions: step.dimensions,
      readMappedDimensions: async () => (path === undefined ? undefined : readMappedDimensions(path)),
      mayBeResized,
      embed,
    });
  /** The keys of new vectors that no document has used yet. The first use, also by a retry, is not counted as reuse. */
  const unusedKeys = new Set<string>();

  async function obtainVectors(texts: Map<string, string>): Promise<Map<string, Result>> {
    const validator = texts.size > 0 ? await vectorSize?.createValidator() : undefined;
    const embedMissing: MakeResults<[key: string, text: string]> = (missing, deliver) => {
      if (unusedKeys.size > MAX_UNUSED_KEYS) unusedKeys.clear();
      const countAndDeliver = (index: number, result: Result) => {
        if (typeof result === 'string') {
          source.count?.('embedded', 1);
          unusedKeys.add(missing[index]?.[0] as string);
        }
        deliver(index, result);
      };
      const missingTexts = missing.map(([, text]) => text);
      return embed(missingTexts, countAndDeliver, validator?.dimensions).catch((error) => {
        vectorSize?.invalidate();
        throw error;
      });
    };
    return obtain(new Map([...texts].map((entry) => [entry[0], entry])), embedMissing, validator);
  }

  function write(draft: Draft, result: Result | undefined): void {
    if (typeof result === 'object') throw new Error(result.error);
    if (result) writePath(draft.fields, into, () => JSON.parse(result));
    else visitPath(draft.fields, into, remove);
  }

  return async (drafts, slice) => {
    const [texts, keys] = [new Map<string, string>(), new Map<Draft, string>()];
    const forEachDraft = async (work: (draft: Draft, fields: Fields) => void) => {
      for (const draft of drafts) {
        if (slice.isOver) await slice.next();
        try {
          if (draft.fields) work(draft, draft.fields);
        } catch (error) {
          fail(draft, error);
        }
      }
    };
    await forEachDraft((draft, fields) => {
      const text = textFor(fields, draft.id);
      if (!text) return;
      const key = digestOf('embed', model, text);
      texts.set(key, text);
      keys.set(draft, key);
    });
    const results = await obtainVectors(texts);
    const usedKeys = [...keys.values()].filter((key) => typeof results.get(key) === 'string');
    source.count?.('reused', usedKeys.filter((key) => !unusedKeys.delete(key)).length);
    await forEachDraft((draft) => {
      const key = keys.get(draft);
      write(draft, key === undefined ? undefined : resultFor(draft, key, results));
    });
  };
}
