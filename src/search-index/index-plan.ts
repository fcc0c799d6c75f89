import { withCastTemplates } from './cast-templates.ts';
import type { Stamp } from './index-facts.ts';
import { flatSettings } from './index-settings.ts';
import { IndexRefused, type IndexSpec } from './index-spec.ts';
import { type IndexSetup, IndexTemplates } from './index-templates.ts';
import {
  declarationOf,
  inheritedMappings,
  inheritedSettings,
  type Predecessor,
  wasAdopted,
} from './inheritance.ts';
import { mergeMappings } from './mappings.ts';
import type { SearchClient } from './search-client.ts';
import { denseVectors, fieldAt, isVector, mappingOfOthers } from './vector-fields.ts';

export interface IndexPlan extends IndexSetup {
  /** For its stamp, so that the next rebuild can tell what was declared from what was added. */
  origin: Pick<Stamp, 'adopted' | 'settings' | 'mappings'>;
  warnings: string[];
}

const templatesUnread = (index: string) =>
  `The index templates cannot be read, so one that matches "${index}" and not "${index}-*" is not applied. If there is one, add that pattern to it, or give the user the cluster privilege monitor`;

/**
 * How the index `name` is to be set up. The river document counts most. Then come the templates for the public
 * name and for `name`, and what the predecessor has, which goes before the templates if the user made that index.
 */
export async function planIndex(
  client: SearchClient,
  spec: IndexSpec,
  name: string,
  predecessor?: Predecessor,
  vectors = denseVectors(spec.vectors),
): Promise<IndexPlan> {
  const templates = await IndexTemplates.read(client);
  const templated = templates.setupFor(name, spec.index);
  const adopted = predecessor !== undefined && wasAdopted(predecessor, spec.index);
  const casts = spec.casts ?? new Map();

  const inDocument = flatSettings(spec.settings);
  // The vector fields of embed steps cannot be created without `vectors.settings`.
  const vectorSettings = Object.fromEntries(
    Object.entries(vectors.settings).filter(([key]) => !(key in inDocument)),
  );
  const declaredSettings = { ...templated.settings, ...vectorSettings, ...inDocument };
  const settings = {
    ...declaredSettings,
    ...(predecessor &&
      inheritedSettings(predecessor, declaredSettings, adopted ? inDocument : declaredSettings)),
    ...vectorSettings,
  };

  const inherited = predecessor && inheritedMappings(predecessor, casts, adopted);
  const layers = adopted ? [templated.mappings, inherited] : [inherited, templated.mappings];
  const isChosen = (path: string) =>
    fieldAt(templated.mappings, path) !== undefined || (adopted && isVector(fieldAt(inherited, path) ?? {}));
  const mappings = mergeMappings(...layers, mappingOfOthers(vectors, isChosen), spec.mappings);
  const dynamicTemplates = withCastTemplates(mappings, casts);
  if (dynamicTemplates.length > 0) mappings.dynamic_templates = dynamicTemplates;
  // What a template adds to an adopted mapping becomes part of it.
  const declaredMappings = declarationOf(mergeMappings(adopted ? {} : templated.mappings, spec.mappings));

  const { aliases } = templated;
  checkSupported(spec, { settings, mappings, aliases: { ...aliases, ...predecessor?.facts.aliases } });
  const warnings = templates.areReadable ? [] : [templatesUnread(spec.index)];
  return {
    settings,
    mappings,
    aliases,
    origin: { adopted, settings: declaredSettings, mappings: declaredMappings },
    warnings,
  };
}

export const NO_ROUTING = 'the river has no index.routing';

/** Refuses a setup in which search would not find the documents that the river writes. */
export function checkSupported(
  { index, routing }: IndexSpec,
  { settings, mappings, aliases }: IndexSetup,
): void {
  if (settings['index.mode'] === 'time_series') {
    throw new IndexRefused(
      `"${index}" is a time series index, which makes its own ids`,
      'Use an index without that index.mode.',
    );
  }
  if (routing !== undefined) return;
  if (String((mappings._routing as { required?: unknown } | undefined)?.required) === 'true') {
    throw new IndexRefused(
      `The mapping of "${index}" requires a routing, and ${NO_ROUTING}`,
      'Set index.routing, or use a mapping without _routing.required.',
    );
  }
  const [routed] =
    Object.entries(aliases).find(([, options]) => options.routing ?? options.search_routing) ?? [];
  if (routed && Number(settings['index.number_of_shards']) > 1) {
    throw new IndexRefused(
      `The alias "${routed}" searches only the shards of its routing, and ${NO_ROUTING}`,
      'Set index.routing, or take the routing off that alias.',
    );
  }
}
