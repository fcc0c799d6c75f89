import { isDeepStrictEqual } from 'node:util';
import type { CastType } from '../document/steps/cast.ts';
import { matchesPattern } from './index-templates.ts';
import { type DynamicTemplate, type Mapping, templateName } from './mappings.ts';

const PREFIX = 'grid_river_cast:';
/** What dynamic mapping makes of text. */
export const DYNAMIC_TEXT = { type: 'text', fields: { keyword: { type: 'keyword', ignore_above: 256 } } };

const DOUBLE = { long: { type: 'double' }, double: { type: 'double' } };
const DATE = { string: { type: 'date' } };
const POINT = { object: { type: 'geo_point' } };

/** For each cast, the guesses of dynamic mapping that would be wrong for it, with what to map instead. */
const CORRECTIONS: Partial<Record<CastType, Record<string, Mapping>>> = {
  number: DOUBLE,
  double: DOUBLE,
  string: { date: DYNAMIC_TEXT },
  date: DATE,
  epoch_millis: DATE,
  epoch_second: DATE,
  geo_point: POINT,
  geo_point_lon_lat: POINT,
};

function castTemplates(casts: Map<string, CastType>): DynamicTemplate[] {
  // Of two casts that match a field, the later one made its value.
  return [...casts].reverse().flatMap(([path, type]) => {
    // The server's `*` also spans dots, and must not turn other fields into dates or points.
    if ((CORRECTIONS[type] === DATE || CORRECTIONS[type] === POINT) && path.includes('*')) return [];
    return Object.entries(CORRECTIONS[type] ?? {}).map(([guess, mapping]) => ({
      [`${PREFIX}${guess}:${path}`]: { path_match: path, match_mapping_type: guess, mapping },
    }));
  });
}

export const isCastTemplate = (template: DynamicTemplate) =>
  templateName(template)?.startsWith(PREFIX) === true;

/** The mapping's dynamic templates with those for these casts. They go last, so that the user's own win. */
export function withCastTemplates(mapping: Mapping, casts: Map<string, CastType>) {
  const dynamic_templates = mapping.dynamic_templates ?? [];
  // Anything else is for the server to refuse.
  if (!Array.isArray(dynamic_templates)) return dynamic_templates;
  return [...dynamic_templates.filter((template) => !isCastTemplate(template)), ...castTemplates(casts)];
}

const WHOLE_NUMBERS = /^(long|integer|short|byte|unsigned_long)$/;
const TYPES: Partial<Record<CastType, string>> = {
  number: 'double',
  double: 'double',
  float: 'float',
  integer: 'long',
  long: 'long',
  boolean: 'boolean',
  date: 'date',
  epoch_millis: 'date',
  epoch_second: 'date',
  geo_point: 'geo_point',
  geo_point_lon_lat: 'geo_point',
};

/**
 * The mapping that a rebuild gives an existing field for the sake of its cast, if any. Only whole numbers and the
 * usual text are overridden: any other type, such as `keyword` for a number, is someone's choice.
 */
export function retyped(path: string, field: Mapping, casts: Map<string, CastType>): Mapping | undefined {
  const [, cast] = [...casts].findLast(([pattern]) => matchesPattern(pattern, path)) ?? [];
  const type = cast && TYPES[cast];
  const cutsFractions = WHOLE_NUMBERS.test(field.type ?? '') && (type === 'double' || type === 'float');
  if (cutsFractions) return { ...field, type };
  return type && isDeepStrictEqual(field, DYNAMIC_TEXT) ? { type } : undefined;
}
