import type { SurveyedField } from '../document/field-survey.ts';
import { isPlainPath } from '../document/settings.ts';
import { compileGlob, literalsOf } from '../support/glob.ts';
import { type Family, surveyOf, whyNoRiver } from './family.ts';
import { isSecretName } from './secrets.ts';
import { wordsOf } from './words.ts';

const MOST_LOOKUPS = 5;
/** Pairs of a field and a family that are tried on the grid. */
const MOST_TRIES = 2000;
const FIRST_VALUES = 3;
const SHARE_FOUND = 0.8;
const ID_SUFFIX = /(?:[_-](?:id|key|ref|code)|Id|Key|Ref|Code)(s?)$/;

/** Gives how many of the keys exist with this type. */
export type CountExisting = (keys: string[], type: string | null) => Promise<number>;

const singular = (word: string) => word.replace(/s$/, '');
const kindOf = ({ name }: Family) => singular(name.split('-').at(-1) as string);

/** The text around a value that would make it one of a family's keys. */
function endsFor(name: string, field: SurveyedField, target: Family): [string, string] | undefined {
  if ([...field.examples.keys()].every(compileGlob(target.keys))) return ['', ''];
  const ends = literalsOf(target.keys);
  // Any small number is some numbered key's id, so the field must be named after the family too.
  const isNamed = wordsOf(name).split(' ').map(singular).includes(kindOf(target));
  const fits = ends.length === 2 && !ends.some((end) => end.includes('${'));
  return fits && (isNamed || !field.isAll('integer')) ? (ends as [string, string]) : undefined;
}

/** Gives each family a lookup for each of its fields whose values name another family's keys. */
export async function proposeLookups(families: Family[], countExisting: CountExisting): Promise<void> {
  const indexable = families.filter((family) => family.sample && !whyNoRiver(family));
  let tries = 0;

  async function names(values: string[], [start, end]: [string, string], { type }: Family): Promise<number> {
    const keys = values.map((value) => start + value + end);
    if (++tries > MOST_TRIES || (await countExisting(keys.slice(0, FIRST_VALUES), type)) === 0) return 0;
    const found = await countExisting(keys, type);
    return found >= SHARE_FOUND * keys.length ? found : 0;
  }

  for (const family of indexable) {
    const targets = indexable.filter(
      (each) =>
        each !== family &&
        each.selection.keys?.includes('*') &&
        each.sample?.preset === family.sample?.preset &&
        each.sample?.format !== 'text',
    );
    const { children } = surveyOf(family.sample?.documents ?? []).root;
    for (const [name, field] of children) {
      const isReference = field.isAll('text', 'code', 'integer') && !field.hasSecret && !isSecretName(name);
      // An entry's own id may well be another family's too.
      if (!isReference || !/^[\w-]+$/.test(name) || /^_?id$/i.test(name) || !isPlainPath(name)) continue;
      const values = [...field.examples.keys()];
      for (const target of family.lookups.length < MOST_LOOKUPS ? targets : []) {
        const ends = endsFor(name, field, target);
        const found = ends && (await names(values, ends, target));
        if (!ends || !found) continue;
        const isFree = (into: string) =>
          into && !children.has(into) && family.lookups.every((each) => each.into !== into);
        const into = [name.replace(ID_SUFFIX, '$1'), `${name}_${kindOf(target)}`].find(isFree);
        if (!into) continue;
        family.lookups.push({ key: `${ends[0]}\${${name}}${ends[1]}`, into, family: target });
        family.guesses.push(
          `"${name}" names keys of ${target.keys} (${found} of ${values.length} values tried), so a lookup reads those into "${into}"`,
        );
        break;
      }
    }
  }
}
