// The opcodes of protocols 0 to 5, as Python's pickletools describes them. Calls are recorded, and never made.
import { asFloat } from '../../numbers.ts';
import { ByteReader } from '../byte-reader.ts';
import { decimalOf, spelledNumberOf, unsignedOf } from '../scalars.ts';
import { Entries, entriesOf, type Meter, toTree } from '../tree.ts';
import { Call, Global } from './objects.ts';

const STOP = 0x2e;
const LATEST_PROTOCOL = 5;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** Protocol 0 writes text in Latin-1, with other characters as escapes. */
const unescapeText = (line: string) =>
  line.replace(/\\u([\da-f]{4})|\\U([\da-f]{8})/g, (_, short, long) =>
    String.fromCodePoint(Number.parseInt(short ?? long, 16)),
  );

/** Python 2 writes a `str` as a quoted literal. */
const unescapeBytes = (line: string) =>
  Buffer.from(
    line
      .slice(1, -1)
      .replace(/\\(?:x([\da-f]{2})|(.))/g, (_, hex, other) =>
        hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[other] ?? other),
      ),
    'latin1',
  );

function signedOf(littleEndian: Buffer): unknown {
  const unsigned = unsignedOf(Buffer.from(littleEndian).reverse());
  return decimalOf(unsigned && BigInt.asIntN(8 * littleEndian.length, unsigned));
}

function integerOf(line: string): unknown {
  if (line === '00' || line === '01') return line === '01';
  if (!/^-?\d+L?$/.test(line)) throw new Error('an integer is damaged');
  return spelledNumberOf(line.replace('L', ''));
}

class Machine {
  private stack: unknown[] = [];
  private readonly belowMarks: unknown[][] = [];
  private readonly memo = new Map<number, unknown>();
  readonly reader: ByteReader;

  constructor(reader: ByteReader) {
    this.reader = reader;
  }

  run(): unknown {
    const { reader } = this;
    for (let code = reader.byte(); code !== STOP; code = reader.byte()) {
      const operation = OPERATIONS.get(code);
      if (!operation)
        throw new Error(`byte ${reader.at - 1} is no opcode that can be read outside its program`);
      reader.countParts();
      const result = operation(this);
      if (result !== undefined) this.stack.push(result);
    }
    reader.checkEnd();
    return this.pop();
  }

  top(): unknown {
    if (this.stack.length === 0) throw new Error('an opcode lacks its operand');
    return this.stack.at(-1);
  }

  pop(): unknown {
    this.top();
    return this.stack.pop();
  }

  /** In the order in which they were pushed. */
  popSome(count: number): unknown[] {
    return Array.from({ length: count }, () => this.pop()).reverse();
  }

  /** A mark can be popped like a value. */
  discard(): void {
    if (this.stack.length > 0) this.pop();
    else this.popToMark();
  }

  mark(): void {
    this.belowMarks.push(this.stack);
    this.stack = [];
  }

  popToMark(): unknown[] {
    const [items, below] = [this.stack, this.belowMarks.pop()];
    if (!below) throw new Error('an opcode lacks its mark');
    this.stack = below;
    return items;
  }

  line(): string {
    return this.reader.takeUntil('\n').toString('latin1');
  }

  /** The bytes that follow a length of this many bytes. */
  sized(lengthBytes: number): Buffer {
    return this.reader.take(this.reader.littleEndian(lengthBytes));
  }

  put(index = this.memo.size): void {
    this.memo.set(index, this.top());
  }

  get(index: number): unknown {
    if (!this.memo.has(index)) throw new Error('a reference leads nowhere');
    return this.memo.get(index);
  }

  append(items: unknown[]): void {
    const target = this.top();
    const list = target instanceof Call ? target.items : target;
    if (!Array.isArray(list)) throw new Error('items are added to what is no list');
    for (const item of items) list.push(item);
  }

  setItems(flat: unknown[]): void {
    const target = this.top();
    const map = target instanceof Call ? target.entries : target;
    if (!(map instanceof Entries)) throw new Error('entries are added to what is no dict');
    for (const pair of entriesOf(flat).pairs) map.pairs.push(pair);
  }

  build(state: unknown): void {
    const target = this.top();
    if (!(target instanceof Call)) throw new Error('state is given to what is no object');
    target.state = state;
  }
}

const global = (machine: Machine) =>
  new Global(machine.reader.takeUntil('\n').toString(), machine.reader.takeUntil('\n').toString());

function checkProtocol({ reader }: Machine): void {
  const protocol = reader.byte();
  if (protocol > LATEST_PROTOCOL)
    throw new Error(`it is of protocol ${protocol}, and the latest known is ${LATEST_PROTOCOL}`);
}

