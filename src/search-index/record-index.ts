import { timings } from '../support/timings.ts';
import { pause } from '../support/waiting.ts';
import { createIndex } from './create-index.ts';
import { createSequenceNumberError, INTERNAL_INDEX_SETTINGS } from './internal-index.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

export interface Versioned<T> {
  record: T;
  /** For a write that must fail if someone else wrote first. */
  version: { if_seq_no: number; if_primary_term: number };
}

/** A new index answers searches with a 503 until its shard has started. */
const SHARD_START = { retries: 4, waitMs: 250 };

const isMissingIndex = (error: unknown) =>
  error instanceof SearchError && error.type === 'index_not_found_exception';

/** A small index used as a store of records by name, with compare-and-set. */
export class RecordIndex<T extends { updated: number }> {
  /** As the last `get` found it. */
  private exists = false;
  private readonly client: SearchClient;
  private readonly index: string;
  readonly capacity: number;

  constructor(client: SearchClient, index: string, capacity: number) {
    this.client = client;
    this.index = index;
    this.capacity = capacity;
  }

  async get(name: string): Promise<Versioned<T> | undefined> {
    type Hit = { found: boolean; _source: T; _seq_no: number; _primary_term: number };
    // Unlike a plain GET, this answers 200 for a missing record, so a proxy's 404 cannot pass for one.
    const reply = await this.client
      .json<{ docs: [Hit] }>({
        method: 'POST',
        path: [this.index, '_mget'],
        body: { ids: [name] },
        timeoutMs: timings.searchMetadataTimeoutMs,
      })
      .catch((error) => (isMissingIndex(error) ? undefined : Promise.reject(error)));
    this.exists = reply !== undefined;
    if (!reply) return undefined;
    const [{ found, _source, _seq_no, _primary_term }] = reply.docs;
    return found
      ? { record: _source, version: { if_seq_no: _seq_no, if_primary_term: _primary_term } }
      : undefined;
  }

  /** When each record that is not marked `deleted` was last updated. */
  async list(retries = SHARD_START.retries): Promise<Map<string, number>> {
    try {
      const { hits } = await this.client.json<{ hits: { hits: { _id: string; _source: T }[] } }>({
        method: 'POST',
        path: [this.index, '_search'],
        query: { allow_partial_search_results: false },
        body: {
          size: 2 * this.capacity,
          _source: ['updated'],
          query: { bool: { must_not: { term: { deleted: true } } } },
        },
        timeoutMs: timings.searchMetadataTimeoutMs,
      });
      return new Map(hits.hits.map(({ _id, _source }) => [_id, _source.updated]));
    } catch (error) {
      if (isMissingIndex(error)) return new Map();
      if (retries === 0 || !(error instanceof SearchError) || error.status !== 503) throw error;
      await pause(SHARD_START.waitMs);
      return this.list(retries - 1);
    }
  }

  /** False if the record changed since `version`, or without one, if it exists. */
  async put(name: string, record: T, version?: Versioned<T>['version']): Promise<boolean> {
    // Without this check the write would have no condition, and could overwrite that of another sidecar.
    if (version && !(version.if_seq_no >= 0)) throw createSequenceNumberError(this.index);
    if (!version && !this.exists) await this.create();
    const query = { refresh: true, ...(version ?? { op_type: 'create' }) };
    try {
      await this.client.json({ method: 'PUT', path: [this.index, '_doc', name], query, body: record });
      return true;
    } catch (error) {
      if (error instanceof SearchError && error.status === 409) return false;
      throw error;
    }
  }

  private async create(): Promise<void> {
    const body = {
      settings: { ...INTERNAL_INDEX_SETTINGS, 'index.auto_expand_replicas': '0-2' },
      mappings: { dynamic: false, properties: { deleted: { type: 'boolean' } } },
    };
    try {
      await createIndex(this.client, this.index, body);
    } catch (error) {
      if (!(error instanceof SearchError) || error.type !== 'resource_already_exists_exception') throw error;
    }
  }
}
