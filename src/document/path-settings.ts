import { z } from 'zod';
import { messageOf } from '../support/problem.ts';
import { parseTemplate } from './template.ts';

const MAX_PATH_SEGMENTS = 20;

/** A refinement that turns what `check` throws into the issue's message. */
export function passing<T>(check: (value: T) => unknown) {
  return (value: T, context: z.RefinementCtx) => {
    try {
      check(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error), input: value });
    }
  };
}

const A_PATH = `must be a field's name, or up to ${MAX_PATH_SEGMENTS} names joined by dots, such as "maker.city"`;
/** The index refuses a name that is empty or ends in a dot, so a step that takes such a field away may name it. */
export const storedPath = z
  .string(A_PATH)
  .max(1000, 'must have at most 1000 characters')
  .regex(new RegExp(`^[^.]*(?:\\.[^.]*){0,${MAX_PATH_SEGMENTS - 1}}$`), A_PATH)
  // Taken as names, these would match nothing, and a field meant to be excluded would be indexed.
  .regex(/^(?!\$\.)/, 'must not be JSONPath: leave out the "$."')
  .regex(
    /^(?!.*[^.]\[(?:\d*|\*)\])/,
    'must have no list index: "lines.sku" names the field in every element',
  );
export const path = storedPath.refine((text) => !text.split('.').includes(''), A_PATH);
export const exactly = (schema: z.ZodString) =>
  schema.regex(/^[^*]*$/, 'must name one field: * works only in include, exclude and cast');
export const exactPath = exactly(path);

export function templateSetting(example: string) {
  const allowed = `must be a template of 1 to 1000 characters, such as "${example}"`;
  return z
    .string(allowed)
    .min(1, allowed)
    .max(1000, allowed)
    .regex(/^\P{Cs}*$/u, 'must be well-formed text')
    .superRefine(passing(parseTemplate));
}
