import { z } from 'zod';
import { parseJson, parseKeepingSpelling } from '../document/json.ts';
import { hasTooManyValues, TOO_MANY_VALUES } from '../document/nesting.ts';
import { acknowledgement } from '../replies/common.ts';
import { type PreviewReply, previewReply } from '../replies/inspection.ts';
import { changesReply, plan as planReply, registration, storedRiver } from '../replies/rivers.ts';
import { riverList, riverStatus } from '../replies/status.ts';
import { checkRiverName } from '../river/definition/definition.ts';
import { riverSchemas } from '../river/definition/schema.ts';
import { hideSecrets } from '../river/definition/secrets.ts';
import { preview } from '../river/inspect/preview.ts';
import { statusOf } from '../river/inspect/status.ts';
import { plan } from '../river/registry/plan.ts';
import { checkFormat } from '../river/registry/record.ts';
import { register, setPaused, unregister } from '../river/registry/registration.ts';
import type { River } from '../river/registry/river.ts';
import { changeSchema, submit } from '../river/sync/changes.ts';
import type { Sidecar } from '../sidecar.ts';
import { Refusal } from '../support/refusal.ts';
import { wholeNumber } from '../support/settings.ts';
import { flag, route } from './route.ts';

const MAX_CHANGES_BYTES = 20 * 1024 * 1024;

export const riverDocument = z.union([...riverSchemas.values()]);

function shownDocument({ name, record }: River) {
  checkFormat(name, record);
  return hideSecrets(parseJson(record.current.document)) as z.output<typeof storedRiver>;
}

/** The document keeps its numbers as they were spelt; the request's own fields are plain. */
function readChange(line: string): unknown {
  if (/^\s*(\[|\{\s*$)/.test(line))
    throw new Error('each request must be one JSON object on a line of its own, not indented or in a list');
  if (hasTooManyValues(line)) throw new Error(`it ${TOO_MANY_VALUES}`);
  const change = parseJson(line) as { doc?: unknown } | null;
  return change?.doc === undefined
    ? change
    : { ...change, doc: (parseKeepingSpelling(line) as { doc: unknown }).doc };
}

export const riverRoutes = ({ registry, services, previews }: Sidecar) => [
  route({
    method: 'GET',
    url: '/_river',
    summary: 'List the rivers, each with its status',
    reply: riverList,
    handle: async () => ({
      rivers: await Promise.all((await registry.list()).map((river) => statusOf(services, river))),
    }),
  }),
  route({
    method: 'PUT',
    url: '/_river/:name/_meta',
    summary: 'Register a river (201) or replace its document (200)',
    query: { dry_run: flag() },
    body: riverDocument,
    reply: registration,
    otherReplies: { 201: registration },
    async handle({ params: { name }, query, json, reply }) {
      const outcome = await register(registry, services, name, json(), query.dry_run);
      if (outcome.result === 'created' && !query.dry_run) reply.code(201);
      return { name, ...outcome };
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_plan',
    summary: 'Whether a river can take this document in place, or only by a rebuild; changes nothing',
    body: riverDocument,
    reply: planReply,
    handle: ({ params, json }) => plan(registry, services, params.name, json()),
  }),
  route({
    method: 'GET',
    url: '/_river/:name/_meta',
    summary: "A river's document, with secrets hidden",
    reply: storedRiver,
    handle: async ({ params }) => shownDocument(await registry.find(params.name)),
  }),
  route({
    method: 'DELETE',
    url: '/_river/:name',
    summary: 'End a river; its index is kept',
    reply: acknowledgement('deleted'),
    async handle({ params: { name } }) {
      await unregister(registry, name);
      return { name, result: 'deleted' };
    },
  }),
  route({
    method: 'GET',
    url: '/_river/:name/_status',
    summary: "A river's state, lag, problem and counters",
    reply: riverStatus,
    handle: async ({ params }) => statusOf(services, await registry.find(params.name)),
  }),
  ...(['pause', 'resume'] as const).map((verb) =>
    route({
      method: 'POST',
      url: `/_river/:name/_${verb}`,
      summary:
        verb === 'pause'
          ? 'Stop writing to the index; changes are still recorded'
          : 'Write to the index again',
      reply: acknowledgement(`${verb}d`),
      async handle({ params: { name } }) {
        await setPaused(registry, name, verb === 'pause');
        return { name, result: `${verb}d` };
      },
    }),
  ),
  route({
    method: 'POST',
    url: '/_river/_preview',
    summary: 'The documents that a river document would make of real entries; writes nothing',
    query: {
      size: wholeNumber(1, 100).default(10),
      sample: wholeNumber(1, 10_000).default(200),
      river: z.string().optional().describe('The river that the document is for, which need not exist'),
    },
    body: riverDocument,
    reply: previewReply,
    async handle({ query: { river: name, ...sizes }, json, signal }) {
      if (name !== undefined) checkRiverName(name);
      const river = registry.known.find((each) => each.name === name);
      const stored = river && parseJson(river.record.current.document);
      const options = { ...sizes, name, stored, signal };
      return previews.run(() => preview(services, json(), options), signal) as Promise<PreviewReply>;
    },
  }),
  route({
    method: 'POST',
    url: '/_river/:name/_changes',
    summary:
      'Submit change requests, one JSON object a line. On a grid river they ask for those ids to be read again',
    body: changeSchema,
    bodyLimit: MAX_CHANGES_BYTES,
    usesMemoryBudget: true,
    reply: changesReply,
    async handle({ params, text, reserveIds }) {
      const river = await registry.find(params.name);
      const lines = text().split(/\r\n?|\n/);
      reserveIds(lines.length);
      const changes = lines.flatMap((line, at): [string, () => unknown][] =>
        line.trim() ? [[`Request on line ${at + 1}`, () => readChange(line)]] : [],
      );
      if (changes.length > 0) return submit(river, changes);
      throw new Refusal(
        400,
        'invalid_change',
        'The body is empty: send one request a line, such as {"op":"delete","id":"a"}.',
      );
    },
  }),
];
