import { MAX_DEPTH, TOO_DEEP } from '../nesting.ts';
import { asFloat } from '../numbers.ts';
import { ByteReader } from './byte-reader.ts';
import { inZone, isoOffset, spelledNumberOf } from './scalars.ts';
import { Entries, Instance, type Meter, opaque, toTree } from './tree.ts';

const LONGEST_NUMBER = 400;
const LOCAL_TIME = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.0+|(\.\d{3})000|(\.\d+))?$/;
const [ZONE_BY_OFFSET, ZONE_BY_NAME] = [1, 3];
/** PHP keeps such an abbreviation as it was typed, and means a fixed offset by it. In hours. */
const ABBREVIATIONS = new Map(
  Object.entries({
    Z: 0,
    UTC: 0,
    GMT: 0,
    CET: 1,
    CEST: 2,
    EET: 2,
    EEST: 3,
    EST: -5,
    EDT: -4,
    CST: -6,
    CDT: -5,
    MST: -7,
    MDT: -6,
    PST: -8,
    PDT: -7,
  }),
);

const shortText = (node: unknown) => (Buffer.isBuffer(node) ? node.toString('utf8', 0, 200) : '');

class PhpArray extends Instance {
  readonly pairs: [unknown, unknown][] = [];

  /** Only the keys 0, 1, 2 and so on, in that order, make a list. */
  meaning(): unknown {
    const { pairs } = this;
    return pairs.every(([key], at) => key === at) ? pairs.map(([, value]) => value) : new Entries(pairs);
  }
}

class PhpObject extends Instance {
  readonly pairs: [unknown, unknown][] = [];
  private known: { meaning: unknown } | undefined;
  private readonly className: string;

  constructor(className: string) {
    super();
    this.className = className;
  }

  meaning(): unknown {
    this.known ??= { meaning: this.interpret() };
    return this.known.meaning;
  }

  private interpret(): unknown {
    const { className, pairs } = this;
    // A protected field's name starts with \0*\0 and a private one's with \0Class\0. A subclass's come last, and win.
    const bare = (key: unknown) =>
      Buffer.isBuffer(key) ? key.toString('utf8', key.lastIndexOf(0) + 1) : String(key);
    const fields = new Map(pairs.map(([key, value]) => [bare(key), value]));
    if (fields.has('timezone_type') && fields.has('date')) return this.dateOf(fields);
    if (className === 'BcMath\\Number') return spelledNumberOf(shortText(fields.get('value')));
    if (className === 'ArrayObject' || className === 'ArrayIterator') return fields.get('1') ?? null;
    // Its __serialize gave a list, whose meaning the class alone knows.
    return typeof pairs[0]?.[0] === 'number' ? opaque(className) : new Entries([...fields]);
  }

  /** A DateTime, or one of its subclasses such as Carbon. */
  private dateOf(fields: Map<string, unknown>): unknown {
    const [, day, time, millis, micros] = LOCAL_TIME.exec(shortText(fields.get('date'))) ?? [];
    if (!day) return opaque(this.className);
    const [local, zone] = [`${day}T${time}${millis ?? micros ?? ''}`, shortText(fields.get('timezone'))];
    if (fields.get('timezone_type') === ZONE_BY_NAME) return inZone(local, zone);
    if (fields.get('timezone_type') === ZONE_BY_OFFSET) return local + zone.replace('+00:00', 'Z');
    const hours = ABBREVIATIONS.get(zone);
    return hours === undefined
      ? opaque(`${this.className} in the zone ${zone}`)
      : local + isoOffset(hours * 3600);
  }
}

/** Reads what `serialize` writes into nodes. */
class PhpParser {
  /** A reference gives a value's number, from 1. */
  private readonly values: unknown[] = [];
  private depth = 0;
  private readonly reader: ByteReader;

  constructor(reader: ByteReader) {
    this.reader = reader;
  }

  readValue(): unknown {
    this.reader.countParts();
    const type = this.readType();
    if (type === 'R') return this.readReference();
    const number = this.values.push(undefined) - 1;
    if (type !== 'a' && type !== 'O') {
      this.values[number] = type === 'r' ? this.readReference() : this.readScalar(type);
      return this.values[number];
    }
    const container = type === 'a' ? new PhpArray() : new PhpObject(shortText(this.readString(':')));
    this.values[number] = container;
    if (++this.depth > MAX_DEPTH) throw new Error(`it is ${TOO_DEEP}`);
    const length = this.readLength();
    this.expect('{');
    while (container.pairs.length < length)
      container.pairs.push([this.readScalar(this.readType()), this.readValue()]);
    this.expect('}');
    this.depth--;
    return container;
  }

  private readType(): string {
    const type = String.fromCharCode(this.reader.byte());
    this.expect(type === 'N' ? ';' : ':');
    return type;
  }

  private readScalar(type: string): unknown {
    const { reader } = this;
    reader.countParts();
    switch (type) {
      case 'N':
        return null;
      case 'b':
        return this.readNumber(';', /^[01]$/) === '1';
      case 'i':
        return spelledNumberOf(this.readNumber(';', /^-?\d+$/));
      case 'd':
        return asFloat(
          Number(this.readNumber(';', /^(NAN|-?INF|-?[\d.]+(E[+-]?\d+)?)$/i).replace('INF', 'Infinity')),
        );
      case 's':
        return this.readString(';');
      case 'E':
        return shortText(this.readString(';')).replace(/^.*:/s, '');
      case 'C': {
        const className = shortText(this.readString(':'));
        const length = this.readLength();
        this.expect('{');
        reader.skip(length);
        this.expect('}');
        return opaque(className);
      }
      default:
        throw new Error(`byte ${reader.at - 2} starts no value`);
    }
  }

  private readReference(): unknown {
    const target = this.values[this.readLength(';') - 1];
    if (target === undefined) throw new Error('a reference leads nowhere');
    return target;
  }

  private readString(end: string): Buffer {
    const length = this.readLength();
    this.expect('"');
    const bytes = this.reader.take(length);
    this.expect(`"${end}`);
    return bytes;
  }

  private readLength(end = ':'): number {
    return Number(this.readNumber(end, /^\d+$/));
  }

  private readNumber(end: string, form: RegExp): string {
    const { at } = this.reader;
    const text = this.reader.takeUntil(end).toString('latin1');
    if (text.length > LONGEST_NUMBER || !form.test(text)) throw new Error(`byte ${at} starts no number`);
    return text;
  }

  private expect(signs: string): void {
    for (const sign of signs)
      if (this.reader.byte() !== sign.charCodeAt(0))
        throw new Error(`byte ${this.reader.at - 1} should be ${sign}`);
  }
}

export function decodePhp(bytes: Buffer, meter?: Meter): unknown {
  const reader = new ByteReader(bytes);
  const root = new PhpParser(reader).readValue();
  reader.checkEnd();
  return toTree(root, meter);
}
