import { searchAliases } from './aliases.ts';
import { createIndex } from './create-index.ts';
import { type IndexFacts, isNamed, type Stamp } from './index-facts.ts';
import { flatSettings } from './index-settings.ts';
import { IndexRefused, type IndexSpec } from './index-spec.ts';
import type { Aliases, IndexSetup } from './index-templates.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

const TWO_WRITE_INDICES = /more than one write index/;
/** An alias has one write index at most, so of two sidecars that create at once, one fails. */
const ONLY = { is_write_index: true };

export interface NewGeneration {
  name: string;
  stamp: Stamp;
  writeAlias: string;
  /** Whether it gets the public name at once. */
  serving: boolean;
  /** The index that keeps that name, and its other aliases, until the swap. */
  live: IndexFacts | undefined;
}

function searchAliasesFor(index: string, planned: Aliases, { serving, live }: NewGeneration): Aliases {
  if (serving) return { ...planned, [index]: { ...planned[index], ...ONLY } };
  const isFree = (alias: string) => alias !== index && !(live && isNamed(live, alias));
  return Object.fromEntries(Object.entries(planned).filter(([alias]) => isFree(alias)));
}

export async function createGeneration(
  client: SearchClient,
  spec: IndexSpec,
  { settings, mappings, aliases: planned }: IndexSetup,
  generation: NewGeneration,
): Promise<void> {
  const { name, stamp, writeAlias, live } = generation;
  const stamped = { ...mappings, _meta: { ...(mappings._meta as object), grid_river: stamp } };
  const aliases = { ...searchAliasesFor(spec.index, planned, generation), [writeAlias]: ONLY };
  const create = (more?: Aliases) =>
    createIndex(
      client,
      name,
      { settings, mappings: stamped, aliases: { ...aliases, ...more } },
      flatSettings(spec.settings),
    );
  try {
    await create().catch((error) => {
      if (!live || !TWO_WRITE_INDICES.test(error.message)) throw error;
      // The server adds a template's aliases unasked. They are taken off again before a document is written.
      const taken = searchAliases(live).filter(([, options]) => options.is_write_index);
      return create(Object.fromEntries(taken.map(([alias]) => [alias, { is_write_index: false }])));
    });
  } catch (error) {
    if (!(error instanceof SearchError) || error.status !== 400) throw error;
    if (live?.name === spec.index && error.type === 'invalid_alias_name_exception') {
      throw new IndexRefused(
        `An index template gives "${name}" the alias "${spec.index}", which is still the name of an index`,
        'Take that alias out of the template: the river adds it at the swap.',
      );
    }
    if (TWO_WRITE_INDICES.test(error.message) || /already_exists|invalid_alias_name/.test(error.message))
      throw error;
    throw new IndexRefused(
      `The index "${spec.index}" cannot be created: ${error.message}`,
      'Correct index.mappings or index.settings, or an index template that matches it.',
    );
  }
}
