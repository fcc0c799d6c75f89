import { liveness, readiness } from '../replies/sidecar.ts';
import type { Sidecar } from '../sidecar.ts';
import { Refusal } from '../support/refusal.ts';
import { route } from './route.ts';

export const healthRoutes = (sidecar: Sidecar) => [
  route({
    method: 'GET',
    url: '/healthz',
    summary: 'Liveness: 200 while the process answers',
    open: true,
    reply: liveness,
    handle: async () => ({ status: 'alive' }),
  }),
  route({
    method: 'GET',
    url: '/readyz',
    summary: 'Readiness: 200 when Redis and Elasticsearch are both reachable, else 503 with which is not',
    open: true,
    reply: readiness,
    async handle() {
      const problems = sidecar.readinessProblems;
      if (problems.length === 0) return { status: 'ready' };
      throw new Refusal(503, 'not_ready', problems.map(({ cause, fix }) => `${cause}. ${fix}`).join(' '));
    },
  }),
];