/** What an operation gives is pushed. Tuples and sets are lists. */
const BY_NAME: Record<string, [opcode: string, (machine: Machine) => unknown]> = {
  PROTO: ['\x80', checkProtocol],
  FRAME: ['\x95', ({ reader }) => void reader.skip(8)],
  MARK: ['(', (m) => m.mark()],
  POP: ['0', (m) => m.discard()],
  POP_MARK: ['1', (m) => void m.popToMark()],
  DUP: ['2', (m) => m.top()],
  PUT: ['p', (m) => m.put(Number(m.line()))],
  BINPUT: ['q', (m) => m.put(m.reader.byte())],
  LONG_BINPUT: ['r', (m) => m.put(m.reader.littleEndian(4))],
  MEMOIZE: ['\x94', (m) => m.put()],
  GET: ['g', (m) => m.get(Number(m.line()))],
  BINGET: ['h', (m) => m.get(m.reader.byte())],
  LONG_BINGET: ['j', (m) => m.get(m.reader.littleEndian(4))],

  NONE: ['N', () => null],
  NEWTRUE: ['\x88', () => true],
  NEWFALSE: ['\x89', () => false],
  INT: ['I', (m) => integerOf(m.line())],
  LONG: ['L', (m) => integerOf(m.line())],
  BININT: ['J', ({ reader }) => reader.take(4).readInt32LE()],
  BININT1: ['K', ({ reader }) => reader.byte()],
  BININT2: ['M', ({ reader }) => reader.littleEndian(2)],
  LONG1: ['\x8a', (m) => signedOf(m.sized(1))],
  LONG4: ['\x8b', (m) => signedOf(m.sized(4))],
  FLOAT: ['F', (m) => asFloat(Number(m.line().replace('inf', 'Infinity')))],
  BINFLOAT: ['G', ({ reader }) => asFloat(reader.take(8).readDoubleBE())],

  UNICODE: ['V', (m) => unescapeText(m.line())],
  SHORT_BINUNICODE: ['\x8c', (m) => m.sized(1)],
  BINUNICODE: ['X', (m) => m.sized(4)],
  BINUNICODE8: ['\x8d', (m) => m.sized(8)],
  STRING: ['S', (m) => unescapeBytes(m.line())],
  SHORT_BINSTRING: ['U', (m) => m.sized(1)],
  BINSTRING: ['T', (m) => m.sized(4)],
  SHORT_BINBYTES: ['C', (m) => m.sized(1)],
  BINBYTES: ['B', (m) => m.sized(4)],
  BINBYTES8: ['\x8e', (m) => m.sized(8)],
  BYTEARRAY8: ['\x96', (m) => m.sized(8)],

  EMPTY_LIST: [']', () => []],
  EMPTY_TUPLE: [')', () => []],
  EMPTY_SET: ['\x8f', () => []],
  LIST: ['l', (m) => m.popToMark()],
  TUPLE: ['t', (m) => m.popToMark()],
  FROZENSET: ['\x91', (m) => m.popToMark()],
  TUPLE1: ['\x85', (m) => m.popSome(1)],
  TUPLE2: ['\x86', (m) => m.popSome(2)],
  TUPLE3: ['\x87', (m) => m.popSome(3)],
  APPEND: ['a', (m) => m.append(m.popSome(1))],
  APPENDS: ['e', (m) => m.append(m.popToMark())],
  ADDITEMS: ['\x90', (m) => m.append(m.popToMark())],
  EMPTY_DICT: ['}', () => new Entries()],
  DICT: ['d', (m) => entriesOf(m.popToMark())],
  SETITEM: ['s', (m) => m.setItems(m.popSome(2))],
  SETITEMS: ['u', (m) => m.setItems(m.popToMark())],

  GLOBAL: ['c', global],
  STACK_GLOBAL: ['\x93', (m) => new Global(...(m.popSome(2) as [unknown, unknown]))],
  REDUCE: ['R', (m) => new Call('call', ...(m.popSome(2) as [unknown, unknown]))],
  NEWOBJ: ['\x81', (m) => new Call('new', ...(m.popSome(2) as [unknown, unknown]))],
  NEWOBJ_EX: ['\x92', (m) => new Call('new', ...(m.popSome(3) as [unknown, unknown]))],
  INST: ['i', (m) => new Call('new', global(m), m.popToMark())],
  OBJ: [
    'o',
    (m) => {
      const [type, ...args] = m.popToMark();
      return new Call('new', type, args);
    },
  ],
  BUILD: ['b', (m) => m.build(m.pop())],
};

const OPERATIONS = new Map(
  Object.values(BY_NAME).map(([opcode, operation]) => [opcode.charCodeAt(0), operation]),
);

export const decodePickle = (bytes: Buffer, meter?: Meter) =>
  toTree(new Machine(new ByteReader(bytes)).run(), meter);
