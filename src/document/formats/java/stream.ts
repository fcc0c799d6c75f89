// The grammar of the Java Object Serialization Specification, chapter 6.
import { messageOf } from '../../../support/problem.ts';
import { MAX_DEPTH, TOO_DEEP } from '../../nesting.ts';
import type { ByteReader } from '../byte-reader.ts';
import { opaque } from '../tree.ts';
import { type ClassData, JavaBytes, JavaObject } from './objects.ts';
import { PRIMITIVES, readInt, readLong, readText } from './primitives.ts';

const [NULL, REFERENCE, CLASS_DESCRIPTION, OBJECT, STRING, ARRAY, CLASS] = [
  0x70, 0x71, 0x72, 0x73, 0x74, 0x75, 0x76,
];
const [BLOCK, END_OF_BLOCKS, LONG_BLOCK, LONG_STRING, PROXY_DESCRIPTION, ENUM] = [
  0x77, 0x78, 0x7a, 0x7c, 0x7d, 0x7e,
];
const [HAS_WRITE_METHOD, EXTERNALIZABLE, IN_BLOCKS] = [0x01, 0x04, 0x08];
const FIRST_HANDLE = 0x7e0000;
export const JAVA_MAGIC = Buffer.from('aced0005', 'hex');

class ClassDescription {
  readonly name: string;
  readonly flags: number;
  readonly fields: { type: string; name: string }[];
  readonly parent: ClassDescription | null;

  constructor(
    name: string,
    flags: number,
    fields: { type: string; name: string }[],
    parent: ClassDescription | null,
  ) {
    this.name = name;
    this.flags = flags;
    this.fields = fields;
    this.parent = parent;
  }
}

/** An error that already names the class in which it was met. */
class InClass extends Error {}

/** Reads one object of a stream into nodes. It loads no class. */
export class JavaStream {
  private readonly handles: unknown[] = [];
  private depth = 0;
  private readonly reader: ByteReader;

  constructor(reader: ByteReader) {
    this.reader = reader;
  }

  read(): unknown {
    if (!this.reader.take(4).equals(JAVA_MAGIC))
      throw new Error('it does not start with the bytes AC ED 00 05');
    return this.readValue();
  }

  private readValue(): unknown {
    const value = this.readContent();
    if (value instanceof ClassDescription) return value.name;
    return value;
  }

  private readContent(): unknown {
    this.reader.countParts();
    if (++this.depth > MAX_DEPTH) throw new Error(`it is ${TOO_DEEP}`);
    const content = this.readTagged(this.reader.byte());
    this.depth--;
    return content;
  }

  private readTagged(tag: number): unknown {
    const { reader, handles } = this;
    switch (tag) {
      case NULL:
        return null;
      case REFERENCE: {
        const target = handles[readInt(reader) - FIRST_HANDLE];
        if (target === undefined) throw new Error('a reference leads nowhere');
        return target;
      }
      case STRING:
        return this.remember(() => readText(reader));
      case LONG_STRING:
        return this.remember(() => readText(reader, Number(readLong(reader))));
      case CLASS_DESCRIPTION:
        return this.remember(() => this.readDescription());
      case PROXY_DESCRIPTION:
        return this.remember(() => this.readProxyDescription());
      case CLASS: {
        const { name } = this.readClass();
        return this.remember(() => name);
      }
      case ENUM:
        this.readClass();
        return this.remember(() => this.readValue());
      case ARRAY:
        return this.readArray(this.readClass().name[1] ?? '');
      case OBJECT:
        return this.readObject(this.readClass());
      default:
        throw new Error(`byte ${reader.at - 1} starts no object`);
    }
  }

  /** A handle is numbered before what lies within its object. */
  private remember<T>(read: () => T): T {
    const handle = this.handles.push(undefined) - 1;
    const value = read();
    this.handles[handle] = value;
    return value;
  }

  private readClass(): ClassDescription {
    const description = this.readParent();
    if (!description) throw new Error('an object has no class');
    return description;
  }

  private readParent(): ClassDescription | null {
    const description = this.readContent();
    if (description === null || description instanceof ClassDescription) return description;
    throw new Error('a class is not described');
  }

  private readDescription(): ClassDescription {
    const { reader } = this;
    const name = readText(reader);
    readLong(reader);
    const flags = reader.byte();
    const fields = Array.from({ length: reader.bigEndian(2) }, () => {
      reader.countParts();
      const field = { type: String.fromCharCode(reader.byte()), name: readText(reader) };
      if (!PRIMITIVES[field.type]) this.readContent();
      return field;
    });
    this.readBlocks();
    return new ClassDescription(name, flags, fields, this.readParent());
  }

  private readProxyDescription(): ClassDescription {
    for (let left = readInt(this.reader); left > 0; left--) readText(this.reader);
    this.readBlocks();
    return new ClassDescription('dynamic proxy', 0, [], this.readParent());
  }

  private readArray(type: string): unknown {
    const { reader } = this;
    const length = readInt(reader);
    if (type === 'B') return this.remember(() => new JavaBytes(reader.take(length)));
    if (type === 'C')
      return this.remember(() =>
        Buffer.from(reader.take(2 * length))
          .swap16()
          .toString('utf16le'),
      );
    const items: unknown[] = [];
    this.handles.push(items);
    while (items.length < length) items.push(this.readField(type));
    return items;
  }

  private readField(type: string): unknown {
    const readPrimitive = PRIMITIVES[type];
    if (!readPrimitive) return this.readValue();
    this.reader.countParts();
    return readPrimitive(this.reader);
  }

  private readObject(description: ClassDescription): JavaObject {
    const { name, flags } = description;
    const object = new JavaObject(name);
    this.handles.push(object);
    const classes = [description];
    for (let { parent } = description; parent && !(flags & EXTERNALIZABLE); { parent } = parent)
      classes.push(parent);
    this.reader.countParts(classes.length);
    // Nothing but its own code knows where such an object ends.
    if (flags & EXTERNALIZABLE && !(flags & IN_BLOCKS)) throw new InClass(`it holds ${opaque(name).what}`);
    try {
      for (const each of classes.reverse()) object.classes.push(this.readClassData(each));
    } catch (error) {
      throw error instanceof InClass
        ? error
        : new InClass(`${messageOf(error)}, within a ${name.slice(0, 200)}`);
    }
    return object;
  }

  private readClassData({ name, flags, fields }: ClassDescription): ClassData {
    const values = new Map(fields.map((field) => [field.name, this.readField(field.type)]));
    const written = flags & (HAS_WRITE_METHOD | EXTERNALIZABLE) ? this.readBlocks() : undefined;
    return { name, fields: values, written };
  }

  /** What a class's own code wrote. */
  private readBlocks(): ClassData['written'] {
    const { reader } = this;
    const [blocks, objects]: [Buffer[], unknown[]] = [[], []];
    for (let tag = reader.byte(); tag !== END_OF_BLOCKS; tag = reader.byte()) {
      if (tag === BLOCK || tag === LONG_BLOCK) {
        reader.countParts();
        blocks.push(reader.take(reader.bigEndian(tag === BLOCK ? 1 : 4)));
      } else {
        reader.at--;
        objects.push(this.readValue());
      }
    }
    return blocks.length + objects.length > 0 ? { bytes: Buffer.concat(blocks), objects } : undefined;
  }
}
