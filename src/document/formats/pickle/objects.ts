import { Unwritable } from '../../fields.ts';
import { isNumeric, spellingOf } from '../../numbers.ts';
import { inZone, isoDate, isoDuration, isoOffset, isoTime, spelledNumberOf, uuidOf } from '../scalars.ts';
import { Entries, Instance, opaque } from '../tree.ts';

const LONGEST_NAME = 1001;
/** Protocols before 3 use the names of Python 2. */
const RENAMED_MODULES = new Map([
  ['__builtin__', 'builtins'],
  ['copy_reg', 'copyreg'],
]);

/** The start of a name or a number, which the pickle has as text or as bytes. */
function textOf(node: unknown): string {
  if (Buffer.isBuffer(node)) return node.toString('utf8', 0, LONGEST_NAME);
  return typeof node === 'string' ? node.slice(0, LONGEST_NAME) : '';
}

/** A class or function, by name. */
export class Global extends Instance {
  readonly name: string;

  constructor(module: unknown, name: unknown) {
    super();
    this.name = `${RENAMED_MODULES.get(textOf(module)) ?? textOf(module)}.${textOf(name)}`;
  }

  meaning(): unknown {
    return new Unwritable(`the class or function ${this.name.slice(0, 200)}`);
  }
}

/** What a pickle asks for: to `call` a class or function, or to make a `new` object without its `__init__`. */
export class Call extends Instance {
  readonly args: unknown[];
  readonly name: string;
  readonly items: unknown[] = [];
  readonly entries = new Entries();
  state: unknown;
  private known: { meaning: unknown } | undefined;
  readonly kind: 'call' | 'new';

  constructor(kind: 'call' | 'new', callable: unknown, args: unknown) {
    super();
    this.kind = kind;
    this.args = Array.isArray(args) ? args : [];
    // A class method is pickled as a getattr of its class.
    const isMethod = callable instanceof Call && callable.name === 'builtins.getattr';
    const [owner, method] = isMethod ? callable.args : [callable];
    this.name =
      owner instanceof Global ? [owner.name, ...(isMethod ? [textOf(method)] : [])].join('.') : 'object';
  }

  meaning(): unknown {
    this.known ??= { meaning: (MEANINGS.get(this.name) ?? ofUnknownClass)(this) };
    return this.known.meaning;
  }
}

/** The attributes that Django keeps on a model for itself. */
const DJANGO_ATTRIBUTES = ['_state', '_django_version', '_prefetched_objects_cache'];

/** Counts only when it is copied, so that many objects cannot make much work of one shared state. */
function attributesOf({ state }: Call): Entries | undefined {
  if (state === undefined) return new Entries();
  // With __slots__, the state is the pair of __dict__ and the slots.
  const parts = Array.isArray(state) && state.length === 2 ? state.filter((part) => part !== null) : [state];
  if (!parts.every((part) => part instanceof Entries)) return undefined;
  const [first = new Entries(), second] = parts;
  // Pydantic wraps them.
  const [key, wrapped] = first.pairs[0] ?? [];
  if (textOf(key) === '__dict__' && wrapped instanceof Entries) return wrapped;
  return second ? new Entries([...first.pairs, ...second.pairs]) : first;
}

/** An object of the class `name`, whose `contents` are those of the built-in type that it extends, if any. */
function objectOf(call: Call, name: string, contents?: unknown): unknown {
  if (call.entries.pairs.length > 0) return call.entries;
  if (call.items.length > 0) return call.items;
  return contents ?? attributesOf(call) ?? opaque(name);
}

const isScalar = (node: unknown) => typeof node !== 'object' || Buffer.isBuffer(node) || isNumeric(node);

function ofUnknownClass(call: Call): unknown {
  const { kind, name, args, state } = call;
  const isOneScalar = args.length === 1 && isScalar(args[0]);
  // A subclass of str or a number, or a named tuple.
  if (kind === 'new')
    return objectOf(
      call,
      name,
      args.length === 0 || state !== undefined ? undefined : isOneScalar ? args[0] : args,
    );
  // An enum's member is a call of its class with its value. The name is not in the pickle.
  return isOneScalar && state === undefined && /\.[A-Z]\w*$/.test(name) ? args[0] : opaque(name);
}

/** Protocols before 3 have no bytes, and encode text to get them. */
function bytesOf(node: unknown, length: number): Buffer {
  const encoded = node instanceof Call && node.name === '_codecs.encode';
  const bytes = encoded ? Buffer.from(textOf(node.args[0]), 'latin1') : node;
  if (Buffer.isBuffer(bytes) && bytes.length === length) return bytes;
  throw new Error('a date or time is damaged');
}

const numbersOf = ({ args }: Call) => args.slice(0, 3).map((arg) => (typeof arg === 'number' ? arg : 0));

/** The top bits of the month and the hour say which of two equal local times is meant. */
const dateOf = (bytes: Buffer) =>
  isoDate(bytes.readUInt16BE(0), bytes.readUInt8(2) & 0x7f, bytes.readUInt8(3));
const timeOf = (bytes: Buffer) =>
  isoTime(bytes.readUInt8(0) & 0x7f, bytes.readUInt8(1), bytes.readUInt8(2), bytes.readUIntBE(3, 3) * 1000);

