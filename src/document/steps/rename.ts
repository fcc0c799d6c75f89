import { type Fields, getField, isFields } from '../fields.ts';
import { compilePath, type Path, writePath } from '../path.ts';
import type { Transform } from './reshape.ts';

/** A value that was taken out of `parent`, or out of something below it, and where under `parent` it goes. */
type Move = { parent: Fields; to: Path; value: unknown };

/** All of a step's fields are taken out before any is put back, so that two can swap names. */
export function rename(names: Record<string, string>): Transform {
  const takers = Object.entries(names).map(([from, to]) => compileTaker(from.split('.'), to.split('.')));
  return (fields) => {
    const moves: Move[] = [];
    for (const take of takers) take(fields, moves);
    for (const { parent, to, value } of moves) writePath(parent, to, () => value);
    return fields;
  };
}

/** Goes down the part that both paths share, so that `lines.sku` to `lines.code` works in each line. */
function compileTaker(from: string[], to: string[]): (node: unknown, moves: Move[]) => void {
  const [fromPath, toPath] = [compilePath(from), compilePath(to)];
  const shared = from.length > 1 && to.length > 1 && from[0] === to[0] ? from[0] : undefined;
  const takeBelow = shared === undefined ? undefined : compileTaker(from.slice(1), to.slice(1));
  return function takeFrom(node, moves) {
    if (Array.isArray(node)) for (const item of node) takeFrom(item, moves);
    if (!isFields(node)) return;
    takeBelow?.(getField(node, shared as string), moves);
    const value = take(node, fromPath);
    if (value !== undefined) moves.push({ parent: node, to: toPath, value });
  };
}

/** Removes the field and gives its value; from inside a list, the list of its values. */
function take(node: unknown, path: Path): unknown {
  if (Array.isArray(node)) {
    const values = node.map((item) => take(item, path)).filter((value) => value !== undefined);
    return values.length > 0 ? values : undefined;
  }
  if (!isFields(node)) return undefined;
  for (const { name, rest } of path) {
    const value = rest ? take(getField(node, name), rest) : getField(node, name);
    if (value === undefined) continue;
    if (!rest) node[name] = undefined;
    return value;
  }
  return undefined;
}
