import { type IndexFacts, isNamed } from './index-facts.ts';
import { WRITE_ALIAS } from './index-spec.ts';
import type { SearchClient } from './search-client.ts';

/** All in one atomic step. */
export async function changeAliases(client: SearchClient, actions: object[]): Promise<void> {
  if (actions.length > 0) await client.json({ method: 'POST', path: ['_aliases'], body: { actions } });
}

/** The aliases through which users search an index. */
export const searchAliases = ({ aliases }: Pick<IndexFacts, 'aliases'>) =>
  Object.entries(aliases).filter(([alias]) => !WRITE_ALIAS.test(alias));

/** It fails the whole step if someone has moved the alias meanwhile. */
export const removal = (index: string, alias: string) => ({ remove: { index, alias, must_exist: true } });

export const additions = (from: IndexFacts, to: IndexFacts) =>
  searchAliases(from)
    .filter(([alias]) => !isNamed(to, alias))
    .map(([alias, options]) => ({ add: { ...options, index: to.name, alias } }));

export const moves = (from: IndexFacts, to: IndexFacts) => [
  ...searchAliases(from).map(([alias]) => removal(from.name, alias)),
  ...additions(from, to),
];
