import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import * as replies from '../replies/index.ts';
import type { Route } from './route.ts';

export const JSON_TYPE = 'application/json';

const uriOf = (name: string) => `#/components/schemas/${name}`;
export const reference = (name: string) => ({ $ref: uriOf(name) });

const components = z.registry<{ id: string }>();
for (const [name, schema] of Object.entries(replies)) {
  // Component names are public: generated clients use them as type names.
  const id = schema === replies.errorReply ? 'Error' : name.replace(/^./, (first) => first.toUpperCase());
  if (schema instanceof z.ZodType) components.add(schema, { id });
}

const CONVERSION = {
  // As input, an object admits fields that it does not list, so a later release may add some.
  io: 'input',
  // These only spell out `integer` and `date-time`.
  override({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }) {
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    if (jsonSchema.format) delete jsonSchema.pattern;
  },
} as const;

const embedded = ({ $schema: _dialect, $id: _id, ...json }: z.core.JSONSchema.BaseSchema) => json;

export function replyComponents() {
  const { schemas } = z.toJSONSchema(components, { ...CONVERSION, uri: uriOf });
  return Object.fromEntries(Object.entries(schemas).map(([name, json]) => [name, embedded(json)]));
}

function contentOf(reply: z.ZodType, mediaTypes?: string[]) {
  if (mediaTypes) return Object.fromEntries(mediaTypes.map((type) => [type, { schema: { type: 'string' } }]));
  const name = components.get(reply)?.id;
  return { [JSON_TYPE]: { schema: name ? reference(name) : embedded(z.toJSONSchema(reply, CONVERSION)) } };
}

export function responsesOf({ status = 200, reply, otherReplies, mediaTypes, usesMemoryBudget }: Route) {
  const successes = Object.entries({ [status]: reply, ...otherReplies }).map(([code, schema]) => [
    code,
    { description: STATUS_CODES[code], content: contentOf(schema, mediaTypes) },
  ]);
  return {
    ...Object.fromEntries(successes),
    ...(usesMemoryBudget && {
      429: {
        description: 'A memory budget or another limit is exceeded. Send the call again later',
        headers: { 'Retry-After': { description: 'The delay in seconds', schema: { type: 'integer' } } },
        content: contentOf(replies.errorReply),
      },
    }),
    default: { description: 'An error', content: contentOf(replies.errorReply) },
  };
}