/** In seconds. Undefined for a zone whose offset varies. */
function offsetOf(zone: Call): number | undefined {
  const [first, second] = zone.args;
  if (zone.name === 'pytz._UTC') return 0;
  if (zone.name === 'pytz._p' && typeof second === 'number') return second;
  if (zone.name === 'pytz.FixedOffset' && typeof first === 'number') return first * 60;
  if (zone.name !== 'datetime.timezone' || !(first instanceof Call)) return undefined;
  const [days = 0, seconds = 0] = numbersOf(first);
  return days * 86_400 + seconds;
}

function zoned(local: string, zone: unknown, isLater: boolean): unknown {
  if (!(zone instanceof Call)) return local;
  const offset = offsetOf(zone);
  if (offset !== undefined) return local + isoOffset(offset);
  const isNamed = /^(pytz\._p|(backports\.)?zoneinfo\.ZoneInfo\._unpickle)$/.test(zone.name);
  return isNamed && local.includes('T') ? inZone(local, textOf(zone.args[0]), isLater) : opaque(zone.name);
}

function dateTimeOf({ args: [packed, zone] }: Call): unknown {
  const bytes = bytesOf(packed, 10);
  return zoned(`${dateOf(bytes)}T${timeOf(bytes.subarray(4))}`, zone, bytes.readUInt8(2) > 0x7f);
}

function durationOf(call: Call): string {
  const [days = 0, seconds = 0, microseconds = 0] = numbersOf(call);
  return isoDuration(BigInt(days * 86_400 + seconds), microseconds * 1000);
}

function uuidIn(call: Call): unknown {
  const [key, value] = attributesOf(call)?.pairs[0] ?? [];
  return textOf(key) === 'int' && isNumeric(value) ? uuidOf(BigInt(spellingOf(value))) : opaque('uuid.UUID');
}

function resultsOf(call: Call): unknown {
  const [, results] =
    attributesOf(call)
      ?.pairs.slice(0, 50)
      .find(([key]) => textOf(key) === '_result_cache') ?? [];
  return results ?? opaque('django.db.models.query.QuerySet');
}

type Meaning = (call: Call) => unknown;

/** Classes that are made empty and then given their state. */
const BY_STATE = new Map<string, Meaning>([
  ['uuid.UUID', uuidIn],
  ['django.db.models.query.QuerySet', resultsOf],
]);

/** Protocols before 2 make an object by a call with its class, its built-in base class, and the base's contents. */
function reconstructed(call: Call): unknown {
  const [type, , contents] = call.args;
  const name = type instanceof Global ? type.name : 'object';
  return BY_STATE.get(name)?.(call) ?? objectOf(call, name, contents ?? undefined);
}

function djangoModelOf(call: Call): unknown {
  const pairs = attributesOf(call)?.pairs ?? [];
  const own = pairs.filter(([key]) => !DJANGO_ATTRIBUTES.includes(textOf(key)));
  if (pairs.length - own.length > DJANGO_ATTRIBUTES.length) throw new Error('a model is damaged');
  return new Entries(own);
}

const encodedBytes = ({ args: [text] }: Call) =>
  Buffer.from(Buffer.isBuffer(text) || typeof text === 'string' ? text.toString() : '', 'latin1');

const TABLE: [names: string, Meaning][] = [
  ['builtins.set builtins.frozenset', ({ args }) => args[0] ?? []],
  ['collections.deque', ({ args, items }) => (items.length > 0 ? items : (args[0] ?? items))],
  ['collections.OrderedDict collections.defaultdict', ({ entries }) => entries],
  ['collections.Counter', ({ args, entries }) => args[0] ?? entries],
  [
    'builtins.bytes builtins.bytearray',
    (call) => (call.args.length > 1 ? encodedBytes(call) : (call.args[0] ?? '')),
  ],
  ['_codecs.encode', encodedBytes],
  ['decimal.Decimal', ({ args }) => spelledNumberOf(textOf(args[0]))],
  ...BY_STATE,
  ['datetime.datetime', dateTimeOf],
  ['datetime.date', ({ args }) => dateOf(bytesOf(args[0], 4))],
  ['datetime.time', ({ args }) => zoned(timeOf(bytesOf(args[0], 6)), args[1], false)],
  ['datetime.timedelta', durationOf],
  // Some releases of Python 3.11 write an enum's member so.
  [
    'builtins.getattr',
    ({ args }) => (args[0] instanceof Global ? textOf(args[1]) : opaque('builtins.getattr')),
  ],
  [
    'ipaddress.IPv4Address',
    ({ args: [address] }) => [24, 16, 8, 0].map((shift) => (Number(address) >>> shift) & 0xff).join('.'),
  ],
  ['copyreg._reconstructor', reconstructed],
  ['types.SimpleNamespace', (call) => objectOf(call, call.name)],
  ['django.db.models.base.model_unpickle', djangoModelOf],
];

const MEANINGS = new Map(
  TABLE.flatMap(([names, meaning]) => names.split(' ').map((name) => [name, meaning] as const)),
);
