import { z } from 'zod';
import { flushReply } from '../replies/rivers.ts';
import { explainDelay, statusOf } from '../river/inspect/status.ts';
import { idSchema } from '../river/sync/changes.ts';
import { flush } from '../river/sync/flush.ts';
import type { Sidecar } from '../sidecar.ts';
import { duration } from '../support/settings.ts';
import { checked } from '../support/validation.ts';
import { route } from './route.ts';

const MAX_IDS = 10_000;
/** Room for as many of the longest ids. */
const MAX_FLUSH_BYTES = 6 * 1024 * 1024;
const flushBody = z.strictObject({ ids: z.array(idSchema).max(MAX_IDS).optional() });
/** Checked first, so that a longer list is refused without a look at its items. */
const boundedBody = z.looseObject({
  ids: z
    .array(z.unknown())
    .max(MAX_IDS, `must hold at most ${MAX_IDS} ids. Send several calls, or none of the ids`)
    .optional(),
});

export const flushRoutes = ({ registry, services }: Sidecar) => [
  route({
    method: 'POST',
    url: '/_river/:name/_flush',
    summary:
      'Wait until search shows all that changed before the call, or only the ids in the body, bar the failures that the reply counts; 408 says why not',
    query: { timeout: duration('1ms', '1d').prefault('30s') },
    body: flushBody.optional(),
    bodyLimit: MAX_FLUSH_BYTES,
    usesMemoryBudget: true,
    reply: flushReply,
    async handle({ params: { name }, query, json, reserveIds, signal }) {
      const body = checked(boundedBody, json() ?? {});
      reserveIds(body.ids?.length ?? 0);
      const { failures } = await flush({
        ...checked(flushBody, body),
        store: services.store,
        findRiver: () => registry.find(name, { orLastKnown: false }),
        explainDelay: async (error) =>
          explainDelay(await statusOf(services, await registry.find(name)), error),
        timeoutMs: query.timeout,
        abandoned: signal,
      });
      return { name, result: 'flushed', failures };
    },
  }),
];
