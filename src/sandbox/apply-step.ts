import { inspect } from 'node:util';
import { checkSize } from '../document/entry.ts';
import { describe, isFields } from '../document/fields.ts';
import { parseJson } from '../document/json.ts';
import { writeFields } from '../document/source.ts';
import type { StepContext, StepDocument } from '../document/step-module.ts';
import type { CodeInput, CodeResult } from '../document/user-code.ts';
import { type Limits, overTime } from './protocol.ts';
import { restoreDocument } from './restore.ts';
import { describeTypeScriptError } from './typescript-error.ts';

export type StepFunction = (document: StepDocument, context: StepContext) => unknown;

export async function applyStep(
  step: StepFunction,
  { id, json, isBytes }: CodeInput,
  limits: Limits,
): Promise<CodeResult> {
  let controller: AbortController | undefined;
  const context: StepContext = {
    id,
    get signal() {
      controller ??= new AbortController();
      return controller.signal;
    },
  };
  try {
    const input = isBytes ? Buffer.from(JSON.parse(json), 'base64') : parseJson(json);
    const { promise, resolve, reject } = Promise.withResolvers();
    using _timer = setTimeout(() => {
      reject(new Error(overTime(limits)));
      controller?.abort();
    }, limits.documentMs);
    Promise.resolve(step(input as StepDocument, context)).then(resolve, reject);
    const output = await promise;
    if (output === null) return null;
    const document = restoreDocument(output, json);
    if (!isFields(document))
      throw new Error(`it gave ${describe(document)}; it must give an object, or null to drop the document`);
    const text = writeFields(document);
    checkSize('Its result', Buffer.byteLength(text));
    return text;
  } catch (error) {
    return { error: explain(error) };
  }
}

/** Users' code can throw anything, and JSONata throws plain objects. */
export function explain(thrown: unknown): string {
  const message =
    typeof thrown === 'string'
      ? thrown
      : (describeTypeScriptError(thrown) ?? (thrown as Error | undefined)?.message);
  return (typeof message === 'string' && message ? message : inspect(thrown)).slice(0, 1000);
}
