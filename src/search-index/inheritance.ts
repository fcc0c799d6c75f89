import { isDeepStrictEqual } from 'node:util';
import type { CastType } from '../document/steps/cast.ts';
import { isCastTemplate, retyped } from './cast-templates.ts';
import { looksGuessed } from './guessed-fields.ts';
import type { Declaration, IndexFacts } from './index-facts.ts';
import { type FlatSettings, flatSettings } from './index-settings.ts';
import type { IndexSpec } from './index-spec.ts';
import { declaredPaths, editFields, type Mapping, templateName } from './mappings.ts';
import { isOwnVector } from './vector-fields.ts';

/** The index that a new generation is to replace, and what the river document said of it. */
export interface Predecessor {
  facts: IndexFacts;
  spec: Pick<IndexSpec, 'mappings' | 'settings' | 'adopt'>;
}

/** They describe one index's history or present state, not how it was set up. */
const NOT_INHERITED =
  /^index\.(uuid|creation_date|provided_name|version|history|blocks|resize|shrink|verified_|frozen|remote_store|replication|routing\.allocation\.initial_recovery|lifecycle\.(indexing_complete|origination_date))/;
/** Where the stored stamp has no `adopted` field, the index name or the river document shows an adoption. */
export const wasAdopted = ({ facts, spec }: Predecessor, publicName: string) =>
  facts.stamp?.adopted ?? (spec.adopt || !facts.name.startsWith(`${publicName}-`));

/**
 * The settings that someone gave the index itself. One that the river document or a template has changed since
 * the index was made goes by that.
 */
export function inheritedSettings(
  { facts, spec }: Predecessor,
  declared: FlatSettings,
  /** Those of `declared` that win where it is not known what the index was made with. */
  overriding: FlatSettings,
): FlatSettings {
  const original = facts.stamp?.settings;
  const inDocument = facts.stamp?.adopted ? {} : flatSettings(spec.settings);
  const isInherited = (key: string, value: unknown) => {
    if (!original) return !(key in overriding) && !isDeepStrictEqual(value, inDocument[key]);
    const isRedeclared = key in declared && !isDeepStrictEqual(declared[key], original[key]);
    return !isRedeclared && !isDeepStrictEqual(value, original[key]);
  };
  return Object.fromEntries(
    Object.entries(facts.settings).filter(
      ([key, value]) => !NOT_INHERITED.test(key) && isInherited(key, value),
    ),
  );
}

export function declarationOf(mappings: Mapping): Declaration {
  const { properties: _fields, dynamic_templates: templates, _meta, runtime, ...parameters } = mappings;
  return {
    fields: [...declaredPaths(mappings), ...Object.keys(runtime ?? {})],
    parameters: Object.keys(parameters),
    templates: Array.isArray(templates) ? templates.flatMap((template) => templateName(template) ?? []) : [],
  };
}

/**
 * The mapping, less what the river document and the templates declared for it, as they are asked anew. A rebuild is
 * also the way to be rid of a wrong guess of dynamic mapping, so what looks like one is dropped, unless the index was
 * adopted and it may be the user's choice.
 */
export function inheritedMappings(
  { facts, spec }: Predecessor,
  casts: Map<string, CastType>,
  adopted: boolean,
): Mapping {
  const declared = facts.stamp?.mappings ?? declarationOf(adopted ? {} : (spec.mappings ?? {}));
  const declaredFields = new Set(declared.fields);
  const sortFields = [facts.settings['index.sort.field']].flat();
  const { dynamic_templates: templates = [], runtime, ...mappings } = facts.mappings;
  const inherited = editFields(mappings, (path, field, isDynamic) => {
    if (declaredFields.has(path) || isOwnVector(field)) return undefined;
    const mayBeGuessed = !adopted && isDynamic && !sortFields.includes(path);
    return mayBeGuessed && looksGuessed(path, field, templates)
      ? undefined
      : (retyped(path, field, casts) ?? field);
  });
  for (const key of declared.parameters) delete inherited[key];
  const runtimeFields = Object.entries(runtime ?? {}).filter(([path]) => !declaredFields.has(path));
  if (runtimeFields.length > 0) inherited.runtime = Object.fromEntries(runtimeFields);
  const kept = templates.filter(
    (each) => !isCastTemplate(each) && !declared.templates.includes(templateName(each) ?? ''),
  );
  if (kept.length > 0) inherited.dynamic_templates = kept;
  return inherited;
}
