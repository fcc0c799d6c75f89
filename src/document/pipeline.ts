import { messageOf } from '../support/problem.ts';
import { cachedModuleStage, codeStage } from './code-stages.ts';
import type { Draft, Fail, Stage } from './draft.ts';
import { embedStage } from './embed/embed.ts';
import { type LookupContext, lookupStage } from './lookup/lookup.ts';
import { compileQuery } from './query/compile.ts';
import type { ResultContext } from './results.ts';
import { keepsResults, type Step } from './settings.ts';
import { vectorFields } from './step-fields.ts';
import { cast } from './steps/cast.ts';
import { rename } from './steps/rename.ts';
import { exclude, include, set, type Transform } from './steps/reshape.ts';
import type { CodeStep, UserCodeRunner } from './user-code.ts';

const WITH_RESULTS_AT_ONCE = 128;

export interface PipelineContext extends LookupContext {
  results: ResultContext;
}

export function mostAtOnce(steps: Step[]): number | undefined {
  if (!steps.some(keepsResults)) return undefined;
  return Math.max(WITH_RESULTS_AT_ONCE, ...steps.map(({ embed }) => embed?.batchSize ?? 0));
}

export function compilePipeline(steps: Step[], userCode: UserCodeRunner, context: PipelineContext): Stage[] {
  return steps.map((step, index) => {
    const kind = step.module === undefined ? Object.keys(step)[0] : `module ${step.module}`;
    const fail = (draft: Draft, error: unknown) => {
      draft.fields = undefined;
      draft.failure = `Pipeline step ${index + 1} (${kind}) failed: ${messageOf(error)}`;
    };
    if (step.lookup) return lookupStage(step.lookup, context, fail);
    if (step.embed) {
      const path = [...vectorFields(steps)].find(([, embed]) => embed === step.embed)?.[0];
      const mayBeResized = steps.slice(index + 1).some((later) => later.module ?? later.jsonata);
      return embedStage(step.embed, { path, mayBeResized }, context, fail);
    }
    if (step.cache)
      return cachedModuleStage(step.module as string, userCode, context.results.forModule(), fail);
    const transform = transformOf(step);
    return transform ? localStage(transform, fail) : codeStage(userCode.runnerFor(step as CodeStep), fail);
  });
}

function transformOf(step: Step): Transform | undefined {
  if (step.include) return include(step.include);
  if (step.exclude) return exclude(step.exclude);
  if (step.rename) return rename(step.rename);
  if (step.cast) return cast(step.cast, step.nulls?.map(String));
  if (step.set) return set(step.set);
  if (step.filter === undefined) return undefined;
  const { matches } = compileQuery(step.filter);
  return (fields, id) => (matches(id, fields) ? fields : undefined);
}

function localStage(transform: Transform, fail: Fail): Stage {
  return async (drafts, slice) => {
    for (const draft of drafts) {
      if (slice.isOver) await slice.next();
      try {
        draft.fields &&= transform(draft.fields, draft.id);
      } catch (error) {
        fail(draft, error);
      }
    }
  };
}
