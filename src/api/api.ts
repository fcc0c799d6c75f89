import { type FastifyInstance, fastify, type RouteGenericInterface } from 'fastify';
import { z } from 'zod';
import { stringifyJson } from '../document/json.ts';
import { prettyJson } from '../document/pretty-json.ts';
import type { Sidecar } from '../sidecar.ts';
import { Refusal } from '../support/refusal.ts';
import { checked } from '../support/validation.ts';
import { accessCheck } from './access.ts';
import { createBodyReservationHook, findCallMemory } from './call-memory.ts';
import { dashboardRoutes } from './dashboard-routes.ts';
import { discoveryRoutes } from './discovery-routes.ts';
import { doctorRoutes } from './doctor-routes.ts';
import { embedRoutes } from './embed-routes.ts';
import { errorSender } from './errors.ts';
import { flushRoutes } from './flush-routes.ts';
import { healthRoutes } from './health-routes.ts';
import { historyRoutes } from './history-routes.ts';
import { jobRoutes } from './job-routes.ts';
import { metricsRoutes } from './metrics-routes.ts';
import { OpenCalls } from './open-calls.ts';
import { openApiRoutes } from './openapi-routes.ts';
import { limitRate } from './rate-limit.ts';
import { rebuildRoutes } from './rebuild-routes.ts';
import { repairRoutes } from './repair-routes.ts';
import { riverRoutes } from './river-routes.ts';
import { bodyJson, bodyText, type Call, flag, MAX_BODY_BYTES, type Route } from './route.ts';

function addRoute(
  api: FastifyInstance,
  sidecar: Sidecar,
  calls: OpenCalls,
  { method, url, bodyLimit, open, usesMemoryBudget, ...route }: Route,
): void {
  const querySchema = z.strictObject({ ...route.query, pretty: flag() });
  api.route<RouteGenericInterface, Pick<Route, 'open'>>({
    method,
    url,
    bodyLimit,
    config: { open },
    preParsing: usesMemoryBudget ? createBodyReservationHook(sidecar) : [],
    async handler(request, reply) {
      const query = checked(querySchema, { ...(request.query as object) });
      if (query.pretty) reply.type('application/json').serializer((body: unknown) => `${prettyJson(body)}\n`);
      const memory = findCallMemory(request);
      const handle = (signal: AbortSignal) =>
        route.handle({
          params: request.params as Call<unknown>['params'],
          query,
          text: () => bodyText(request),
          json: () => bodyJson(request),
          reserveIds: (idCount) => memory?.reserveIds(idCount),
          signal,
          reply: reply.code(route.status ?? 200),
        });
      return calls.run(reply, (signal) =>
        memory ? memory.runHandler(() => handle(signal)) : handle(signal),
      );
    },
  });
}

/** The routes that read or change what the group has stored. */
const GROUP_ROUTES = /^\/_(river|jobs)\b/;

export async function createApi(sidecar: Sidecar): Promise<FastifyInstance> {
  const sendError = errorSender(sidecar.services.log);
  const api = fastify({
    https: sidecar.settings.tls ?? null,
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: true,
    // Fastify's own 503 does not have the shape of our errors.
    return503OnClosing: false,
    frameworkErrors: sendError,
    routerOptions: { ignoreTrailingSlash: true, maxParamLength: 2000 },
  });
  const calls = new OpenCalls(sidecar.signal);
  api.addHook('preClose', () => calls.awaitReplies());
  await limitRate(api, sidecar.settings.rateLimit);
  api.addHook('onRequest', accessCheck(sidecar.settings.token));
  api.addHook('onRequest', async ({ routeOptions }) => {
    const { olderSidecars } = sidecar.services.store;
    if (olderSidecars && GROUP_ROUTES.test(routeOptions.url ?? '')) throw olderSidecars.toRefusal();
  });
  // Plain `curl -d` calls its body a form, so the type is not looked at.
  api.removeAllContentTypeParsers();
  api.addHook('onRequest', async ({ headers }) => {
    if (headers['content-type'] !== undefined) headers['content-type'] = 'application/octet-stream';
  });
  api.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  api.setReplySerializer((body) => stringifyJson(body));
  api.setErrorHandler(sendError);
  api.setNotFoundHandler(({ method }) => {
    throw new Refusal(
      404,
      'no_such_route',
      `There is no such route for ${method}. GET /openapi.json lists the routes.`,
    );
  });
  const routes = [
    dashboardRoutes,
    healthRoutes,
    riverRoutes,
    discoveryRoutes,
    embedRoutes,
    flushRoutes,
    historyRoutes,
    repairRoutes,
    rebuildRoutes,
    jobRoutes,
    metricsRoutes,
    doctorRoutes,
  ].flatMap((routesOf): Route[] => routesOf(sidecar));
  for (const route of [...routes, ...openApiRoutes(routes)]) addRoute(api, sidecar, calls, route);
  return api;
}
