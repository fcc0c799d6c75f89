import { apiDescription, jsonSchemaFile } from '../replies/sidecar.ts';
import { openApiDocument } from './openapi.ts';
import { riverSchemaFile } from './openapi-schemas.ts';
import { type Route, route } from './route.ts';

/** The routes that describe the given ones, and themselves. */
export function openApiRoutes(described: Route[]): Route[] {
  let document: ReturnType<typeof openApiDocument> | undefined;
  let riverSchema: ReturnType<typeof riverSchemaFile> | undefined;
  const routes: Route[] = [
    route({
      method: 'GET',
      url: '/openapi.json',
      summary: 'This description of the API',
      reply: apiDescription,
      handle: async () => (document ??= openApiDocument([...described, ...routes])),
    }),
    route({
      method: 'GET',
      url: '/river.schema.json',
      summary: 'The JSON Schema of a river document, for editors',
      // Editors send no token, and it says nothing about this installation.
      open: true,
      reply: jsonSchemaFile,
      handle: async () => (riverSchema ??= riverSchemaFile()),
    }),
  ];
  return routes;
}
