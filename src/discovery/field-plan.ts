import type { Kind, SurveyedField } from '../document/field-survey.ts';
import { isPlainPath, isStoredPath } from '../document/settings.ts';
import { METADATA_FIELDS } from '../document/source.ts';
import type { CastType } from '../document/steps/cast.ts';
import type { DiscoveredField } from '../replies/discovery.ts';
import { DYNAMIC_TEXT } from '../search-index/cast-templates.ts';
import type { Mapping } from '../search-index/mappings.ts';
import { isSecretName } from './secrets.ts';
import { wordsOf } from './words.ts';

/** An object with more names than this is a map, whose keys would each become a field of the index. */
const MOST_NAMES = 100;
/** The index allows 1,000 fields by default, and a text counts twice. */
const MOST_MAPPED = 400;
const SHOWN_EXAMPLES = 3;
/** Words such as NA or Unknown may be real values of a text. */
const NULL_IN_TEXT = /^(None|null|NULL|nil|undefined|NaN|-?Infinity)$/;
/** Under such a name, digits that are stored as text are no quantity, and the next value may start with a zero. */
const CODE_NAME = /\b(zip|(zip|post|postal)? ?code|(tele)?phone( number)?|sku|isbn|ean|upc|version)$/;
const NOT_SEARCHED = { type: 'object', enabled: false };

type FieldType = DiscoveredField['type'];

type TypeRule = [FieldType, Kind[], Mapping, CastType?];

const CODES: TypeRule = ['text', ['integer', 'float', 'code'], { type: 'keyword' }];
/** The first type whose kinds cover all of a field's values is its type. */
const TYPES: TypeRule[] = [
  ['integer', ['integer'], { type: 'long' }, 'integer'],
  ['float', ['integer', 'float'], { type: 'double' }, 'double'],
  ['boolean', ['boolean'], { type: 'boolean' }, 'boolean'],
  ['date', ['date'], { type: 'date' }, 'date'],
  CODES,
];

/** One `cast` step. */
class Casts {
  readonly types = new Map<string, CastType>();
  readonly nulls = new Set<string>();

  add(path: string, type: CastType, nullWords: Iterable<string>): void {
    this.types.set(path, type);
    for (const word of nullWords) this.nulls.add(word);
  }

  get steps(): object[] {
    const nulls = this.nulls.size > 0 ? { nulls: [...this.nulls].slice(0, 100) } : {};
    return this.types.size > 0 ? [{ cast: Object.fromEntries(this.types), ...nulls }] : [];
  }
}

const quote = (texts: Iterable<string>) => [...texts].map((text) => JSON.stringify(text)).join(', ');

const holdsSecret = (name: string, field: SurveyedField): boolean =>
  field.hasSecret || isSecretName(name) || [...field.children].some((child) => holdsSecret(...child));

/** The name that the index would take in place of this one, if it refuses this one. */
function betterName(
  name: string,
  field: SurveyedField,
  parent: SurveyedField,
  isTop: boolean,
): string | undefined {
  const siblings = [...parent.children.keys()];
  let better =
    name
      .split('.')
      .filter((part) => part.trim())
      .join('.') || 'unnamed';
  if (isTop && METADATA_FIELDS.has(name)) better = `source${name}`;
  if (
    !field.isAll('object') &&
    siblings.some((other) => other.startsWith(`${name}.`) && other !== `${name}.`)
  )
    better += '_value';
  if (better === name) return undefined;
  while (siblings.includes(better)) better += '_';
  return better;
}

/** Decides, from what a sample's fields held, the steps and mappings that make them searchable. */
export class FieldPlan {
  readonly fields: DiscoveredField[] = [];
  readonly guesses: string[] = [];
  readonly mappings: Mapping = { properties: {} };
  /** In their order, since each field's steps name it as those of the fields around it have left it. */
  private readonly reshaping: object[] = [];
  private readonly excluded: string[] = [];
  private readonly typed = new Casts();
  private readonly texts = new Casts();
  private mapped = 0;

  constructor(root: SurveyedField) {
    this.mappings.properties = this.planChildren(root, '');
    if (this.mapped <= MOST_MAPPED) return;
    this.mappings.dynamic = false;
    this.guesses.push(
      `Only the first ${MOST_MAPPED} fields are mapped and searchable, as an index allows few more`,
    );
  }

