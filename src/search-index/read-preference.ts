import { describeIndices } from './index-facts.ts';
import type { SearchClient } from './search-client.ts';

/**
 * The `preference` with which a search sees the river's own refreshes. Under OpenSearch's segment replication, a
 * refresh reaches only the primary. Elasticsearch refreshes every copy, and rejects `_primary`.
 */
export class ReadPreference {
  private isOpenSearch: boolean | undefined;
  private readonly client: SearchClient;
  private readonly index: string;

  constructor(client: SearchClient, index: string) {
    this.client = client;
    this.index = index;
  }

  /** Any replication type counts, since an index of another type may replace this one behind its alias. */
  async resolve(): Promise<'_primary' | undefined> {
    if (this.isOpenSearch === undefined) {
      const [facts] = await describeIndices(this.client, this.index);
      if (facts) this.isOpenSearch = 'index.replication.type' in facts.settings;
    }
    return this.isOpenSearch ? '_primary' : undefined;
  }
}
