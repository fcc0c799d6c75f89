import { randomUUID } from 'node:crypto';
import { SAME_AS_KEY } from '../document/key-mapping.ts';
import { type BulkAction, type BulkItem, bulkBody, toBulkItems } from './bulk-body.ts';
import type { IndexSpec } from './index-spec.ts';
import { parseReply, type SearchClient } from './search-client.ts';
import { describeCause, type ErrorCause, SearchError } from './search-error.ts';
import { isValidId } from './stored-documents.ts';
import { VERSION_LIMIT } from './versions.ts';

export type ItemFault =
  /** The document's own fault: sending it again would not help. */
  | { kind: 'rejected'; reason: string }
  | { kind: 'conflict'; indexVersion: number }
  /** Of a type that is not known, and naming nothing that would fail other documents too. */
  | { kind: 'unexplained'; error: SearchError }
  | { kind: 'outage'; error: SearchError };

export interface BulkTarget {
  /** False for a key that makes no valid `_id`. Naming it would fail the whole request. */
  canHold(id: string): boolean;
  /** Sends one request. Gives the faults by position; any other action succeeded. */
  send(actions: BulkAction[], version: number): Promise<Map<number, ItemFault>>;
  /** Whether the index takes writes just now. It changes nothing. */
  probe(): Promise<boolean>;
}

type BulkReply = { errors: boolean; items: Record<string, { status: number; error?: ErrorCause }>[] };

const NO_ERRORS = Buffer.from('{"errors":false,');
const DOCUMENT_FAULTS = new Set([
  'document_parsing_exception',
  'mapper_parsing_exception',
  'strict_dynamic_mapping_exception',
  'not_x_content_exception',
  'x_content_parse_exception',
  'json_parse_exception',
  'routing_missing_exception',
  'illegal_argument_exception',
]);
/** These come as `illegal_argument_exception` too, but would fail any document. */
const SETUP_FAULTS = /^pipeline with id|^no write index is defined|^only write ops|non-existent pipeline/i;

function classify(status: number, cause: ErrorCause): ItemFault {
  const reason = describeCause(cause);
  if (cause.type === 'version_conflict_engine_exception') {
    const indexVersion = Number(/current version \[(\d+)\][^\]]*\[\d+\]$/.exec(cause.reason ?? '')?.[1] ?? 0);
    if (indexVersion < VERSION_LIMIT) return { kind: 'conflict', indexVersion };
    return {
      kind: 'rejected',
      reason: `another writer gave it a version too high to follow; use _reindex (${reason})`,
    };
  }
  const documentIsAtFault =
    DOCUMENT_FAULTS.has(cause.type ?? '') || cause.header?.processor_type !== undefined;
  if (documentIsAtFault && !SETUP_FAULTS.test(cause.reason ?? '')) return { kind: 'rejected', reason };
  const error = SearchError.refused(status, cause);
  return { kind: !documentIsAtFault && error.mayConcernOneItem ? 'unexplained' : 'outage', error };
}

/** It goes the whole way of a write, up to a condition that cannot hold. */
function probeBody(): Buffer {
  const index = { _id: `grid-river-probe-${randomUUID()}`, if_seq_no: VERSION_LIMIT, if_primary_term: 1 };
  return Buffer.from(`${JSON.stringify({ index })}\n{}\n`);
}

/**
 * Whether the fault of the probe shows that the index takes writes. An ingest pipeline may reject or drop the empty
 * document, and has then shown that it works. A shard without sequence numbers refuses the condition itself.
 */
function isProbeSuccess(fault: ItemFault | undefined): boolean {
  return !fault || !('error' in fault) || fault.error.type === 'o_c_c_not_supported_exception';
}

/**
 * Sends a body of so many items, and gives their faults by position. `require_alias` keeps it from re-creating a
 * deleted index with guessed mappings.
 */
export async function postBulk(
  client: SearchClient,
  { alias, pipeline }: { alias: string; pipeline?: string },
  body: Buffer,
  count: number,
): Promise<Map<number, ItemFault>> {
  const query = { require_alias: true, pipeline, filter_path: 'errors,items.*.status,items.*.error' };
  const reply = await client.bytes({ method: 'POST', path: [alias, '_bulk'], query, bulkBody: body });
  if (reply.subarray(0, NO_ERRORS.length).equals(NO_ERRORS)) return new Map();
  const { items } = parseReply<BulkReply>(reply);
  if (items?.length !== count)
    throw SearchError.refused(502, { reason: `the bulk reply does not list the ${count} actions sent` });
  const faults = new Map<number, ItemFault>();
  for (const [at, item] of items.entries()) {
    const { status, error } = Object.values(item)[0] as BulkReply['items'][number][string];
    // A delete of an absent document is a 404 without an error, and a success.
    if (error || (status >= 300 && status !== 404)) faults.set(at, classify(status, error ?? {}));
  }
  return faults;
}

/** An update that changes nothing and runs no ingest pipeline. Unlike a delete, it is subject to `require_alias`. */
const ALIAS_CHECK = Buffer.from('{"update":{"_id":"grid-river-alias-check"}}\n{"doc":{}}\n');

/**
 * Like `postBulk`, for a body of only deletes. If `alias` is missing, the server would create an empty index of that
 * name for them, and report each document as absent. One more item that requires the alias prevents that.
 */
async function postDeletes(client: SearchClient, alias: string, body: Buffer, count: number) {
  const faults = await postBulk(client, { alias }, Buffer.concat([body, ALIAS_CHECK]), count + 1);
  const checkFault = faults.get(count);
  if (checkFault?.kind === 'outage' && checkFault.error.type === 'index_not_found_exception')
    throw checkFault.error;
  faults.delete(count);
  return faults;
}

/**
 * Returns the first fault of each action, by position. A delete that conflicts with `version` itself has succeeded:
 * its shard holds the new copy or the tombstone of the same batch, and so no older copy.
 */
function collectActionFaults(
  itemsByAction: BulkItem[][],
  itemFaults: Map<number, ItemFault>,
  version: number,
): Map<number, ItemFault> {
  const actionIndices = itemsByAction.flatMap((items, actionIndex) => items.map(() => actionIndex));
  return new Map(
    [...itemFaults]
      .filter(([, fault]) => fault.kind !== 'conflict' || fault.indexVersion !== version)
      .reverse()
      .map(([itemIndex, fault]) => [actionIndices[itemIndex] as number, fault]),
  );
}

export function bulkTarget(
  client: SearchClient,
  alias: string,
  { pipeline, routing, ids = SAME_AS_KEY }: Pick<IndexSpec, 'pipeline' | 'routing' | 'ids'> = {},
): BulkTarget {
  const post = (items: BulkItem[], version: number) => {
    const body = bulkBody(items, version);
    return items.some(({ source }) => source)
      ? postBulk(client, { alias, pipeline }, body, items.length)
      : postDeletes(client, alias, body, items.length);
  };

  return {
    canHold: (id) => isValidId(ids.nameOf(id)),
    async send(actions, version) {
      if (ids === SAME_AS_KEY && routing === undefined) return post(actions, version);
      const items = actions.map((action) => toBulkItems({ ...action, id: ids.nameOf(action.id) }));
      return collectActionFaults(items, await post(items.flat(), version), version);
    },
    probe: () =>
      postBulk(client, { alias, pipeline }, probeBody(), 1).then(
        (faults) => isProbeSuccess(faults.get(0)),
        () => false,
      ),
  };
}