  get steps(): object[] {
    const exclusion = this.excluded.length > 0 ? [{ exclude: this.excluded }] : [];
    return [...this.reshaping, ...exclusion, ...this.typed.steps, ...this.texts.steps];
  }

  private planChildren(parent: SurveyedField, prefix: string): Record<string, Mapping> {
    const properties = [...parent.children].flatMap(([stored, field]) => {
      let name = betterName(stored, field, parent, prefix === '') ?? stored;
      if (name !== stored && isStoredPath(prefix + stored) && isPlainPath(prefix + name)) {
        this.reshaping.push({ rename: { [prefix + stored]: prefix + name } });
        this.guesses.push(
          `${quote([prefix + stored])} becomes ${quote([prefix + name])}, as the index refuses that name`,
        );
      } else name = stored;
      const mapping = this.plan(name, field, prefix + name);
      return mapping && ++this.mapped <= MOST_MAPPED ? [[name, mapping]] : [];
    });
    return Object.fromEntries(properties);
  }

  private plan(name: string, field: SurveyedField, path: string): Mapping | undefined {
    const list = (type: FieldType, examples: unknown[] = []) =>
      void this.fields.push({ path, type, isList: field.isList, examples });
    // The cast also makes null of an empty text or a word that stands in for an object.
    const mayBeJson = field.count('json') > 0 || (field.isAll('object') && field.needsCast);
    const isJson = mayBeJson && !field.count('text') && isPlainPath(path);
    const isObject =
      field.count('object') > 0 && field.isAll('object', ...(isJson ? (['json'] as const) : []));
    const isPlanned = isObject && field.children.size <= MOST_NAMES;
    const isSecret = isPlanned ? isSecretName(name) : holdsSecret(name, field);
    if (isSecret || field.count('unwritable') > 0) {
      this.excluded.push(path.replace(/\[[^\]]*\]|^\$/g, '*'));
      this.guesses.push(
        `${quote([path])} is excluded, as it ${isSecret ? 'looks like a secret' : 'holds what JSON cannot, such as raw bytes'}`,
      );
      return list(isSecret ? 'secret' : 'binary');
    }
    if (isJson) {
      const casts = new Casts();
      casts.add(path, 'json', field.nullWords);
      this.reshaping.push(...casts.steps);
      this.guesses.push(
        `${quote([path])} is cast to json, as it holds objects or lists and some of its values are text`,
      );
    }
    if (field.count('object') === 0 || (field.count('json') > 0 && !isJson)) {
      const [type, mapping] = this.planScalar(field, path, isJson);
      list(type, [...field.examples.values()].slice(0, SHOWN_EXAMPLES));
      return mapping;
    }
    list('object');
    if (isPlanned) return { properties: this.planChildren(field, `${path}.`) };
    this.guesses.push(
      `${quote([path])} is stored and not searchable, as it ${isObject ? 'has very many keys' : 'holds both objects and other values'}`,
    );
    return NOT_SEARCHED;
  }

  private planScalar(field: SurveyedField, path: string, isJson: boolean): [FieldType, Mapping | undefined] {
    const canCast = isPlainPath(path);
    const { needsCast } = field;
    const rules = field.hasText && CODE_NAME.test(wordsOf(path)) ? [CODES] : TYPES;
    const fitting = rules.find(([, kinds]) => field.isAll(...kinds, ...(isJson ? (['json'] as const) : [])));
    const [type, , mapping, cast] =
      fitting && (canCast || !needsCast) ? fitting : (['text', [], DYNAMIC_TEXT] as const);
    const nullWords = [...field.nullWords].filter((word) => cast || NULL_IN_TEXT.test(word));
    if (cast && needsCast) {
      this.typed.add(path, cast, nullWords);
      if (field.hasText)
        this.guesses.push(
          `${quote([path])} is cast to ${cast}, which fits all ${field.count()} sampled values`,
        );
    } else if (nullWords.length > 0 && canCast) this.texts.add(path, 'string', nullWords);
    if (nullWords.length > 0 && canCast)
      this.guesses.push(`In ${quote([path])}, ${quote(nullWords)} is taken for no value`);
    if (mapping.type === 'keyword')
      this.guesses.push(`${quote([path])} stays text, as its digits look like a code`);
    // Nothing but nulls tells no type.
    return [type, field.count() > (isJson ? field.count('json') : 0) ? mapping : undefined];
  }
}
