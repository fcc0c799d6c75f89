// The judge of a run. It reads both servers itself and imports nothing from the product.

import { isDeepStrictEqual } from 'node:util';
import { INCLUDE_VECTORS } from '../support/search-client.js';

export const MOST_DOCUMENTS = 50_000;
const READ_ENTRY = `local kind = redis.call('TYPE', KEYS[1]).ok
if kind == 'hash' then return redis.call('HGETALL', KEYS[1]) end
if kind == 'set' then return cjson.encode(redis.call('SORT', KEYS[1], 'ALPHA')) end
return redis.call('GET', KEYS[1])`;

function documentOf(reply) {
  if (!Array.isArray(reply)) return JSON.parse(reply);
  return Object.fromEntries(reply.flatMap((field, at) => (at % 2 === 0 ? [[field, reply[at + 1]]] : [])));
}

/** The documents that `keys` should make. By name, since a SCAN can miss keys while slots move. */
export async function readGrid(client, keys) {
  const replies = await Promise.all(keys.map((key) => client.eval(READ_ENTRY, 1, key)));
  return new Map(keys.flatMap((key, at) => (replies[at] === null ? [] : [[key, documentOf(replies[at])]])));
}

/** All that a search shows. It does not refresh. An id with several documents has only `copies`. */
export async function readIndex(ask, index, entryOf = (hit) => [hit._id, hit._source]) {
  const path = `/${index}/_search?allow_partial_search_results=false&ignore_unavailable=false&${INCLUDE_VECTORS}`;
  const { hits } = await ask('POST', path, {
    size: MOST_DOCUMENTS,
    sort: '_doc',
    track_total_hits: true,
  }).catch((error) => {
    if (error.status === 404) return { hits: { hits: [], total: { value: 0 } } };
    throw error;
  });
  if (hits.hits.length !== hits.total.value)
    throw new RangeError(`${index} has ${hits.total.value} documents, and shows ${hits.hits.length}.`);
  const documents = new Map();
  for (const [id, document] of hits.hits.map(entryOf))
    documents.set(id, documents.has(id) ? { copies: [documents.get(id), document] } : document);
  return documents;
}

export const kindOf = (inGrid, inIndex) =>
  inIndex === undefined ? 'missing' : inGrid === undefined ? 'orphaned' : 'stale';

/** Every id on which the two disagree, as `missing`, `stale` or `orphaned`. */
export function differences(grid, index) {
  return [...new Set([...grid.keys(), ...index.keys()])]
    .filter((id) => !isDeepStrictEqual(grid.get(id), index.get(id)))
    .map((id) => ({
      kind: kindOf(grid.get(id), index.get(id)),
      id,
      grid: grid.get(id),
      index: index.get(id),
    }));
}

/**
 * Returns the differences of several indices, each with the name of its index in `in`. An index should hold the
 * documents for which `isExpected(key, indexName)` is true.
 */
export const differencesIn = (grid, indices, isExpected = () => true) =>
  [...indices].flatMap(([name, index]) => {
    const expected = new Map([...grid].filter(([key]) => isExpected(key, name)));
    return differences(expected, index).map((difference) => ({ ...difference, in: name }));
  });
