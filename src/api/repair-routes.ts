import { z } from 'zod';
import { type Explanation, explanation, failureList, verifyReply } from '../replies/inspection.ts';
import { jobStarted } from '../replies/jobs.ts';
import { reconcileReply, retryReply } from '../replies/rivers.ts';
import { explain } from '../river/inspect/explain.ts';
import { listFailures } from '../river/inspect/failures.ts';
import { noRebuild } from '../river/rebuild/rebuilds.ts';
import type { River } from '../river/registry/river.ts';
import { requestReconcile, retryFailures } from '../river/sync/repair.ts';
import type { Sidecar } from '../sidecar.ts';
import { plural } from '../support/plural.ts';
import { wholeNumber } from '../support/settings.ts';
import { flag, route } from './route.ts';

function generationOf(river: River, { rebuild }: { rebuild: boolean }) {
  const generation = rebuild ? river.rebuild : river.current;
  if (!generation) throw noRebuild();
  return generation;
}

export const repairRoutes = ({ registry, verification, jobs }: Sidecar) => [
  route({
    method: 'GET',
    url: '/_river/:name/_failures',
    summary: 'The entries that cannot be indexed, with their reasons, newest first',
    query: {
      from: wholeNumber(0, 1_000_000).default(0),
      size: wholeNumber(0, 10_000).default(100),
      rebuild: flag(),
    },
    reply: failureList,
    async handle({ params, query }) {
      return listFailures(generationOf(await registry.find(params.name), query).targets, query);
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_failures/_retry',
    summary: 'Read the failed entries again',
    reply: retryReply,
    async handle({ params }) {
      const { running } = await registry.find(params.name);
      const counts = await Promise.all(running.map(({ targets }) => retryFailures(targets)));
      return { retried: counts.reduce((sum, count) => sum + count) };
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_verify',
    summary: 'Compare the index with the grid, and optionally start a repair; with wait=false, as a job',
    query: { repair: flag(), wait: flag(true) },
    reply: verifyReply,
    otherReplies: { 202: jobStarted },
    async handle({ params: { name }, query: { repair, wait }, signal, reply }) {
      if (wait) return verification.verify(name, repair, signal);
      await verification.checkPossible(name);
      reply.code(202);
      return jobs.submitVerify(name, { repair });
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_reconcile',
    summary: 'Start a reconcile, optionally one that releases held deletes',
    query: { allow_deletes: flag() },
    status: 202,
    reply: reconcileReply,
    async handle({ params: { name }, query }) {
      const { running, history } = await registry.find(name);
      const releasedDeletes = await requestReconcile(running, query.allow_deletes);
      if (query.allow_deletes)
        history.record({
          kind: 'river',
          message: `A reconcile was requested that releases ${plural(releasedDeletes, 'held delete')}`,
        });
      return { name, result: 'reconciling', releasedDeletes };
    },
  }),
  route({
    method: 'GET',
    url: '/_river/:name/_explain/*',
    summary:
      "One id's entry, the document it makes, the indexed document, and any pending request or failure",
    query: { rebuild: flag() },
    reply: explanation,
    handle: async ({ params, query }) =>
      explain(generationOf(await registry.find(params.name), query), params['*']) as Promise<Explanation>,
  }),
  route({
    method: 'GET',
    url: '/_river/:name/_explain',
    summary: 'The same for any id, such as one that a path cannot carry',
    query: { id: z.string('must be the id to explain'), rebuild: flag() },
    reply: explanation,
    handle: async ({ params, query }) =>
      explain(generationOf(await registry.find(params.name), query), query.id) as Promise<Explanation>,
  }),
];
