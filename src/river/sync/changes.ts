import { z } from 'zod';
import type { Counters } from '../../counters/counters.ts';
import { MAX_ID_BYTES } from '../../document/entry.ts';
import { Refusal } from '../../support/refusal.ts';
import { numeric } from '../../support/settings.ts';
import { checked } from '../../support/validation.ts';
import type { Generation } from './generation.ts';
import type { Source, SubmittedRequest } from './source/source.ts';

const AN_ID = `must be text of 1 to ${MAX_ID_BYTES} bytes, or a whole number`;
/** A time in microseconds would outrank every later request. */
const LATEST_TIMESTAMP = 1e14;
const A_TIME = 'must be a whole number of milliseconds since 1970, such as 1767225600000';
export const idSchema = z
  .union([z.string(), z.int(), z.bigint()], AN_ID)
  .transform(String)
  .refine((id) => id !== '' && Buffer.byteLength(id) <= MAX_ID_BYTES && id.isWellFormed(), AN_ID);
export const changeSchema = z.strictObject({
  op: z.enum(['add', 'delete']),
  id: idSchema,
  doc: z.unknown().optional(),
  timestamp: numeric(z.int(A_TIME).min(0, A_TIME).max(LATEST_TIMESTAMP, A_TIME)).nullish(),
});

/** A change request. `timestamp` is in epoch milliseconds; without one it is the time of arrival. */
export interface Change {
  op: 'add' | 'delete';
  id: string | number | bigint;
  doc?: object;
  timestamp?: number;
}

function requestOf(change: unknown, source: Source): SubmittedRequest {
  const { op, id, doc, timestamp } = checked(changeSchema, change);
  return {
    op,
    id,
    timestamp: timestamp ?? undefined,
    document: op === 'add' ? source.documentOf(doc) : undefined,
  };
}

/** Checks all the changes, each given as its place and a way to read it, and only then stores them. */
export async function submit(
  { running, counters }: { running: [Generation, ...Generation[]]; counters: Counters },
  changes: [place: string, read: () => unknown][],
) {
  const [live, rebuild] = running;
  const requests = changes.map(([place, read]) => {
    try {
      return requestOf(read(), live.source);
    } catch (error) {
      throw new Refusal(
        400,
        'invalid_change',
        `${place}: ${(error as Error).message.replace('at line 1, column', 'at column')}. None of the requests was stored.`,
      );
    }
  });
  const { superseded, coalesced } = await live.source.accept(requests, live.targets);
  await rebuild?.source.accept(requests, rebuild.targets);
  counters.increment('events', requests.length);
  counters.increment('coalesced', coalesced + superseded);
  return { accepted: requests.length, superseded };
}
