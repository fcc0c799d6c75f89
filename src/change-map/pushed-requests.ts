import type { Reading } from '../document/entry.ts';
import { chunksByWeight } from '../support/batches.ts';
import { MAX_CHUNK_BYTES, type ReadBudget } from '../support/read-budget.ts';
import { ADMISSION_TIMEOUT_MS, offerUntilAdmitted } from './admission.ts';
import type { ChangeMap } from './change-map.ts';

export const PUSHED_BYTES_CAP = 256 * 1024 * 1024;
/** A late request loses to a newer one for this long, unless that many other ids were pushed meanwhile. */
const ORDERING_WINDOW = { ms: 10 * 60_000, ids: 1_000_000 };
/** A read returns at least one document, so it may exceed its reservation by that one. */
const MIN_READ_BYTES = 16 * 1024;

export interface PushedRequest {
  id: string;
  timestamp?: number;
  /** JSON text; none for a delete. */
  document?: string;
}

type PushReply = { full?: true; storedCount: number; superseded: number; coalesced: number };

/**
 * `arrival` is drawn once for all the maps that get these requests, so that all put them in the same order.
 * `full`: some were not stored, because the map is at a cap or its memory budget stayed exhausted.
 */
export async function storePushed(map: ChangeMap, requests: PushedRequest[], arrival: number) {
  const totals = { full: false, superseded: 0, coalesced: 0 };
  const offer = async (remaining: PushedRequest[]) => {
    // A script's arguments take memory in Redis too.
    const maxBytes = await map.scripts.memoryBudget.getMapBudget();
    const [offered = []] = chunksByWeight(remaining, ({ document }) => document?.length ?? 0, maxBytes / 2);
    const args = offered.flatMap(({ id, timestamp, document }) => [id, timestamp ?? '', document ?? '']);
    const reply = await map.scripts
      .run<PushReply>('push', [PUSHED_BYTES_CAP, ORDERING_WINDOW.ms, ORDERING_WINDOW.ids, arrival, ...args])
      .finally(() => map.work.tell());
    if (reply.full) {
      totals.full = true;
      return [];
    }
    totals.superseded += reply.superseded;
    totals.coalesced += reply.coalesced;
    return remaining.slice(reply.storedCount);
  };
  if (!(await offerUntilAdmitted(requests, offer, { timeoutMs: ADMISSION_TIMEOUT_MS }))) totals.full = true;
  return totals;
}

/** Like a Grid's read, but also names the ids that have nothing left to write: those are not absent. */
export async function* readPushed(map: ChangeMap, ids: string[], budget?: ReadBudget) {
  for (let unread = ids; unread.length > 0;) {
    const maxBytes = (await budget?.reserveChunk(MIN_READ_BYTES)) ?? MAX_CHUNK_BYTES;
    const documents = await map.scripts.run<(string | null)[]>('readPushed', [
      maxBytes,
      JSON.stringify(unread),
    ]);
    const readings: Reading[] = [];
    const written: string[] = [];
    for (const [at, document] of documents.entries()) {
      const id = unread[at] as string;
      if (document === null) written.push(id);
      else if (document === '') readings.push({ id, state: 'absent' });
      else readings.push({ id, state: 'present', value: { kind: 'json', bytes: Buffer.from(document) } });
    }
    unread = unread.slice(documents.length);
    yield { readings, written };
    // This generator references both arrays while it waits for the next reservation.
    documents.length = readings.length = 0;
  }
}
