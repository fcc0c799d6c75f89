import { compileGlob, escapeGlob } from '../../support/glob.ts';
import type { Outcome } from '../entry.ts';
import { type KeyMapping, keyMappingOf } from '../key-mapping.ts';
import type { LookupStep } from '../settings.ts';
import { parseTemplate, type Template } from '../template.ts';
import { MAX_RELATED_KEY_BYTES, relatedName } from './related-key.ts';

const globOf = ({ literals }: Template) => literals.map(escapeGlob).join('*');

/** A lookup runs backwards if its related key tells which entry reads it, as `tags:7` does of `flight:7`. */
export const runsBackwards = ({ key }: LookupStep, keys: string[]) =>
  keyMappingOf(parseTemplate(key), keys) !== undefined;

/** The names that an entry's lineage record must hold, sorted. */
export function recordedNames({ related = [] }: Pick<Outcome, 'related'>): string[] {
  const names = related.filter(({ isRecorded }) => isRecorded).map(({ key, from }) => relatedName(key, from));
  return [...new Set(names)].sort();
}

/** What one target's lookups mean for a change of a key. */
export class Relations {
  /** The keys that they may read. */
  readonly patterns: { from: string | undefined; glob: string }[];
  private readonly backwards: KeyMapping[] = [];
  private readonly recorded: ((name: string) => boolean)[] = [];

  constructor(lookups: LookupStep[], keys: string[]) {
    this.patterns = lookups.map(({ key, from }) => ({ from, glob: globOf(parseTemplate(key)) }));
    for (const { key, from } of lookups) {
      const template = parseTemplate(key);
      template.literals[0] = relatedName(template.literals[0] as string, from);
      const mapping = keyMappingOf(template, keys);
      if (mapping) this.backwards.push(mapping);
      else this.recorded.push(compileGlob(globOf(template)));
    }
  }

  get needsLineage(): boolean {
    return this.recorded.length > 0;
  }

  /** The dependents that the name alone gives. */
  entriesOf(name: string): string[] {
    return this.backwards.flatMap((mapping) => mapping.keyOf(name) ?? []);
  }

  /** Whether the lineage index may know of other dependents. */
  isRecorded(name: string): boolean {
    // Twice the limit leaves room for the name of a cache.
    return name.length <= 2 * MAX_RELATED_KEY_BYTES && this.recorded.some((matches) => matches(name));
  }

  reads(name: string): boolean {
    return this.isRecorded(name) || this.entriesOf(name).length > 0;
  }
}
