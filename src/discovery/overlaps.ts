import { compileGlob } from '../support/glob.ts';
import { type Family, nameFrom, whyNoRiver } from './family.ts';
import type { ValueSample } from './value-sample.ts';

const MOST_EXCLUDED = 100;
const SHARED_FIELDS = 0.8;
/** Fewer families with the same fields may be so by design, as users and admins are. */
const LEAST_SIBLINGS = 4;

/** A wildcard stands for any text, so also for the star of a narrower glob. */
const covers = (wide: Family, narrow: Family) =>
  wide !== narrow &&
  wide.selection.keys !== undefined &&
  compileGlob(wide.keys)(narrow.keys.replace(/\\(.)/gs, '$1'));

const namesIn = ({ documents }: ValueSample) => new Set(documents.flatMap((fields) => Object.keys(fields)));

function holdAlike(wide: Family, narrow: Family): boolean {
  if (narrow.selection.hash !== undefined || whyNoRiver(wide) !== whyNoRiver(narrow)) return false;
  if (!wide.sample || !narrow.sample) return true;
  if (wide.type !== narrow.type || wide.sample.format !== narrow.sample.format) return false;
  const [known, names] = [namesIn(wide.sample), [...namesIn(narrow.sample)]];
  return names.filter((name) => known.has(name)).length >= SHARED_FIELDS * names.length;
}

/** Many keys that go on with one name, as user:1:backup does from user:1, are something else whatever they hold. */
const addsName = (wide: Family, narrow: Family) =>
  narrow.count > 2 && wide.keys.endsWith('*') && /\*[:._/][a-z]+$/i.test(narrow.keys);

function absorb(wide: Family, narrow: Family): void {
  wide.count += narrow.count;
  if (!wide.sample || !narrow.sample) return;
  wide.sample.documents.push(...narrow.sample.documents);
  wide.sample.failures.push(...narrow.sample.failures);
  wide.sample.compression ??= narrow.sample.compression;
}

/** Joins families with the same fields whose globs differ in one part, such as city:WA:* and city:OR:*. */
export function joinSiblings(families: Family[]): Family[] {
  const kept = new Set(families);
  const mostParts = Math.max(0, ...families.map(({ keys }) => keys.split(':').length));
  for (let at = 1; at < mostParts; at++) {
    const candidates = [...kept].filter(
      ({ keys, sample, selection }) =>
        selection.keys && sample && namesIn(sample).size > 1 && at < keys.split(':').length,
    );
    for (const [glob, siblings] of Map.groupBy(candidates, ({ keys }) =>
      keys.split(':').with(at, '*').join(':'),
    )) {
      for (const first of siblings) {
        const alike = siblings.filter(
          (each) => kept.has(each) && holdAlike(first, each) && holdAlike(each, first),
        );
        if (!kept.has(first) || alike.length < LEAST_SIBLINGS) continue;
        first.guesses.push(
          `${alike.length} groups of keys, such as ${first.keys}, have the same fields and are taken for one family`,
        );
        Object.assign(first, { keys: glob, name: nameFrom(glob), selection: { keys: glob } });
        for (const other of alike.filter((each) => each !== first)) {
          absorb(first, other);
          kept.delete(other);
        }
      }
    }
  }
  return [...kept];
}

/** Where one family's glob also matches another's keys, it takes that family in if they are alike, or else excludes it. */
export function settleOverlaps(families: Family[]): Family[] {
  const kept = new Set(families);
  for (const narrow of families) {
    const wide = [...kept].find(
      (each) => covers(each, narrow) && !addsName(each, narrow) && holdAlike(each, narrow),
    );
    if (!wide) continue;
    kept.delete(narrow);
    absorb(wide, narrow);
  }
  for (const wide of kept) {
    const exclude = [...kept]
      .filter((each) => each.keys !== wide.keys && covers(wide, each))
      .map(({ keys }) => keys);
    if (exclude.length === 0) continue;
    wide.selection.exclude = exclude.slice(0, MOST_EXCLUDED);
    wide.guesses.push(`The glob also matches other families, which are excluded: ${exclude.join(', ')}`);
  }
  return [...kept];
}
