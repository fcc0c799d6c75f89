import { EVENTS_KEPT } from '../history/history.ts';
import { riverHistory } from '../replies/rivers.ts';
import type { Sidecar } from '../sidecar.ts';
import { wholeNumber } from '../support/settings.ts';
import { route } from './route.ts';

export const historyRoutes = ({ registry }: Sidecar) => [
  route({
    method: 'GET',
    url: '/_river/:name/_history',
    summary: "A river's latest takeovers, gaps, reconciles, holds, rebuilds and problems, newest first",
    query: { size: wholeNumber(1, EVENTS_KEPT).default(EVENTS_KEPT) },
    reply: riverHistory,
    handle: async ({ params, query }) => ({
      events: await (await registry.find(params.name)).history.read(query.size),
    }),
  }),
];
