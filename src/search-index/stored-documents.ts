import { MAX_ID_BYTES } from '../document/entry.ts';
import { type KeyMapping, SAME_AS_KEY } from '../document/key-mapping.ts';
import { chunks } from '../support/batches.ts';
import { ReadPreference } from './read-preference.ts';
import { ReplyTooLarge, type SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

export interface StoredDocument {
  /** The key that it stands for, which `index.id` may make differ from its `_id`. */
  id: string;
  /** No key has its `_id`, so `id` is that. */
  isForeign?: true;
  /** That of each copy, with empty text for none. Undefined for a single copy without a routing. */
  routings?: string[];
  /** Undefined where it was not asked for, or the index keeps none. */
  source: Buffer | undefined;
  version?: number;
  /** For a write that must fail if someone else wrote first. Only `get` gives it. */
  condition?: { if_seq_no?: number; if_primary_term?: number };
}

type Hit = {
  _id: string;
  _routing?: string;
  _source?: number;
  _version?: number;
  _seq_no?: number;
  _primary_term?: number;
  sort?: unknown[];
  found?: boolean;
};
type Page = { _scroll_id: string; hits: { hits: Hit[] } };

const KEEP_ALIVE = '5m';
export const PAGE_DOCUMENTS = 2000;
const PAGE_BYTES = 4 * 1024 * 1024;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;

/** A query for the documents that were written with a routing. */
export const ROUTED = { exists: { field: '_routing' } };

export function isValidId(id: string): boolean {
  return id.length > 0 && (id.length * 3 <= MAX_ID_BYTES || Buffer.byteLength(id) <= MAX_ID_BYTES);
}

/** One document for each id, with the routings of all its copies. */
export function mergeCopies(documents: StoredDocument[]): Map<string, StoredDocument> {
  const merged = new Map<string, StoredDocument>();
  for (const document of documents) {
    const other = merged.get(document.id);
    const routings = other && [...new Set([...(other.routings ?? ['']), ...(document.routings ?? [''])])];
    merged.set(document.id, other ? { ...other, routings } : document);
  }
  return merged;
}

/** Those of a walk's page that lie within a river's keys. */
export const ownOf = (page: StoredDocument[], grid: { covers(id: string): boolean }) =>
  page.filter(({ id, isForeign }) => !isForeign && grid.covers(id));

/** Reads what an index holds. Its ids are the keys of the grid. */
export class StoredDocuments {
  /** The most that a reconcile walks between two checkpoints. An index no larger is read in one piece. */
  readonly rangeDocuments: number = 20_000;
  private readonly client: SearchClient;
  private readonly index: string;
  private readonly preference: ReadPreference;
  protected readonly ids: KeyMapping;

  constructor(client: SearchClient, index: string, ids: KeyMapping = SAME_AS_KEY) {
    this.client = client;
    this.index = index;
    this.preference = new ReadPreference(client, index);
    this.ids = ids;
  }

  async refresh(): Promise<void> {
    await this.client.json({ method: 'POST', path: [this.index, '_refresh'] });
  }

  async count(query?: unknown): Promise<number> {
    const body = query ? { query } : undefined;
    const { count } = await this.client.json<{ count: number }>({
      method: 'POST',
      path: [this.index, '_count'],
      query: { preference: await this.preference.resolve() },
      body,
    });
    return count;
  }

  /** The highest `_seq_no` of any shard as of the last refresh, or -1. Undefined if the index has no sequence numbers. */
  async lastSeqNo(): Promise<number | undefined> {
    try {
      const { sequenceNumbers } = await this.searchLatestFirst({ size: 1 });
      return sequenceNumbers[0] ?? -1;
    } catch (error) {
      if (error instanceof SearchError && error.message.includes('disable_sequence_numbers'))
        return undefined;
      throw error;
    }
  }

  /** Returns at most `size` documents as of the last refresh, chosen at random and without their sources. */
  async sampleDocuments(size: number): Promise<StoredDocument[]> {
    const query = { function_score: { random_score: {} } };
    return (await this.search({ query, size, _source: false, track_total_hits: false })).documents;
  }

  /** The ids that the index lacked at its last refresh. */
  async lacking(ids: string[]): Promise<string[]> {
    const values = this.documentIds(ids);
    const query = { ids: { values } };
    const count = values.length > 0 ? await this.count(query) : 0;
    if (count === 0) return ids;
    if (count === values.length) return ids.filter((id) => !this.canHold(id));
    const { documents } = await this.search({ query, size: values.length, _source: false });
    const held = new Set(documents.map(({ id }) => id));
    return ids.filter((id) => !held.has(id));
  }

  /** The ids that have a document now, refreshed or not. */
  async existing(ids: string[]): Promise<string[]> {
    return [...(await this.get(ids, false)).keys()];
  }

  /** As they are now, refreshed or not. */
  async get(ids: string[], withSource = true): Promise<Map<string, StoredDocument>> {
    const found = new Map<string, StoredDocument>();
    for await (const part of this.getInParts(ids, withSource))
      for (const document of part) found.set(document.id, document);
    return found;
  }

  /** Like `get`, in parts of bounded size. */
  async *getInParts(ids: string[], withSource: boolean): AsyncGenerator<StoredDocument[]> {
    const valid = ids.filter((id) => this.canHold(id));
    const body = valid.length > 0 && (await this.locate(valid));
    if (!body) return;
    const response = await this.client
      .jsonWithSources<{ docs: Hit[] }>(
        { method: 'POST', path: [this.index, '_mget'], query: { _source: withSource }, body },
        valid.length > 1 ? MAX_REPLY_BYTES : Infinity,
      )
      .catch((error) => (error instanceof ReplyTooLarge ? undefined : Promise.reject(error)));
    if (!response) {
      for (const half of chunks(valid, Math.ceil(valid.length / 2))) yield* this.getInParts(half, withSource);
      return;
    }
    const { reply, sources } = response;
    const copies = reply.docs
      .filter((hit) => hit.found)
      .map((hit) => ({
        ...this.documentOf(hit, sources),
        condition: { if_seq_no: hit._seq_no, if_primary_term: hit._primary_term },
      }));
    yield [...mergeCopies(copies).values()];
  }

  /**
   * Every document as of the last refresh. A scroll's page size is fixed, so with sources it is chosen from a
   * sample, and the walk fails with ReplyTooLarge if a page proves too large even so.
   */
  async *walk(withSource: boolean, query?: object, withVersion = false): AsyncGenerator<StoredDocument[]> {
    let scrollId: string | undefined;
    try {
      const size = withSource ? await this.pageSize() : PAGE_DOCUMENTS;
      const body = { size, query, sort: ['_doc'], _source: withSource, version: withVersion };
      let next = this.search(body, KEEP_ALIVE);
      for (;;) {
        const page = await next;
        scrollId = page.scrollId;
        if (page.documents.length === 0) return;
        next = this.readPage(['_search', 'scroll'], { scroll: KEEP_ALIVE, scroll_id: scrollId });
        // It is awaited after the yield, if the walk goes on at all.
        next.catch(() => {});
        yield page.documents;
      }
    } finally {
      if (scrollId) {
        this.client
          .json({ method: 'DELETE', path: ['_search', 'scroll'], body: { scroll_id: scrollId } })
          .catch(() => {});
      }
    }
  }

  /**
   * The ids that a query finds, by descending `_seq_no`. One that is written again meanwhile may be left out or
   * repeated. It holds no scroll, which would lapse while its caller waits.
   */
  async *idsLatestFirst(query: object): AsyncGenerator<string[]> {
    for (let after: [number] | undefined; ;) {
      const page = await this.searchLatestFirst({ query, size: PAGE_DOCUMENTS, search_after: after });
      const isLastPage = page.documents.length < PAGE_DOCUMENTS;
      const lowest = page.sequenceNumbers.at(-1) as number;
      // Each shard numbers its own writes, so the page may end among documents with equal numbers. They all go to
      // the next page. An index has at most 1,024 shards, so a full page always holds higher numbers too.
      const documents = isLastPage
        ? page.documents
        : page.documents.slice(0, page.sequenceNumbers.indexOf(lowest));
      if (documents.length > 0) yield documents.filter(({ isForeign }) => !isForeign).map(({ id }) => id);
      if (isLastPage) return;
      after = [lowest + 1];
    }
  }

  /** The documents that someone wrote with a routing, and that the river's writes therefore miss. */
  unreachable(): AsyncIterable<StoredDocument[]> | [] {
    return this.walk(false, ROUTED);
  }

  canHold(id: string): boolean {
    return isValidId(this.ids.nameOf(id));
  }

  /** The body of an `_mget` for these ids, or undefined if there is nothing to ask for. */
  protected async locate(ids: string[]): Promise<object | undefined> {
    return { ids: this.documentIds(ids) };
  }

  protected documentIds(ids: string[]): string[] {
    return [...new Set(ids.map(this.ids.nameOf).filter(isValidId))];
  }

  private documentOf({ _id, _routing, _source, _version }: Hit, sources: Buffer[]): StoredDocument {
    const id = this.ids.keyOf(_id);
    const document: StoredDocument = { id: id ?? _id, source: sources[_source ?? -1], version: _version };
    if (id === undefined) document.isForeign = true;
    if (_routing) document.routings = [_routing];
    return document;
  }

  private async pageSize(): Promise<number> {
    const { documents } = await this.search({ size: 10, sort: ['_doc'] });
    const largest = Math.max(1, ...documents.map(({ source }) => source?.length ?? 0));
    return Math.min(PAGE_DOCUMENTS, Math.ceil(PAGE_BYTES / largest));
  }

  private async searchLatestFirst(body: object) {
    const options = { sort: [{ _seq_no: 'desc' }], _source: false, track_total_hits: false };
    const { documents, hits } = await this.search({ ...body, ...options });
    return { documents, sequenceNumbers: hits.map(({ sort }) => Number(sort?.[0])) };
  }

  protected async search(body: object, scroll?: string) {
    const preference = await this.preference.resolve();
    return this.readPage([this.index, '_search'], body, {
      scroll,
      preference,
      allow_partial_search_results: false,
    });
  }

  private async readPage(path: string[], body: object, query = {}) {
    const { reply, sources } = await this.client.jsonWithSources<Page>(
      { method: 'POST', path, query, body },
      MAX_REPLY_BYTES,
    );
    const documents = reply.hits.hits.map((hit) => this.documentOf(hit, sources));
    return { scrollId: reply._scroll_id, documents, hits: reply.hits.hits };
  }
}
