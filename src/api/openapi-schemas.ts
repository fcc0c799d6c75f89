import { z } from 'zod';
import { riverSchemas } from '../river/definition/schema.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const NUMBER = '-?(\\d+\\.?\\d*|\\.\\d+)';
const DURATION = '\\d+(\\.\\d+)? ?(ms|s|m|h|d)';

const STEP_SHAPES = [
  { maxProperties: 1 },
  { maxProperties: 2, required: ['cast', 'nulls'] },
  { maxProperties: 2, required: ['module', 'cache'] },
];

const textLike = (...forms: string[]): JsonSchema => ({
  type: 'string',
  pattern: `^\\s*(${forms.join('|')})\\s*$`,
});
const accepts = (schema: z.ZodType, input: unknown) => schema.safeParse(input).success;

/** What a `z.preprocess` takes besides its result, which is all that zod describes. */
function otherSpelling(schema: z.ZodType, { type, items }: JsonSchema): JsonSchema | undefined {
  if (type === 'array') return items as JsonSchema;
  if (type === 'boolean') return { enum: ['true', 'false'] };
  if (type !== 'number' && type !== 'integer') return undefined;
  return accepts(schema, '1s') ? textLike(NUMBER, DURATION) : textLike(NUMBER);
}

/** A JSON Schema pattern can neither trim nor ignore case, so it would refuse what the server takes. */
const isLenient = ({ def }: z.ZodString) =>
  def.checks?.some(
    ({ _zod }) => _zod.def.check === 'overwrite' || (_zod.def as { pattern?: RegExp }).pattern?.ignoreCase,
  );

function correct(schema: z.ZodType, json: JsonSchema): void {
  if (schema instanceof z.ZodString && isLenient(schema)) delete json.pattern;
  if (schema instanceof z.ZodDefault && typeof schema.def.defaultValue !== 'object')
    json.default = schema.def.defaultValue;
  if (schema instanceof z.ZodBigInt) json.type = 'integer';
  if (schema instanceof z.ZodTuple && schema.def.items.length === 0)
    replace(json, { type: 'array', maxItems: 0 });
  if (!(schema instanceof z.ZodPipe)) return;
  if (schema.in instanceof z.ZodTransform) {
    // One preprocess may wrap another, which has been here first.
    const plain = json.anyOf?.[0] ?? { ...json };
    const other = otherSpelling(schema, plain);
    if (other) replace(json, { anyOf: [plain, other] });
  } else if (json.type === 'string' && accepts(schema, '1s') && !accepts(schema, '1')) {
    Object.assign(json, textLike(DURATION));
  }
}

function replace(json: JsonSchema, by: JsonSchema): void {
  for (const key of Object.keys(json)) delete json[key];
  Object.assign(json, by);
}

/** What a schema takes as input. It refuses nothing that zod accepts; the server checks more. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema, path }) {
      correct(zodSchema as unknown as z.ZodType, jsonSchema);
      if (path.slice(-2).join() === 'pipeline,items')
        Object.assign(jsonSchema, { minProperties: 1, anyOf: STEP_SHAPES });
    },
  });
  return json;
}

/** One object with a rule for each `type`: of a union, editors complete less and complain about everything. */
export function riverJsonSchema(): JsonSchema {
  const types = [...riverSchemas.keys()];
  const shapes = [...riverSchemas.values()].map(({ shape }) => shape);
  const document = z.strictObject(Object.assign({}, ...shapes, { type: z.enum(types) }));
  const ruleFor = ([type, schema]: [string, z.ZodType]) => ({
    if: { required: ['type'], properties: { type: { const: type } } },
    // biome-ignore lint/suspicious/noThenProperty: a JSON Schema keyword
    then: {
      required: accepts(schema, { type }) ? ['type'] : ['type', type],
      properties: Object.fromEntries(types.filter((other) => other !== type).map((other) => [other, false])),
    },
  });
  return {
    title: 'grid-river river document',
    ...jsonSchemaOf(document),
    allOf: [...riverSchemas].map(ruleFor),
  };
}

/** For an editor's `$schema`, in the draft that editors know best. */
export const riverSchemaFile = () => ({
  $schema: 'http://json-schema.org/draft-07/schema#',
  ...riverJsonSchema(),
});
