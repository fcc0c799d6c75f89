import { combineKeyMappings, keyMappingOf, SAME_AS_KEY } from '../../document/key-mapping.ts';
import { Relations } from '../../document/lookup/relations.ts';
import { keepsResults, type LookupStep, type Step } from '../../document/settings.ts';
import { fill, parseTemplate, spell } from '../../document/template.ts';
import type { GridType } from '../../grid-listener/grid.ts';
import { gridTypes } from '../../grid-listener/grid-types.ts';
import { literalsOf } from '../../support/glob.ts';
import { Refusal } from '../../support/refusal.ts';

interface Templated {
  place: string;
  index: { id?: string; routing?: string };
  pipeline: Step[];
}

const refusal = (place: string, value: unknown, why: string) =>
  new Refusal(400, 'invalid_river', `${place} is ${JSON.stringify(value)}: ${why}`);

function checkWildcards(place: string, template: string | undefined, keys: string[]): void {
  for (const placeholder of parseTemplate(template ?? '').placeholders) {
    if (typeof placeholder !== 'number') continue;
    const short = keys.find((glob) => literalsOf(glob).length <= placeholder);
    if (short !== undefined)
      throw refusal(
        place,
        template,
        `the keys ${JSON.stringify(short)} have no wildcard number ${placeholder}`,
      );
  }
}

function idsOf(place: string, id: string | undefined, keys: string[], removedKeys: string[]) {
  if (id === undefined) return SAME_AS_KEY;
  const template = parseTemplate(id);
  const field = template.placeholders.find((placeholder) => typeof placeholder === 'string');
  if (field !== undefined) {
    const why = `it may use only parts of the key, such as ${spell(1)}. A deleted entry has no ${spell(field)} to find its document by`;
    throw refusal(place, id, why);
  }
  checkWildcards(place, id, keys);
  const ids = keyMappingOf(template, keys);
  if (ids)
    return combineKeyMappings([ids, ...removedKeys.flatMap((glob) => keyMappingOf(template, [glob]) ?? [])]);
  if (keys.length > 1)
    throw refusal(place, id, 'keys of different globs could share an id. Use one glob, or a river for each');
  const literals = ['', ...literalsOf(keys[0] as string).slice(1, -1), ''];
  const shortest = fill(
    { literals, placeholders: [] },
    literals.map((_, at) => spell(at + 1)),
  );
  const why = `two keys could share an id, unless it keeps all from the first wildcard to the last, as ${JSON.stringify(shortest)} does`;
  throw refusal(place, id, why);
}

function checkLookup(place: string, { key, member, from }: LookupStep, type: string, keys: string[]): void {
  const grid = (gridTypes as Record<string, GridType>)[type];
  if (!grid)
    throw refusal(`${place}.key`, key, 'a push river has no grid to read it from. Push whole documents');
  if (from !== undefined && !grid.cacheSetting)
    throw refusal(`${place}.from`, from, 'it names a cache of a Java grid. On Redis the key says it all');
  if (member !== undefined && grid.cacheSetting)
    throw refusal(`${place}.member`, member, 'it is for the hashes and sorted sets of Redis. Use "include"');
  checkWildcards(`${place}.key`, key, keys);
  checkWildcards(`${place}.member`, member, keys);
}

/** Checks a target's templates against the river's source, whose globs are `keys`, and gives what follows from them. */
export function compileTemplates(
  { place, index, pipeline }: Templated,
  type: string,
  keys: string[],
  removedKeys: string[],
) {
  checkWildcards(`${place}.routing`, index.routing, keys);
  for (const [at, { lookup, embed }] of pipeline.entries()) {
    const step = place.replace(/index$/, `pipeline[${at}]`);
    if (lookup) checkLookup(`${step}.lookup`, lookup, type, keys);
    checkWildcards(`${step}.embed.text`, embed?.text, keys);
  }
  const relations = new Relations(
    pipeline.flatMap(({ lookup }) => lookup ?? []),
    keys,
  );
  const hasResults = pipeline.some(keepsResults);
  const hasLineage = hasResults || relations.needsLineage || index.routing !== undefined;
  const isNeverCompared = !(type in gridTypes);
  return {
    ids: idsOf(`${place}.id`, index.id, keys, removedKeys),
    relations,
    hasLineage,
    hasResults,
    isNeverCompared,
  };
}
