import type { Problem } from '../support/problem.ts';
import type { Draft } from './draft.ts';
import type { EmbedStep } from './embed/settings.ts';

/** Why an input has no result. */
export interface ResultFailure {
  error: string;
  /** The failure can end without a change of the input, so it is retried. */
  mayPass?: true;
  /** The input has not failed: its result is still being computed, or `outage` prevents that. */
  isDeferred?: true;
  outage?: Problem;
}

/** What a model or a cached module made of one input: JSON text, or why there is none. */
export type Result = string | ResultFailure;

/**
 * Hands over a result for each input as soon as it has one, so that an outage loses none that was paid for.
 * It rejects only for an outage, and only once no more results will come.
 */
export type MakeResults<Input> = (
  inputs: Input[],
  deliver: (at: number, result: Result) => void,
) => Promise<void>;

/** MakeResults for a model. It delivers no vector whose size differs from `dimensions`. */
export type EmbedTexts = (
  texts: string[],
  deliver: (index: number, result: Result) => void,
  dimensions?: number,
) => Promise<void>;

/** Decides which cached results may be used. The others are computed again and replaced. */
export interface ResultValidator {
  isValid(result: string): boolean;
  /** Runs before any result is computed, after which `isValid` may accept more. Rejects for an outage. */
  prepare(): Promise<void>;
}

/** Gives the results for inputs by their keys. One that this caller may not make is left out. */
export type ObtainResults = <Input>(
  inputs: Map<string, Input>,
  make: MakeResults<Input>,
  validator?: ResultValidator,
) => Promise<Map<string, Result>>;

/** How a pipeline comes by results. That differs between a writer, a comparison and a preview. */
export interface ResultContext {
  forEmbed(): ObtainResults;
  forModule(): ObtainResults;
  embed(step: EmbedStep): EmbedTexts;
  /** Returns the vector size in the index mapping of the field at `path`. Without it, no vector size is checked. */
  readMappedDimensions?(path: string): Promise<number | undefined>;
  count?(counter: 'embedded' | 'reused', by: number): void;
}

/** Makes the first so many results that it is asked for, and stores none. */
export function makeAtMost(limit: number): ObtainResults {
  let left = limit;
  return async (inputs, make) => {
    const allowed = [...inputs].slice(0, left);
    left -= allowed.length;
    const results = new Map<string, Result>();
    if (allowed.length > 0)
      await make(
        allowed.map(([, input]) => input),
        (at, result) => results.set(allowed[at]?.[0] as string, result),
      );
    return results;
  };
}

/** The result for a draft, which then names it in its lineage. */
export function resultFor(draft: Draft, key: string, results: Map<string, Result>): Result | undefined {
  draft.results = [...(draft.results ?? []), key];
  const result = results.get(key);
  if (result === undefined) draft.lacksResult = true;
  if (typeof result === 'object') {
    const { mayPass, isDeferred, outage } = result;
    Object.assign(draft, { mayPass, isDeferred, outage });
  }
  return result;
}
