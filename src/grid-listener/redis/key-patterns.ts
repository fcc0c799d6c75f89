import { isStateKey } from '../../redis/state-keys.ts';
import { compileGlob, literalPrefix } from '../../support/glob.ts';

/** Those of the prefixes that start with no other, since tracking refuses overlaps. */
export function outermost(prefixes: string[]): string[] {
  const kept: string[] = [];
  for (const prefix of prefixes.toSorted())
    if (kept.length === 0 || !prefix.startsWith(kept.at(-1) as string)) kept.push(prefix);
  return kept;
}

/** Which keys belong to a river. */
export class KeyPatterns {
  private readonly included: ((key: string) => boolean)[];
  private readonly excluded: ((key: string) => boolean)[];
  private readonly related: ((key: string) => boolean)[];
  readonly globs: string[];
  readonly relatedGlobs: string[];

  constructor(globs: string[], exclude: string[], relatedGlobs: string[] = []) {
    this.globs = globs;
    this.relatedGlobs = relatedGlobs;
    this.included = globs.map(compileGlob);
    this.excluded = [isStateKey, ...exclude.map(compileGlob)];
    this.related = relatedGlobs.map(compileGlob);
  }

  /** Excluded keys count, so that adding an `exclude` removes their documents. */
  covers(id: string): boolean {
    return this.included.some((matches) => matches(id));
  }

  wants(id: string): boolean {
    return this.covers(id) && !this.excluded.some((matches) => matches(id));
  }

  isRelated(key: string): boolean {
    return this.related.some((matches) => matches(key)) && !isStateKey(key);
  }

  /** Of the keys and the related keys. */
  get prefixes(): string[] {
    return outermost([...this.globs, ...this.relatedGlobs].map(literalPrefix));
  }
}
