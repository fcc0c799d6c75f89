import { type Fields, isFields, Unwritable } from './fields.ts';
import { hasTooManyValues } from './nesting.ts';
import { INTEGER, isNumeric, JSON_NUMBER, spellingOf } from './numbers.ts';
import { dateOfParts, readAs } from './steps/cast.ts';

/** What applications write for no value, where a value must be text. */
const NULL_WORD = /^(?:none|null|nil|nan|n\/?a|undefined|unknown|\\n|-|\?|0000-00-00(?: 00:00:00)?)$/i;
const MOST_FIELDS = 2000;
const DEEPEST = 18;
const MOST_EXAMPLES = 20;
const LONGEST_EXAMPLE = 200;
const ITEMS_PER_LIST = 100;
const LARGEST_SOURCE = 64 * 1024;

/** A `code` is text of digits whose zeros or length a number would not keep. `json` is an object or list in a text. */
export type Kind =
  'integer' | 'float' | 'boolean' | 'date' | 'code' | 'text' | 'json' | 'object' | 'unwritable';

function kindOfNumber(text: string): Kind {
  if (!INTEGER.test(text)) return Number.isFinite(Number(text)) ? 'float' : 'text';
  return text.length < 21 && BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? 'integer' : 'code';
}

function kindOfText(text: string): Kind {
  if (/^\d+e\d+$/i.test(text)) return 'code';
  if (JSON_NUMBER.test(text)) return kindOfNumber(text);
  if (/^-?\.\d+$/.test(text)) return 'float';
  if (/^\+?\d+$/.test(text)) return 'code';
  if (/^(?:true|false)$/i.test(text)) return 'boolean';
  return readAs('date', text) === undefined ? 'text' : 'date';
}

/** All that was seen at one path. */
export class SurveyedField {
  /** How many values there were of each kind, without nulls and the words for them. */
  readonly kinds = new Map<Kind, number>();
  readonly nullWords = new Set<string>();
  /** The first distinct scalars, by their text. */
  readonly examples = new Map<string, unknown>();
  readonly children = new Map<string, SurveyedField>();
  /** Some value was text. */
  hasText = false;
  isList = false;
  /** Some value looked like a credential. */
  hasSecret = false;

  /** Some value is not yet in the form that the index takes for its kind. */
  needsCast = false;

  count(...kinds: Kind[]): number {
    return (kinds.length > 0 ? kinds : [...this.kinds.keys()]).reduce(
      (sum, kind) => sum + (this.kinds.get(kind) ?? 0),
      0,
    );
  }

  isAll(...kinds: Kind[]): boolean {
    return this.count() > 0 && this.count(...kinds) === this.count();
  }
}

export interface SurveyOptions {
  /** Look into JSON that is stored as text. */
  parsesJson?: boolean;
  isSecret?(text: string): boolean;
}

/** Gathers what the fields of some documents hold. Its memory is bounded, however many it sees. */
export class FieldSurvey {
  readonly root = new SurveyedField();
  private fields = 0;
  private readonly options: SurveyOptions;

  constructor(options: SurveyOptions = {}) {
    this.options = options;
  }

  add(document: Fields): void {
    this.addValue(this.root, document, 0);
  }

  /** A finished document. A large one is passed over. */
  addSource(source: Buffer): void {
    if (source.length <= LARGEST_SOURCE) this.add(JSON.parse(source.toString()));
  }

  /** By dotted path, each before the fields within it. */
  *all(parent = this.root, prefix = ''): Generator<[path: string, field: SurveyedField]> {
    for (const [name, field] of parent.children) {
      yield [prefix + name, field];
      yield* this.all(field, `${prefix}${name}.`);
    }
  }

  private addValue(field: SurveyedField, value: unknown, depth: number): void {
    const note = (kind: Kind) => field.kinds.set(kind, field.count(kind) + 1);
    if (value === null || value === undefined) return;
    if (Array.isArray(value) && /^(19|20)\d\d-/.test(dateOfParts(value) ?? '')) {
      note('date');
      field.needsCast = true;
      addExample(field, String(value), value);
    } else if (Array.isArray(value)) {
      field.isList = true;
      for (const item of value.slice(0, ITEMS_PER_LIST)) this.addValue(field, item, depth);
    } else if (isFields(value)) {
      note('object');
      if (depth < DEEPEST)
        for (const name of Object.keys(value)) this.addChild(field, name, value[name], depth + 1);
    } else if (value instanceof Unwritable) note('unwritable');
    else if (typeof value === 'number' && !Number.isFinite(value)) {
      field.nullWords.add(String(value));
      field.needsCast = true;
    } else if (typeof value === 'string') this.addText(field, value, depth, note);
    else {
      note(isNumeric(value) ? kindOfNumber(spellingOf(value)) : 'boolean');
      addExample(field, isNumeric(value) ? spellingOf(value) : String(value), value);
    }
  }

  private addChild(parent: SurveyedField, name: string, value: unknown, depth: number): void {
    if (!parent.children.has(name) && this.fields < MOST_FIELDS) {
      parent.children.set(name, new SurveyedField());
      this.fields++;
    }
    const field = parent.children.get(name);
    if (field) this.addValue(field, value, depth);
  }

  private addText(field: SurveyedField, stored: string, depth: number, note: (kind: Kind) => void): void {
    const text = stored.trim();
    Object.assign(field, { hasText: true, needsCast: true });
    if (text === '') return;
    if (NULL_WORD.test(text)) return void field.nullWords.add(text);
    const isJson = this.options.parsesJson && /^[{[]/.test(text) && !hasTooManyValues(text);
    const parsed = isJson ? readAs('json', text) : undefined;
    if (parsed !== undefined) {
      note('json');
      this.addValue(field, parsed, depth);
      return;
    }
    note(text.length > LONGEST_EXAMPLE ? 'text' : kindOfText(text));
    field.hasSecret ||= this.options.isSecret?.(text) ?? false;
    // A copy, since a slice would keep the whole text.
    const example =
      text.length > LONGEST_EXAMPLE ? `${Buffer.from(text.slice(0, LONGEST_EXAMPLE))}...` : stored;
    addExample(field, example, example);
  }
}

function addExample({ examples }: SurveyedField, text: string, value: unknown): void {
  if (examples.size < MOST_EXAMPLES) examples.set(text, value);
}
