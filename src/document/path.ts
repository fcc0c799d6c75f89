import { describe, type Fields, getField, isFields, setField } from './fields.ts';
import { ANY_RUN, matchesWildcard, type WildcardToken } from './wildcard.ts';

/**
 * The ways to take the next step along a dotted path. As in the search server, `a.b` is the field `b` of `a`
 * and also a field that is named `a.b`.
 */
export type Path = Hop[];

interface Hop {
  name: string;
  wildcard: WildcardToken[] | undefined;
  rest: Path | undefined;
}

export function compilePath(segments: string[], { wildcards = false } = {}): Path {
  const from: Path[] = [];
  for (let start = segments.length - 1; start >= 0; start--) {
    from[start] = segments.slice(start).map((_, extra) => {
      const name = segments.slice(start, start + extra + 1).join('.');
      const wildcard = wildcards && name.includes('*') ? tokensOf(name) : undefined;
      return { name, wildcard, rest: from[start + extra + 1] };
    });
  }
  return from[0] as Path;
}

function tokensOf(name: string): WildcardToken[] {
  return name.split(/(\*)/).flatMap<WildcardToken>((part) => (part === '*' ? ANY_RUN : part || []));
}

export function hopMatches(hop: Hop, name: string): boolean {
  return hop.wildcard ? matchesWildcard(hop.wildcard, name) : hop.name === name;
}

type Visitor = (parent: Fields, name: string) => void;

/** Visits each field that the path names, in every element of any list on the way. */
export function visitPath(node: unknown, path: Path, visit: Visitor): void {
  if (Array.isArray(node)) for (const item of node) visitPath(item, path, visit);
  if (!isFields(node)) return;
  for (const hop of path) {
    if (!hop.wildcard) follow(node, hop.name, hop, visit);
    else for (const name of Object.keys(node)) if (hopMatches(hop, name)) follow(node, name, hop, visit);
  }
}

function follow(parent: Fields, name: string, { rest }: Hop, visit: Visitor): void {
  const child = getField(parent, name);
  if (child === undefined) return;
  if (rest) visitPath(child, rest, visit);
  else visit(parent, name);
}

/** The value at the path. Each list on the way gives a list. */
export function readPath(node: unknown, path: Path): unknown {
  if (Array.isArray(node)) return node.map((item) => readPath(item, path));
  if (!isFields(node)) return undefined;
  for (const { name, rest } of path) {
    const child = getField(node, name);
    const value = rest ? readPath(child, rest) : child;
    if (value !== undefined) return value;
  }
  return undefined;
}

/** Writes at the path, in every element of any list on the way, and creates the objects that are missing. */
export function writePath(node: unknown, path: Path, makeValue: () => unknown): void {
  if (Array.isArray(node)) {
    for (const item of node) writePath(item, path, makeValue);
    return;
  }
  if (!isFields(node)) throw new Error(`${describe(node)} cannot hold the field "${path.at(-1)?.name}"`);
  const existing =
    path.length > 1 ? path.findLast((hop) => getField(node, hop.name) !== undefined) : undefined;
  const { name, rest } = existing ?? (path[0] as Hop);
  if (rest && getField(node, name) == null) setField(node, name, {});
  if (rest) writePath(node[name], rest, makeValue);
  else setField(node, name, makeValue());
}
