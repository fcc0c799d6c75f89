import type { KeyMapping } from '../document/key-mapping.ts';
import { chunks } from '../support/batches.ts';
import type { LineageIndex } from './lineage-index.ts';
import type { SearchClient } from './search-client.ts';
import { mergeCopies, PAGE_DOCUMENTS, type StoredDocument, StoredDocuments } from './stored-documents.ts';

/** An index that the river writes with routings. An id alone does not tell its shard, and may be on several. */
export class RoutedDocuments extends StoredDocuments {
  private readonly lineage: LineageIndex;

  constructor(client: SearchClient, index: string, ids: KeyMapping | undefined, lineage: LineageIndex) {
    super(client, index, ids);
    this.lineage = lineage;
  }

  /** Where each id had copies at the last refresh, whoever wrote them. */
  async routingsOf(ids: string[]): Promise<Map<string, string[]>> {
    const copies: StoredDocument[] = [];
    for (const values of chunks(this.documentIds(ids), PAGE_DOCUMENTS / 2)) {
      const query = { ids: { values } };
      const { documents } = await this.search({ query, size: PAGE_DOCUMENTS, _source: false });
      if (documents.length < PAGE_DOCUMENTS) copies.push(...documents);
      else for await (const page of this.walk(false, query)) copies.push(...page);
    }
    return new Map([...mergeCopies(copies)].map(([id, { routings = [''] }]) => [id, routings]));
  }

  override async lacking(ids: string[]): Promise<string[]> {
    const held = await this.routingsOf(ids);
    return ids.filter((id) => !held.has(id));
  }

  override unreachable(): [] {
    return [];
  }

  /** The lineage knows of the copies that the river has written since the last refresh. */
  protected override async locate(ids: string[]): Promise<object | undefined> {
    const [searched, records] = await Promise.all([this.routingsOf(ids), this.lineage.get(ids)]);
    const docs = ids.flatMap((id) => {
      const routings = new Set([...(searched.get(id) ?? []), ...(records.get(id)?.routings ?? [])]);
      return [...routings].map((routing) => ({ _id: this.ids.nameOf(id), routing: routing || undefined }));
    });
    return docs.length > 0 ? { docs } : undefined;
  }
}
