import type { SearchReply } from '../../replies/discovery.ts';
import { parseKeepingSources } from '../../search-index/raw-sources.ts';
import { ReplyTooLarge, type SearchClient } from '../../search-index/search-client.ts';
import { SearchError } from '../../search-index/search-error.ts';
import { Refusal } from '../../support/refusal.ts';
import { DocumentDisplay } from './display.ts';

const MAX_REPLY_BYTES = 32 * 1024 * 1024;

type Reply = { hits: { total: { value: number }; hits: { _id: string; _source?: number }[] } };

function explained(error: unknown, text: string): unknown {
  if (error instanceof ReplyTooLarge)
    return new Refusal(
      400,
      'invalid_request',
      'The documents found are too large to show. Ask for a smaller size.',
    );
  if (!(error instanceof SearchError) || error.status !== 400) return error;
  const fix =
    'Write words, field:value or field:>9, close each bracket and quote, and give a field a value of its type';
  return new Refusal(
    400,
    'invalid_query',
    `The search server cannot run the query ${JSON.stringify(text)}. ${fix}. ${error.problem.cause}`,
  );
}

/** A search of the name that users search, in the server's query string syntax. */
export async function search(
  client: SearchClient,
  index: string,
  text: string,
  size: number,
): Promise<SearchReply> {
  const query = text.trim() ? { query_string: { query: text, default_operator: 'AND' } } : undefined;
  const bytes = await client
    .bytes(
      {
        method: 'POST',
        path: [index, '_search'],
        query: { allow_partial_search_results: false },
        body: { query, size, track_total_hits: true, timeout: '10s' },
      },
      MAX_REPLY_BYTES,
    )
    .catch((error) => Promise.reject(explained(error, text)));
  const { reply, sources } = parseKeepingSources<Reply>(bytes);
  const display = new DocumentDisplay();
  return {
    total: reply.hits.total.value,
    hits: reply.hits.hits.map(({ _id, _source }) => ({
      id: _id,
      document: display.source(sources[_source ?? -1]),
    })),
  };
}
