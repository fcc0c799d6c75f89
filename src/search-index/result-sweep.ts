import { auxiliaryPrefix } from './auxiliary-setup.ts';
import { describeIndices } from './index-facts.ts';
import { ReadPreference } from './read-preference.ts';
import { ResultIndex, type ResultOwner } from './result-index.ts';
import type { SearchClient } from './search-client.ts';

export const KEEP_UNUSED_MS = 7 * 86_400_000;

type Usage = { aggregations?: { used: { buckets: { key: string }[] } } };

/** A lineage index goes with its generation, so these are the ones of the running and the kept generations. */
async function lineagesOf(client: SearchClient, { namespace, river }: ResultOwner): Promise<string> {
  const indices = await describeIndices(client, `${auxiliaryPrefix(namespace)}*`);
  const own = indices.filter(
    ({ stamp }) => stamp?.namespace === namespace && stamp.river === river && stamp.lineageOf,
  );
  return own.map(({ name }) => name).join();
}

async function usedAmong(
  client: SearchClient,
  lineages: string,
  preference: string | undefined,
  keys: string[],
): Promise<Set<string>> {
  const { aggregations } = await client.json<Usage>({
    method: 'POST',
    path: [lineages, '_search'],
    query: { preference, allow_partial_search_results: false },
    body: {
      size: 0,
      query: { terms: { results: keys } },
      aggs: {
        used: { terms: { field: 'results', include: keys, size: keys.length, execution_hint: 'map' } },
      },
    },
  });
  return new Set(aggregations?.used.buckets.map(({ key }) => key));
}

/** Marks the results that no lineage record names, and removes those that have been marked for a week. */
export async function sweepResults(
  client: SearchClient,
  owner: ResultOwner,
  now: number,
  signal: AbortSignal,
): Promise<void> {
  const index = new ResultIndex(client, owner);
  const lineages = await lineagesOf(client, owner);
  if (!lineages) return;
  await Promise.all([
    index.documents.refresh(),
    client.json({ method: 'POST', path: [lineages, '_refresh'] }),
  ]);
  const preference = await new ReadPreference(client, lineages).resolve();
  async function* sorted(query: object) {
    for await (const keys of index.documents.idsLatestFirst(query)) {
      signal.throwIfAborted();
      const used = await usedAmong(client, lineages, preference, keys);
      yield { used: [...used], unused: keys.filter((key) => !used.has(key)) };
    }
  }
  for await (const { unused } of sorted({ bool: { must_not: { exists: { field: 'unusedSince' } } } }))
    await index.markUnused(unused, now);
  for await (const { used, unused } of sorted({ range: { unusedSince: { lt: now - KEEP_UNUSED_MS } } })) {
    await index.markUnused(used, null);
    await index.remove(unused);
  }
}
