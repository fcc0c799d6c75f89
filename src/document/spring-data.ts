import { describe, type Fields, setField } from './fields.ts';
import { MAX_DEPTH, TOO_DEEP } from './nesting.ts';

/** A property, or in brackets a list index or a map key, which may itself hold dots. */
const SEGMENT = /\[(.*?)\](?:\.|$)|([^.]+)\.?/gs;

/** Each may become an object. A hash of the most fields can still have four in each name. */
const MAX_PARTS = 400_000;

class Branch {
  readonly children = new Map<string, unknown>();
  allBracketed = true;
}

/** Rebuilds the entity that Spring Data Redis flattened into fields such as `lines.[0].maker.city`. */
export function nestSpringData(flat: Fields): Fields {
  const root = new Branch();
  let parts = 0;
  for (const field of Object.keys(flat)) {
    parts += insert(root, field, flat[field]);
    if (parts > MAX_PARTS)
      throw new Error(`The hash's field names have over ${MAX_PARTS} parts, which is the limit`);
  }
  root.allBracketed = false;
  return toValue(root) as Fields;
}

/** Gives the number of parts in the field's name. */
function insert(root: Branch, field: string, value: unknown): number {
  if (field.length > 4096)
    throw new Error(`The hash field ${describe(field)} has a name over 4096 characters`);
  const segments = [...field.matchAll(SEGMENT)];
  // A type hint can stand at any depth, also beside a plain value: `size` and `size._class`.
  if (segments.at(-1)?.[2] === '_class') return segments.length;
  if (segments.length > MAX_DEPTH) throw new Error(`The hash field ${describe(field)} is ${TOO_DEEP}`);
  let branch = root;
  for (const [at, [, bracketed, property]] of segments.entries()) {
    const name = (bracketed ?? property) as string;
    const isLast = at === segments.length - 1;
    const child = branch.children.get(name);
    if (child !== undefined && (isLast || !(child instanceof Branch)))
      throw new Error(`The hash field ${describe(field)} makes ${describe(name)} both a value and an object`);
    const next = isLast ? value : (child ?? new Branch());
    branch.children.set(name, next);
    branch.allBracketed &&= bracketed !== undefined;
    branch = next as Branch;
  }
  return segments.length;
}

function toValue(node: unknown): unknown {
  if (!(node instanceof Branch)) return node;
  // Spring writes lists and maps alike; only a list has exactly the keys 0 to n - 1.
  const items = Array.from({ length: node.children.size }, (_, index) => node.children.get(String(index)));
  if (node.allBracketed && !items.includes(undefined)) return items.map(toValue);
  const fields: Fields = {};
  for (const [name, child] of node.children) setField(fields, name, toValue(child));
  return fields;
}
