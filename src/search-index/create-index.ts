import type { FlatSettings } from './index-settings.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

const UNSETTABLE = /not available when running in serverless mode|private index setting|unknown setting/;

/**
 * Creates an index. A setting that the server does not let anyone set, as on Elasticsearch Serverless, is left out
 * unless it is one of `required`.
 */
export async function createIndex(
  client: SearchClient,
  name: string,
  { settings, ...rest }: { settings: FlatSettings; mappings: object; aliases?: object },
  required: FlatSettings = {},
): Promise<void> {
  try {
    await client.json({ method: 'PUT', path: [name], body: { settings, ...rest } });
  } catch (error) {
    if (!(error instanceof SearchError) || !UNSETTABLE.test(error.message)) throw error;
    const named: string[] = error.message.match(/index\.[\w.-]*\w/g) ?? [];
    const kept = Object.entries(settings).filter(([key]) => key in required || !named.includes(key));
    if (kept.length === Object.keys(settings).length) throw error;
    await createIndex(client, name, { settings: Object.fromEntries(kept), ...rest }, required);
  }
}
