import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance } from 'fastify';
import { Refusal } from '../support/refusal.ts';

/** A busy sidecar must not be taken for a dead one. */
const PROBES = ['/healthz', '/readyz'];

/** Counts before the token is checked or the body is read, so it bounds guesses and unknown routes too. */
export async function limitRate(api: FastifyInstance, perSecond: number): Promise<void> {
  if (perSecond === 0) return;
  await api.register(rateLimit, { global: false, max: perSecond, timeWindow: 1000 });
  const count = api.createRateLimit();
  api.addHook('onRequest', async (request) => {
    if (PROBES.includes(request.routeOptions.url ?? '')) return;
    const verdict = await count(request);
    if (verdict.isAllowed || !verdict.isExceeded) return;
    throw new Refusal(
      429,
      'too_many_requests',
      `This address has sent more than ${perSecond} requests in a second. Slow down, send many changes in one request, or raise --rate-limit.`,
    );
  });
}
