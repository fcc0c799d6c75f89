import { crc32 } from 'node:zlib';
import { type KeyMapping, SAME_AS_KEY } from '../document/key-mapping.ts';
import { chunksByWeight } from '../support/batches.ts';
import { ProblemError } from '../support/problem.ts';
import { AuxiliarySetup } from './auxiliary-setup.ts';
import { postBulk } from './bulk.ts';
import type { IndexOwner } from './index-claim.ts';
import type { SearchClient } from './search-client.ts';
import { type StoredDocument, StoredDocuments } from './stored-documents.ts';

const BODY_CHARACTERS = 1024 * 1024;
const ATTEMPTS = 5;
/** An empty record only refuses older claims, and none is under way for this long. */
const EMPTY_RECORD_MICROSECONDS = 10 * 60_000_000;

/** What one key's document was made from, and where it may be. No record says the same as an empty one. */
export interface LineageRecord {
  /** That of the claim that wrote it. */
  version: number;
  /** The names of the related keys that were tried. */
  related: string[];
  routings: string[];
  /** The keys of the results that its steps used, which the result index must therefore keep. */
  results?: string[];
  /** Of the document that was sent under `version`, where the index may alter it. */
  fingerprint?: string;
}

export const lineageSetup = (
  client: SearchClient,
  target: string,
  { namespace, river, generation }: IndexOwner,
) =>
  new AuxiliarySetup(client, {
    suffix: `${generation}-${crc32(target).toString(16)}`,
    stamp: { namespace, river, lineageOf: target },
    properties: {
      related: { type: 'keyword', doc_values: false },
      results: { type: 'keyword' },
      emptySince: { type: 'long' },
    },
  });

/** Gives the new record, null to remove it, or undefined to leave it. It runs again if someone else wrote first. */
export type RecordChange = (
  id: string,
  record: LineageRecord | undefined,
) => LineageRecord | null | undefined;

export const isEmpty = ({ related, routings, results = [], fingerprint }: Omit<LineageRecord, 'version'>) =>
  related.length + routings.length + results.length === 0 && fingerprint === undefined;

const recordOf = ({ source }: StoredDocument): LineageRecord => {
  const { emptySince: _, ...record } = JSON.parse(String(source));
  return record;
};

/** One record for each key of a target whose documents depend on more than their entries. It can be rebuilt. */
export class LineageIndex {
  private readonly records: StoredDocuments;
  private readonly client: SearchClient;
  readonly alias: string;
  private readonly ids: KeyMapping;

  constructor(client: SearchClient, alias: string, ids: KeyMapping = SAME_AS_KEY) {
    this.client = client;
    this.alias = alias;
    this.ids = ids;
    this.records = new StoredDocuments(client, alias, ids);
  }

  refresh(): Promise<void> {
    return this.records.refresh();
  }

  /** As they are now, refreshed or not. */
  async get(ids: string[]): Promise<Map<string, LineageRecord>> {
    return new Map([...(await this.records.get(ids))].map(([id, stored]) => [id, recordOf(stored)]));
  }

  /** The keys that tried any of these related keys, as of the last refresh, but for those that are read again meanwhile. */
  dependentsOf(names: string[]): AsyncGenerator<string[]> {
    return this.records.idsLatestFirst({ terms: { related: names } });
  }

  countDependents(names: string[]): Promise<number> {
    return this.records.count({ terms: { related: names } });
  }

  /** Changes each record by compare-and-set. `likelyNew` spares the first read. */
  async update(ids: string[], change: RecordChange, likelyNew = false): Promise<void> {
    for (let [left, attempt] = [ids, 0]; left.length > 0; attempt++) {
      if (attempt === ATTEMPTS) throw this.refused('others keep changing its records');
      const stored = likelyNew && attempt === 0 ? undefined : await this.records.get(left);
      const writes = left.flatMap((id) => {
        const old = stored?.get(id);
        const record = change(id, old && recordOf(old));
        return record === undefined ? [] : { id, lines: this.linesOf(id, record, old) };
      });
      left = [];
      for (const part of chunksByWeight(writes, ({ lines }) => lines.length, BODY_CHARACTERS))
        for (const id of await this.write(part)) left.push(id);
    }
  }

  /** Removes the records that have been empty for long. `now` is by the clock that versions follow. */
  async sweep(now: number): Promise<void> {
    const before = now - EMPTY_RECORD_MICROSECONDS;
    await this.refresh();
    for await (const ids of this.records.idsLatestFirst({ range: { emptySince: { lt: before } } }))
      await this.update(ids, (_id, record) =>
        record && isEmpty(record) && record.version < before ? null : undefined,
      );
  }

  private linesOf(id: string, record: LineageRecord | null, old: StoredDocument | undefined): string {
    const operation = record ? (old ? 'index' : 'create') : 'delete';
    const _id = this.ids.nameOf(id);
    const action = `{"${operation}":${JSON.stringify(old ? { _id, ...old.condition } : { _id })}}\n`;
    if (!record) return action;
    return `${action}${JSON.stringify(isEmpty(record) ? { ...record, emptySince: record.version } : record)}\n`;
  }

  /** Gives the ids whose records someone else has written meanwhile. */
  private async write(writes: { id: string; lines: string }[]): Promise<string[]> {
    const body = Buffer.from(writes.map(({ lines }) => lines).join(''));
    const faults = await postBulk(this.client, { alias: this.alias }, body, writes.length);
    return [...faults].map(([at, fault]) => {
      if (fault.kind === 'conflict') return writes[at]?.id as string;
      throw fault.kind === 'rejected' ? this.refused(fault.reason) : fault.error;
    });
  }

  private refused(reason: string): ProblemError {
    return new ProblemError(
      `The lineage index behind "${this.alias}" takes no write: ${reason}`,
      'Look for an index template that matches it, and then delete that index. The river makes it again.',
    );
  }
}
