import { acknowledgement } from '../replies/common.ts';
import { pruneReply } from '../replies/rivers.ts';
import { cancelRebuild, forceSwap, reindex, removePrevious, rollBack } from '../river/rebuild/rebuilds.ts';
import type { Sidecar } from '../sidecar.ts';
import { wholeNumber } from '../support/settings.ts';
import { riverDocument } from './river-routes.ts';
import { flag, route } from './route.ts';

export const rebuildRoutes = ({ registry, services }: Sidecar) => [
  route({
    method: 'POST',
    url: '/_river/:name/_reindex',
    summary: 'Build a new index beside the live one and swap it in, optionally from a new river document',
    query: { force: flag() },
    body: riverDocument.optional(),
    status: 202,
    reply: acknowledgement('rebuilding'),
    async handle({ params: { name }, query, json }) {
      await reindex(registry, services, name, json(), query.force);
      return { name, result: 'rebuilding' };
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_swap',
    summary: 'Let the running rebuild swap even if search loses documents; it never starts one',
    query: { revision: wholeNumber(1, Number.MAX_SAFE_INTEGER).optional() },
    status: 202,
    reply: acknowledgement('rebuilding'),
    async handle({ params: { name }, query }) {
      await forceSwap(registry, name, query.revision);
      return { name, result: 'rebuilding' };
    },
  }),
  route({
    method: 'DELETE',
    url: '/_river/:name/_reindex',
    summary: 'Cancel a reindex or a rollback',
    reply: acknowledgement('cancelled'),
    async handle({ params: { name } }) {
      await cancelRebuild(registry, name);
      return { name, result: 'cancelled' };
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_rollback',
    summary: 'Catch the previous index up and swap it back in, with its river document',
    query: { force: flag() },
    status: 202,
    reply: acknowledgement('rebuilding'),
    async handle({ params: { name }, query }) {
      await rollBack(registry, name, query.force);
      return { name, result: 'rebuilding' };
    },
  }),
  route({
    method: 'DELETE',
    url: '/_river/:name/_previous',
    summary: 'Delete the indices kept for a rollback',
    reply: pruneReply,
    handle: async ({ params: { name } }) => ({ name, removed: await removePrevious(registry, name) }),
  }),
];
