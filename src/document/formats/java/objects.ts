import { MAX_VALUES } from '../../nesting.ts';
import { isNumeric, spellingOf } from '../../numbers.ts';
import { ByteReader } from '../byte-reader.ts';
import { decimalOf, isoInstant, isoOfEpochMillis, unsignedOf, uuidOf } from '../scalars.ts';
import { Entries, entriesOf, Instance, opaque } from '../tree.ts';
import { readLong } from './primitives.ts';
import { readTime } from './time.ts';

/** What one class of an object's ancestry stored. */
export interface ClassData {
  name: string;
  fields: Map<string, unknown>;
  /** What its `writeObject` or `writeExternal` added, if anything. */
  written: { bytes: Buffer; objects: unknown[] } | undefined;
}

export class JavaBytes extends Instance {
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    super();
    this.bytes = bytes;
  }

  meaning(): string {
    return this.bytes.toString('base64');
  }
}

/** The reference of an inner class's object to the object around it. */
const OUTER_OBJECT = /^this\$\d+$/;

const OF_JDK = /^(javax?|sun|jdk)\./;

export class JavaObject extends Instance {
  /** The eldest first. */
  readonly classes: ClassData[] = [];
  private known: { meaning: unknown } | undefined;
  readonly className: string;

  constructor(className: string) {
    super();
    this.className = className;
  }

  meaning(): unknown {
    this.known ??= { meaning: this.interpret() };
    return this.known.meaning;
  }

  field(name: string): unknown {
    return this.classes.findLast(({ fields }) => fields.has(name))?.fields.get(name) ?? null;
  }

  /** What a class of the JDK makes of itself holds for its subclasses too. */
  private interpret(): unknown {
    const known = this.classes.findLast(({ name }) => MEANINGS.has(name));
    if (known) return (MEANINGS.get(known.name) as Meaning)(this, known);
    // The fields of another class of the JDK are its inner workings.
    const isOpaque = this.classes.some(
      ({ name, fields, written }) => written || (OF_JDK.test(name) && fields.size > 0),
    );
    if (isOpaque) return opaque(this.className);
    const fields = new Map(this.classes.flatMap(({ fields }) => [...fields]));
    return new Entries([...fields].filter(([name]) => !OUTER_OBJECT.test(name)));
  }
}

type Meaning = (object: JavaObject, data: ClassData) => unknown;

/** The keys of a map, which may be reached through wrappers. */
class KeysOf extends Instance {
  private readonly map: unknown;

  constructor(map: unknown) {
    super();
    this.map = map;
  }

  meaning(): unknown {
    const { map } = this;
    if (map instanceof Entries) return map.pairs.map(([key]) => key);
    return map instanceof Instance ? new KeysOf(map.meaning()) : opaque('set');
  }
}

const objectsOf = ({ written }: ClassData) => written?.objects ?? [];
const bytesOf = ({ written }: ClassData) => new ByteReader(written?.bytes ?? Buffer.alloc(0));
const listIn = (object: JavaObject, name: string) => [object.field(name)].find(Array.isArray) ?? [];
const textIn = (object: JavaObject, name: string) =>
  [object.field(name)].find((text) => typeof text === 'string') ?? '';

function longIn(object: JavaObject, name: string): bigint {
  const value = object.field(name);
  return BigInt(isNumeric(value) ? spellingOf(value) : 0);
}

function bigIntegerOf(object: unknown): bigint | undefined {
  const magnitude = object instanceof JavaObject && object.field('magnitude');
  if (!(magnitude instanceof JavaBytes)) throw new Error('a BigInteger has no digits');
  const size = unsignedOf(magnitude.bytes);
  return size && size * longIn(object as JavaObject, 'signum');
}

const field =
  (name: string): Meaning =>
  (object) =>
    object.field(name);
const keysOf =
  (name: string): Meaning =>
  (object) =>
    new KeysOf(object.field(name));
const list: Meaning = (_, data) => objectsOf(data);
const listEndedByNull: Meaning = (_, data) => objectsOf(data).slice(0, -1);
const map: Meaning = (_, data) => entriesOf(objectsOf(data));
const mapEndedByNull: Meaning = (_, data) => entriesOf(objectsOf(data).filter((object) => object !== null));
const IMMUTABLE_MAP = 3;

