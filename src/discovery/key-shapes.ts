// Finds which parts of keys are ids. A shape is a key with a wildcard for each.

/** A wildcard for text that looks like an id, and one for words of which there are too many to be anything else. */
export const [ID, ANY] = ['\uE000', '\uE001'];

const WORD_START = '(?<![a-zA-Z\\d])';
const REST_OF_WORD = '[^:_\\-./|#@= ]*';
const ID_FORMS = [
  // A random token between two colons, unless it starts with a name.
  String.raw`(?<=^|:)(?![a-zA-Z][a-z]{2,}[_-])(?=[\w-]*[A-Z])(?=[\w-]*[a-z])(?=[\w-]*\d)[\w-]{20,}`,
  String.raw`${WORD_START}[a-fA-F\d]{8}(?:-[a-fA-F\d]{4}){3}-[a-fA-F\d]{12}`,
  // A number, a hash or a random word.
  String.raw`${WORD_START}(?:\d|(?=[a-zA-Z]{0,20}\d)(?:[a-f\d]{8}|[a-zA-Z\d]{16}))${REST_OF_WORD}`,
  // The digits of user12.
  String.raw`(?<=[a-z]{3})\d${REST_OF_WORD}`,
  `[${ID}${ANY}]`,
].join('|');
/** Several in a row, as in a date or an address, are one. */
const LOOKS_LIKE_ID = new RegExp(`(?:${ID_FORMS})(?:[_\\-. ](?:${ID_FORMS}))*`, 'g');
const WORD = /[^:_\-./|#@= ]*./sy;
const WILDCARD = /[\uE000\uE001]/;

/** So many different words at one place are ids, even if each has several keys. */
const MANY = 100;
/** A word with this many times the usual number of keys is a name among the ids. */
const OUTLIER = 20;

export interface Shape {
  text: string;
  count: number;
  /** What all its keys start with. */
  prefix: string;
  samples: string[];
}

export const shapeOf = (key: string) => key.replace(LOOKS_LIKE_ID, ID);

export function commonPrefix(prefix: string, other: string): string {
  if (other.startsWith(prefix)) return prefix;
  let length = 0;
  while (prefix[length] === other[length]) length++;
  return prefix.slice(0, length);
}

const countOf = (shapes: Shape[]) => shapes.reduce((sum, { count }) => sum + count, 0);

/** Makes one of the shapes that have the same text. */
export function mergeEqual(shapes: Shape[], mostSamples: number): Shape[] {
  return [...Map.groupBy(shapes, ({ text }) => text)].map(([text, equal]) => ({
    text,
    count: countOf(equal),
    prefix: equal.map(({ prefix }) => prefix).reduce(commonPrefix),
    samples: equal.flatMap(({ samples }) => samples).slice(0, mostSamples),
  }));
}

/** One place in some shapes that are the same before it. */
class Place {
  private readonly at: number;

  constructor(at: number) {
    this.at = at;
  }

  /** With the separator after it. */
  readonly wordOf = ({ text }: Shape): string => {
    WORD.lastIndex = this.at;
    return WORD.exec(text)?.[0] ?? '';
  };

  /** From the next colon on. */
  readonly restOf = ({ text }: Shape): string => {
    const colon = text.indexOf(':', this.at);
    return colon < 0 ? '' : text.slice(colon);
  };

  withWildcard(shape: Shape): Shape {
    return { ...shape, text: shape.text.slice(0, this.at) + ANY + this.restOf(shape) };
  }

  /** The shapes whose word here is an id. */
  idsAmong(shapes: Shape[]): Set<Shape> {
    const worded = shapes.filter(
      (shape) => shape.text.length > this.at && !WILDCARD.test(shape.text[this.at] as string),
    );
    const texts = new Set(shapes.map(({ text }) => text));
    const joinsOthers = (shape: Shape) => shape.count === 1 && texts.has(this.withWildcard(shape).text);
    const alike = [...Map.groupBy(worded, this.restOf)].flatMap(([rest, same]) =>
      rest === '' ? this.lastIds(same) : this.idsBeforeName(rest, same),
    );
    return new Set([...worded.filter(joinsOthers), ...alike, ...this.manySegments(worded)]);
  }

  /** As in airport:SFO and airport:LAX. Bare words must be many more, as their glob would match every key. */
  private lastIds(shapes: Shape[]): Shape[] {
    const alone = [...Map.groupBy(shapes, this.wordOf).values()].filter((same) => same.length === 1).flat();
    const plain = alone.filter(({ text }) => !WILDCARD.test(text.slice(this.at)));
    const ids = alone.filter((shape) => shape.count === 1).concat(plain.length >= MANY ? plain : []);
    if (ids.length < (this.at > 0 ? 2 : MANY)) return [];
    // The rest are then ids that happen to start alike, such as san_jose and san_diego.
    return 2 * ids.length > shapes.length ? [...ids, ...shapes.filter(({ count }) => count === 1)] : ids;
  }

  /** As in user:ann:cart and user:bob:cart, each a single key. */
  private idsBeforeName(rest: string, shapes: Shape[]): Shape[] {
    const areEnough = countOf(shapes) === shapes.length && Map.groupBy(shapes, this.wordOf).size >= 3;
    return /[a-z]/i.test(rest) && areEnough ? shapes : [];
  }

  /** As in weather:SFO:2024, whatever follows. */
  private manySegments(shapes: Shape[]): Shape[] {
    const inner = shapes.filter((shape) => this.restOf(shape) !== '');
    const groups = [...Map.groupBy(inner, this.wordOf).values()];
    if (groups.length < MANY) return [];
    const usual = groups.map(countOf).sort((a, b) => a - b)[groups.length >> 1] as number;
    return groups.filter((group) => countOf(group) <= OUTLIER * usual).flat();
  }
}

/** Merges the shapes that differ only in ids that are words. */
export function generalize(shapes: Shape[], mostSamples: number, at = 0): Shape[] {
  if (shapes.length < 2) return shapes;
  const place = new Place(at);
  const ids = place.idsAmong(shapes);
  const merged =
    ids.size === 0
      ? shapes
      : mergeEqual(
          shapes.map((shape) => (ids.has(shape) ? place.withWildcard(shape) : shape)),
          mostSamples,
        );
  return [...Map.groupBy(merged, place.wordOf)].flatMap(([word, same]) =>
    word ? generalize(same, mostSamples, at + word.length) : same,
  );
}
