import { embedReply } from '../replies/rivers.ts';
import { embedQuery, embedRequest } from '../river/inspect/embed.ts';
import type { Sidecar } from '../sidecar.ts';
import { CallLimit } from '../support/call-limit.ts';
import { checked } from '../support/validation.ts';
import { route } from './route.ts';

export function embedRoutes({ registry, services }: Sidecar) {
  // For each river, so that one slow model holds up no other's queries.
  const limits = new WeakMap<object, CallLimit>();
  return [
    route({
      method: 'POST',
      url: '/_river/:name/_embed',
      summary: "The vector of a query's text, by the model of the river's embed step",
      body: embedRequest,
      reply: embedReply,
      async handle({ params, json, signal }) {
        const request = checked(embedRequest, json() ?? {});
        const river = await registry.find(params.name);
        const limit = limits.get(river) ?? new CallLimit('_embed', { atOnce: 16, mostWaiting: 200 });
        limits.set(river, limit);
        return limit.run(() => embedQuery(services.models, river.current.definition, request), signal);
      },
    }),
  ];
}
