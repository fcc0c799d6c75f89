import { MAX_ID_BYTES } from '../document/entry.ts';
import { escapeGlob } from '../support/glob.ts';
import { ANY, commonPrefix, generalize, ID, mergeEqual, type Shape, shapeOf } from './key-shapes.ts';

export const SAMPLES_PER_FAMILY = 500;
const MOST_SHAPES = 2000;
/** Beyond this many sampled keys in all, a shape keeps only a few. */
const [MOST_SAMPLES, FEW_SAMPLES] = [100_000, 20];

export interface KeyFamily {
  glob: string;
  count: number;
  samples: string[];
  /** Its keys differ in something that looks like a number or a UUID. */
  isNumbered: boolean;
}

/** A wildcard that was the same in all keys, as the version in Django's :1:name, is written out. The last one stays. */
function globOf({ text, prefix }: Shape): string {
  const [segments, constant] = [text.split(':'), prefix.split(':').slice(0, -1)];
  const lastWildcard = segments.findLastIndex((segment) => segment.includes(ID));
  const spelled = segments.map((segment, at) => (at < lastWildcard ? (constant[at] ?? segment) : segment));
  return escapeGlob(spelled.join(':')).replaceAll(ID, '*');
}

/** Counts keys by family, in memory that does not depend on their number. */
export class KeyCensus {
  keys = 0;
  /** Those that can be no document's id. */
  unfit = 0;
  private shapes = new Map<string, Shape>();
  private samples = 0;

  add(key: string): void {
    this.keys++;
    if (key === '' || key.length > MAX_ID_BYTES || key.includes('\uFFFD')) return void this.unfit++;
    const text = shapeOf(key);
    const shape = this.shapes.getOrInsert(text, { text, count: 0, prefix: key, samples: [] });
    shape.count++;
    shape.prefix = commonPrefix(shape.prefix, key);
    // A scan's order is as good as random.
    if (shape.samples.length < (this.samples < MOST_SAMPLES ? SAMPLES_PER_FAMILY : FEW_SAMPLES)) {
      shape.samples.push(key);
      this.samples++;
    }
    if (this.shapes.size >= 2 * MOST_SHAPES) this.compact();
  }

  /** The largest first. */
  families(): KeyFamily[] {
    // A merge at one place can make shapes alike at an earlier one.
    for (let round = 0; round < 3; round++) this.compact();
    const numbered = new Set([...this.shapes.keys()].filter((text) => text.includes(ID)));
    // A few words beside numbers, as user:count beside user:7, are more often names than ids. Their values will tell.
    const areNames = ({ text, count }: Shape) =>
      count <= FEW_SAMPLES && text.includes(ANY) && numbered.has(text.replaceAll(ANY, ID));
    const shapes = [...this.shapes.values()].flatMap((shape) =>
      areNames(shape)
        ? shape.samples.map((key) => ({ text: shapeOf(key), count: 1, prefix: key, samples: [key] }))
        : shape,
    );
    return mergeEqual(
      shapes.map((shape) => ({ ...shape, text: shape.text.replaceAll(ANY, ID) })),
      SAMPLES_PER_FAMILY,
    )
      .map((shape) => ({
        glob: globOf(shape),
        count: shape.count,
        samples: [...new Set(shape.samples)],
        isNumbered: numbered.has(shape.text),
      }))
      .sort((a, b) => b.count - a.count || (a.glob < b.glob ? -1 : 1));
  }

  private compact(): void {
    const shapes = generalize([...this.shapes.values()], SAMPLES_PER_FAMILY)
      .sort((a, b) => b.count - a.count)
      .slice(0, MOST_SHAPES);
    this.shapes = new Map(shapes.map((shape) => [shape.text, shape]));
    this.samples = shapes.reduce((sum, { samples }) => sum + samples.length, 0);
  }
}
