// A river with ids, routing and lookups, and the same join worked out here. It imports nothing from the product.
import { isDeepStrictEqual } from 'node:util';
import { kindOf, readGrid } from './checker.js';

const numbered = (count, name) => Array.from({ length: count }, (_, at) => name(at));
export const OWNER_PAIRS = 12;
export const ownerPair = (at) => [`owner:{${at}}:a`, `owner:{${at}}:b`];
/** Only set and deleted, so their values never go back. */
export const HOT_OWNERS = numbered(4, (at) => `owner:hot:${at}`);
export const OWNERS = [...numbered(OWNER_PAIRS, ownerPair).flat(), ...HOT_OWNERS];
/** Sets, which the entry of the same name looks up. */
export const TAGS = numbered(40, (at) => `tags:{${at}}:a`);
/** Every document requires it, and only an emptying takes it away. */
export const SHOP = 'shop';
const ID_ENDING = '.doc';

export const JOINED_TARGET = {
  index: { id: `item:\${$1}${ID_ENDING}`, routing: '${tenant}' },
  pipeline: [
    { lookup: { key: 'owner:${owner}', into: 'by' } },
    { lookup: { key: 'tags:${$1}', into: 'tags' } },
    { lookup: { key: SHOP, into: 'shop', required: true } },
    { exclude: ['shop'] },
  ],
};

/** The fields that make most writes of an entry name another owner and move its document. */
export const referencesOf = (n) => ({
  owner: OWNERS[n % OWNERS.length].slice('owner:'.length),
  tenant: `t${n % 5}`,
});

export const readRelated = (client) => readGrid(client, [...OWNERS, ...TAGS]);

const joinedParts = new WeakMap();

/** A search hit as its key and its entry's own fields. `staleJoins` judges the rest. */
export function entryOfHit({ _id, _routing, _source: { by, tags, ...entry } }) {
  if (_routing !== entry.tenant) entry.wrongRouting = _routing;
  joinedParts.set(entry, { by, tags });
  return [_id.endsWith(ID_ENDING) ? _id.slice(0, -ID_ENDING.length) : `wrong id ${_id}`, entry];
}

/** Each place where a document shows another value of a related key than `related` has. */
export function staleJoins(related, indices) {
  const staleIn = (id, entry) => {
    const parts = joinedParts.get(entry);
    const shown = parts
      ? [
          [`owner:${entry.owner}`, parts.by],
          [id.replace('item:', 'tags:'), parts.tags],
        ]
      : [];
    return shown
      .filter(([key, value]) => !isDeepStrictEqual(related.get(key), value))
      .map(([key, value]) => ({
        kind: kindOf(related.get(key), value),
        id,
        related: key,
        grid: related.get(key),
        index: value,
      }));
  };
  return [...indices].flatMap(([name, index]) =>
    [...index].flatMap(([id, entry]) => staleIn(id, entry).map((each) => ({ ...each, in: name }))),
  );
}
