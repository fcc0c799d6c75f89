import { isDeepStrictEqual } from 'node:util';
import { FieldSurvey } from '../document/field-survey.ts';
import { type NumberCast, numericTexts } from '../document/numeric-text.ts';
import { DYNAMIC_TEXT } from './cast-templates.ts';
import type { IndexSpec } from './index-spec.ts';
import { matchesPattern } from './index-templates.ts';
import { declaredPaths, leavesOf, type Mapping } from './mappings.ts';

/** So many documents are all looked at, and then one in as many. */
const SAMPLE = 500;

/** Whether the river document says that a field is text, or maps it. */
export function chosenFields({ mappings = {}, casts = new Map() }: Pick<IndexSpec, 'mappings' | 'casts'>) {
  const declared = declaredPaths(mappings);
  const asText = [...casts].filter(([, type]) => type === 'string');
  return (path: string) =>
    declared.some((each) => `${path}.`.startsWith(`${each}.`)) ||
    asText.some(([pattern]) => matchesPattern(pattern, path));
}

/** Notices the fields that hold only numbers and that dynamic mapping took for text, as it does with a hash's. */
export class NumericTextWatch {
  private readonly survey = new FieldSurvey();
  private seen = 0;
  private isChanged = false;
  private checked = new Map<string, NumberCast>();
  private readonly isChosen: (path: string) => boolean;
  private readonly mappings: () => Promise<Mapping | undefined>;
  /** Null takes a field's report back. */
  private readonly report: (fields: Record<string, NumberCast | null>) => Promise<void>;

  constructor(
    isChosen: (path: string) => boolean,
    mappings: () => Promise<Mapping | undefined>,
    report: (fields: Record<string, NumberCast | null>) => Promise<void>,
  ) {
    this.isChosen = isChosen;
    this.mappings = mappings;
    this.report = report;
  }

  observe(source: Buffer): void {
    if (++this.seen > SAMPLE && this.seen % SAMPLE > 0) return;
    this.survey.addSource(source);
    this.isChanged = true;
  }

  /** Costs a request only when the findings change. What it cannot check is left to the next call. */
  async check(): Promise<void> {
    if (!this.isChanged) return;
    this.isChanged = false;
    const [before, found] = [this.checked, numericTexts(this.survey, this.isChosen)];
    if (isDeepStrictEqual(found, before)) return;
    this.checked = found;
    try {
      const leaves = new Map(leavesOf((await this.mappings()) ?? {}));
      const castOf = (path: string) =>
        (isDeepStrictEqual(leaves.get(path), DYNAMIC_TEXT) && this.checked.get(path)) || null;
      await this.report(
        Object.fromEntries([...before.keys(), ...found.keys()].map((path) => [path, castOf(path)])),
      );
    } catch {
      [this.checked, this.isChanged] = [before, true];
    }
  }
}
