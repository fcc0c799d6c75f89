import Ajv from 'ajv/dist/2020.js';

const SCHEMAS = '#/components/schemas/';
const isTime = (text) => new Date(text).toJSON() === text;

/** The document lets a later release add fields. This release must list all of its own. */
function closed(schema) {
  return JSON.parse(JSON.stringify(schema), (key, part) => {
    if (key === '$ref') return part.replace(SCHEMAS, '');
    return part?.type === 'object' && part.properties ? { additionalProperties: false, ...part } : part;
  });
}

/** Checks replies against an OpenAPI document, and knows which of the described replies have not come yet. */
export function describedApi({ paths, components }) {
  const ajv = new Ajv({ allErrors: true, formats: { 'date-time': isTime } });
  const { River: _request, ...schemas } = components.schemas;
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(closed(schema), name);
  const operations = Object.entries(paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { responses }]) => ({
        name: `${method.toUpperCase()} ${path}`,
        pattern: new RegExp(`^${method.toUpperCase()} ${path.replace(/\{\w+\}/g, '[^/]+')}$`),
        responses,
      })),
    )
    // `/_jobs/_schedules` goes before `/_jobs/{id}`.
    .sort((a, b) => a.name.includes('{') - b.name.includes('{'));
  const unseen = new Set(
    operations.flatMap(({ name, responses }) => Object.keys(responses).map((code) => `${name} ${code}`)),
  );
  const resolved = (schema) => (schema?.$ref ? schemas[schema.$ref.replace(SCHEMAS, '')] : schema);

  return {
    routes: operations.map(({ name }) => name),
    unseen: () => [...unseen],

    /** Throws unless the document describes this reply. */
    check(method, url, { status, headers, body }) {
      const call = `${method} ${url.split('?')[0]}`;
      const refuse = (why) => {
        throw new Error(`${call} answered ${status}, ${why}: ${JSON.stringify(body)}`);
      };
      const { name, responses } =
        operations.find(({ pattern }) => pattern.test(call)) ?? refuse('undescribed');
      const code = status >= 400 && !(status in responses) ? 'default' : status;
      const [, content] =
        Object.entries(responses[code]?.content ?? {}).find(([type]) =>
          headers['content-type'].startsWith(type),
        ) ?? refuse(`which is not described as ${headers['content-type']}`);
      const schema = resolved(content.schema);
      if (schema?.type !== 'string' && Object.keys(schema?.properties ?? {}).length === 0)
        refuse('which has no schema');
      const isValid = ajv.compile(closed(schema));
      if (!isValid(body))
        refuse(
          isValid.errors.map((e) => `${e.instancePath} ${e.message} ${JSON.stringify(e.params)}`).join(', '),
        );
      unseen.delete(`${name} ${code}`);
    },
  };
}