/** By each class's serialized form in the JDK's documentation. */
const TABLE: [classes: string, Meaning][] = [
  [
    'lang.Boolean lang.Byte lang.Character lang.Double lang.Float lang.Integer lang.Long lang.Short',
    field('value'),
  ],
  ['util.concurrent.atomic.AtomicInteger util.concurrent.atomic.AtomicLong', field('value')],
  ['util.concurrent.atomic.AtomicReference', field('value')],
  ['util.concurrent.atomic.AtomicBoolean', (object) => object.field('value') !== 0],
  ['math.BigInteger', (object) => decimalOf(bigIntegerOf(object))],
  [
    'math.BigDecimal',
    (object) => decimalOf(bigIntegerOf(object.field('intVal')), Number(longIn(object, 'scale'))),
  ],
  [
    'util.UUID',
    (object) =>
      uuidOf((longIn(object, 'mostSigBits') << 64n) | BigInt.asUintN(64, longIn(object, 'leastSigBits'))),
  ],
  ['net.URI', field('string')],
  [
    'net.URL',
    (object) =>
      `${textIn(object, 'protocol')}:${textIn(object, 'authority').replace(/^./s, '//$&')}${textIn(object, 'file')}${textIn(object, 'ref').replace(/^./s, '#$&')}`,
  ],
  ['util.TimeZone', field('ID')],
  [
    'util.AbstractMap$SimpleEntry util.AbstractMap$SimpleImmutableEntry',
    (object) => new Entries(['key', 'value'].map((name) => [name, object.field(name)])),
  ],
  ['util.Currency', field('currencyCode')],
  [
    'util.Locale',
    (object) =>
      ['language', 'script', 'country', 'variant']
        .flatMap((name) => textIn(object, name).slice(0, 100) || [])
        .join('-'),
  ],
  ['lang.StringBuffer', (object) => textIn(object, 'value').slice(0, Number(longIn(object, 'count')))],
  [
    'lang.StringBuilder',
    (_, data) =>
      objectsOf(data)
        .find((text) => typeof text === 'string')
        ?.slice(0, bytesOf(data).bigEndian(4)) ?? '',
  ],

  ['time.Ser', (_, data) => readTime(bytesOf(data))],
  ['util.Date', (_, data) => isoOfEpochMillis(Number(readLong(bytesOf(data))))],
  ['util.Calendar', (object) => isoOfEpochMillis(Number(longIn(object, 'time')))],
  [
    'sql.Timestamp',
    (object) =>
      isoInstant(
        Math.floor(Number(readLong(bytesOf(object.classes[0] as ClassData))) / 1000),
        Number(longIn(object, 'nanos')),
      ),
  ],

  [
    'util.ArrayList util.LinkedList util.HashSet util.ArrayDeque util.PriorityQueue util.concurrent.CopyOnWriteArrayList',
    list,
  ],
  // The comparator comes first.
  ['util.TreeSet', (_, data) => objectsOf(data).slice(1)],
  ['util.concurrent.ConcurrentLinkedQueue util.concurrent.ConcurrentLinkedDeque', listEndedByNull],
  ['util.concurrent.LinkedBlockingQueue util.concurrent.LinkedBlockingDeque', listEndedByNull],
  ['util.Vector', (object) => listIn(object, 'elementData').slice(0, Number(longIn(object, 'elementCount')))],
  ['util.concurrent.PriorityBlockingQueue', field('q')],
  [
    'util.concurrent.ArrayBlockingQueue',
    (object) => {
      const [items, first] = [listIn(object, 'items'), Number(longIn(object, 'takeIndex'))];
      return Array.from(
        { length: Math.min(items.length, Number(longIn(object, 'count'))) },
        (_, at) => items[(first + at) % items.length] ?? null,
      );
    },
  ],
  [
    'util.Collections$CopiesList',
    (object) =>
      Array.from({ length: Math.min(MAX_VALUES + 1, Number(longIn(object, 'n'))) }).fill(
        object.field('element'),
      ),
  ],
  ['util.Arrays$ArrayList', field('a')],
  ['util.EnumSet$SerializationProxy', field('elements')],
  ['util.concurrent.CopyOnWriteArraySet', field('al')],
  ['util.concurrent.ConcurrentSkipListSet util.Collections$SetFromMap', keysOf('m')],
  ['util.concurrent.ConcurrentHashMap$CollectionView', keysOf('map')],
  [
    'util.Collections$UnmodifiableCollection util.Collections$SynchronizedCollection util.Collections$CheckedCollection',
    field('c'),
  ],
  ['util.Collections$EmptyList util.Collections$EmptySet', () => []],
  ['util.Collections$SingletonList util.Collections$SingletonSet', (object) => [object.field('element')]],

  ['util.HashMap util.Hashtable util.TreeMap util.EnumMap util.IdentityHashMap', map],
  ['util.concurrent.ConcurrentHashMap util.concurrent.ConcurrentSkipListMap', mapEndedByNull],
  [
    'util.Collections$UnmodifiableMap util.Collections$SynchronizedMap util.Collections$CheckedMap',
    field('m'),
  ],
  ['util.Collections$SingletonMap', (object) => new Entries([[object.field('k'), object.field('v')]])],
  // What List.of, Set.of and Map.of are written as.
  [
    'util.CollSer',
    (object, data) => ((longIn(object, 'tag') & 0xffn) === BigInt(IMMUTABLE_MAP) ? map : list)(object, data),
  ],
];

const MEANINGS = new Map<string, Meaning>(
  TABLE.flatMap(([classes, meaning]) => classes.split(' ').map((name) => [`java.${name}`, meaning] as const)),
);
