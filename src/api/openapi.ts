import { z } from 'zod';
import { VERSION } from '../support/version.ts';
import { JSON_TYPE, reference, replyComponents, responsesOf } from './openapi-replies.ts';
import { jsonSchemaOf, riverJsonSchema } from './openapi-schemas.ts';
import { riverDocument } from './river-routes.ts';
import { flag, type Route } from './route.ts';

/** A closing `*` takes an id, slashes and all. */
const templateOf = ({ url }: Route) => url.replace(/:(\w+)/g, '{$1}').replace(/\*$/, '{id}');

/** `POST /_river/{name}/_flush` is `postRiverNameFlush`. */
function operationId(route: Route): string {
  const words = templateOf(route).match(/[a-z\d]+/gi) ?? ['root'];
  return route.method.toLowerCase() + words.map((word) => word[0]?.toUpperCase() + word.slice(1)).join('');
}

/** All of a query is text, so a parameter is described as what that text stands for. */
function queryParameter(name: string, schema: z.ZodType) {
  const absent = schema.safeParse(undefined);
  const { anyOf, ...rest } = jsonSchemaOf(schema);
  const isFlag = schema.safeParse('true').data === true;
  return {
    name,
    in: 'query',
    required: !absent.success,
    schema: isFlag ? { type: 'boolean', default: absent.data } : { ...anyOf?.[0], ...rest },
  };
}

function requestBody({ url, body }: Route) {
  if (!body) return undefined;
  const inner = body instanceof z.ZodOptional ? (body.unwrap() as z.ZodType) : body;
  const schema = inner === riverDocument ? reference('River') : jsonSchemaOf(inner);
  const type = url.endsWith('/_changes') ? 'application/x-ndjson' : JSON_TYPE;
  return { required: inner === body, content: { [type]: { schema } } };
}

function operation(route: Route) {
  const names = templateOf(route).match(/(?<=\{)\w+/g) ?? [];
  return {
    operationId: operationId(route),
    summary: route.summary,
    security: route.open ? [] : undefined,
    parameters: [
      ...names.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...Object.entries({ ...route.query, pretty: flag() }).map(([name, schema]) =>
        queryParameter(name, schema),
      ),
    ],
    requestBody: requestBody(route),
    responses: responsesOf(route),
  };
}

/** Made from the schemas that check requests and type replies, so they cannot drift apart. */
export function openApiDocument(routes: Route[]) {
  const paths: Record<string, object> = {};
  for (const route of routes) {
    const path = templateOf(route);
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: operation(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'grid-river', version: VERSION },
    // The empty alternative is a sidecar without --token.
    security: [{ token: [] }, {}],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: { River: riverJsonSchema(), ...replyComponents() },
    },
  };
}
