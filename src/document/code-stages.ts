import { digestOf } from '../support/digest.ts';
import type { TimeSlice } from '../support/time-slice.ts';
import type { Draft, Fail, Stage } from './draft.ts';
import type { Fields } from './fields.ts';
import { parseKeepingSpelling } from './json.ts';
import { hasTooManyValues, TOO_MANY_VALUES } from './nesting.ts';
import { type ObtainResults, resultFor } from './results.ts';
import { writeFields } from './source.ts';
import type { CodeInput, CodeResult, RunCode, UserCodeRunner } from './user-code.ts';

async function inputsOf(drafts: Draft[], slice: TimeSlice, fail: Fail): Promise<Map<Draft, CodeInput>> {
  const inputs = new Map<Draft, CodeInput>();
  for (const draft of drafts) {
    if (slice.isOver) await slice.next();
    try {
      if (draft.fields) inputs.set(draft, { id: draft.id, json: writeFields(draft.fields) });
    } catch (error) {
      fail(draft, error);
    }
  }
  return inputs;
}

function apply(draft: Draft, result: CodeResult | undefined, fail: Fail): void {
  if (result === null) draft.fields = undefined;
  else if (typeof result !== 'string') fail(draft, result?.error);
  else if (hasTooManyValues(result)) fail(draft, `its result ${TOO_MANY_VALUES}`);
  else draft.fields = parseKeepingSpelling(result) as Fields;
}

export function codeStage(run: RunCode, fail: Fail): Stage {
  return async (drafts, slice) => {
    const inputs = await inputsOf(drafts, slice, fail);
    if (inputs.size === 0) return;
    const results = await run([...inputs.values()]);
    for (const [at, draft] of [...inputs.keys()].entries()) {
      if (slice.isOver) await slice.next();
      apply(draft, results[at], fail);
    }
  };
}

/** A module that runs once for each id, input and version of its code. */
export function cachedModuleStage(
  module: string,
  userCode: UserCodeRunner,
  obtain: ObtainResults,
  fail: Fail,
): Stage {
  const run = userCode.runnerFor({ module });
  return async (drafts, slice) => {
    const inputs = [...(await inputsOf(drafts, slice, fail))];
    if (inputs.length === 0) return;
    const code = userCode.digestOf(module);
    const keyed = await slice.map(inputs, ([draft, input]) => {
      return { draft, input, key: digestOf('module', code, JSON.stringify(input.id), input.json) };
    });
    const results = await obtain(
      new Map(keyed.map(({ key, input }) => [key, input])),
      async (missing, deliver) => {
        for (const [at, result] of (await run(missing)).entries()) deliver(at, result ?? 'null');
      },
    );
    for (const { draft, key } of keyed) {
      if (slice.isOver) await slice.next();
      const result = resultFor(draft, key, results) ?? { error: 'it has not run for this input yet' };
      apply(draft, result === 'null' ? null : result, fail);
    }
  };
}
