import { chunksByWeight } from '../support/batches.ts';
import { timings } from '../support/timings.ts';
import type { IndexSetup } from './index-templates.ts';
import type { Mapping } from './mappings.ts';
import type { SearchClient } from './search-client.ts';
import { describeCause, type ErrorCause } from './search-error.ts';

const BODY_BYTES = 2 * 1024 * 1024;
const HIGHEST_PRIORITY = 2 ** 31 - 1;
/** They name parts of the index's settings, which a simulation does not see. None makes a field refuse a value. */
const NAMING_SETTINGS = /^(\w*analyzer|normalizer)$/;
/** With one of these, the server takes or changes what the mapping alone would refuse. */
const DECIDING_SETTINGS = /^index\.(default_pipeline|final_pipeline|mapping\.(ignore_malformed|coerce))$/;

type Simulation = { docs: { doc?: { error?: ErrorCause } }[] };

function withoutNames(value: unknown, isFieldList = false): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNames(item));
  if (typeof value !== 'object' || value === null) return value;
  const kept = Object.entries(value).filter(([key]) => isFieldList || !NAMING_SETTINGS.test(key));
  return Object.fromEntries(
    kept.map(([key, child]) => [
      key,
      withoutNames(child, !isFieldList && ['properties', 'fields'].includes(key)),
    ]),
  );
}

/** Has Elasticsearch, from 8.17 on, say which documents a mapping would refuse. It makes no index. */
export class MappingTrial {
  private readonly name: string;
  private readonly substitutions: string;
  private readonly client: SearchClient;

  /** `index` is only for a name that the user's privileges cover. */
  constructor(client: SearchClient, index: string, { _routing, _meta, ...mappings }: Mapping) {
    this.client = client;
    this.name = `${index}-preview`;
    const template = { mappings: withoutNames(mappings) };
    this.substitutions = JSON.stringify({
      [this.name]: { index_patterns: [this.name], priority: HIGHEST_PRIORITY, template },
    });
  }

  static suits({ settings }: IndexSetup): boolean {
    return !Object.entries(settings).some(([key, value]) => DECIDING_SETTINGS.test(key) && value !== '_none');
  }

  /** The reason for each document that is refused. Rejects if the server cannot tell. */
  async refusals<T extends { id: string; source: Buffer }>(documents: T[]): Promise<Map<T, string>> {
    const refused = new Map<T, string>();
    for (const part of chunksByWeight(documents, ({ source }) => source.length, BODY_BYTES)) {
      const docs = part.map(({ id, source }) => `{"_id":${JSON.stringify(id)},"_source":${source}}`);
      const { docs: results } = await this.client.json<Simulation>({
        method: 'POST',
        path: ['_ingest', this.name, '_simulate'],
        query: { filter_path: 'docs.doc._id,docs.doc.error' },
        jsonText: `{"index_template_substitutions":${this.substitutions},"docs":[${docs}]}`,
        timeoutMs: timings.searchMetadataTimeoutMs,
      });
      for (const [at, document] of part.entries()) {
        const error = results[at]?.doc?.error;
        if (error?.reason?.startsWith('Failed to parse mapping')) throw new Error(error.reason);
        if (error) refused.set(document, describeCause(error));
      }
    }
    return refused;
  }
}
