import { z } from 'zod';
import { discover } from '../discovery/discover.ts';
import { gridTypes } from '../grid-listener/grid-types.ts';
import { discovery, searchReply } from '../replies/discovery.ts';
import type { TargetDefinition } from '../river/definition/definition.ts';
import { search } from '../river/inspect/search.ts';
import type { Sidecar } from '../sidecar.ts';
import { CallLimit } from '../support/call-limit.ts';
import { wholeNumber } from '../support/settings.ts';
import { route } from './route.ts';

const source = z.looseObject({ type: z.enum(Object.keys(gridTypes)).optional() }).optional();

export function discoveryRoutes({ registry, services }: Sidecar) {
  const [discoveries, searches] = [new CallLimit('_discover'), new CallLimit('_search')];
  return [
    route({
      method: 'POST',
      url: '/_discover',
      summary:
        "Sample a source, named by a river's type and section, and propose a river for each family of its keys; writes nothing",
      body: source,
      reply: discovery,
      handle: ({ json, signal }) =>
        discoveries.run(() => discover(services.gridContext, json(), signal), signal),
    }),
    route({
      method: 'GET',
      url: '/_river/:name/_search',
      summary: "Try a search of a river's main index, in the query string syntax",
      query: {
        q: z.string().max(1000, 'must have at most 1000 characters').default(''),
        size: wholeNumber(0, 100).default(10),
      },
      reply: searchReply,
      async handle({ params, query, signal }) {
        const [{ index }] = (await registry.find(params.name)).current.definition.targets as [
          TargetDefinition,
        ];
        return searches.run(() => search(services.search, index.index, query.q, query.size), signal);
      },
    }),
  ];
}
