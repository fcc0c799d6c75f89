import { type Fields, isFields, setField } from '../fields.ts';
import { parseJson, stringifyJson } from '../json.ts';
import { compilePath, hopMatches, type Path, visitPath, writePath } from '../path.ts';

/** Gives the document to go on with, which may be the same one changed in place, or undefined to drop it. */
export type Transform = (fields: Fields, id: string) => Fields | undefined;

const compilePattern = (path: string) => compilePath(path.split('.'), { wildcards: true });

export function include(paths: string[]): Transform {
  const hops = paths.flatMap(compilePattern);
  return (fields) => (pick(fields, hops) as Fields | undefined) ?? {};
}

function pick(node: unknown, hops: Path): unknown {
  if (Array.isArray(node)) {
    const items = node.map((item) => pick(item, hops)).filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  if (!isFields(node)) return undefined;
  let picked: Fields | undefined;
  for (const name of Object.keys(node)) {
    const matching = hops.filter((hop) => hopMatches(hop, name));
    if (matching.length === 0) continue;
    const isWhole = matching.some((hop) => !hop.rest);
    const value = isWhole
      ? node[name]
      : pick(node[name], [...new Set(matching.flatMap((hop) => hop.rest ?? []))]);
    if (value === undefined) continue;
    picked ??= {};
    setField(picked, name, value);
  }
  return picked;
}

export function exclude(paths: string[]): Transform {
  const hops = paths.flatMap(compilePattern);
  return (fields) => {
    visitPath(fields, hops, remove);
    return fields;
  };
}

export function remove(parent: Fields, name: string): void {
  parent[name] = undefined;
}

export function set(values: Record<string, unknown>): Transform {
  const writes = Object.entries(values).map(([path, value]) => {
    const text = stringifyJson(value);
    // Later steps change a document in place, so each document gets its own copy of an object.
    const makeValue = typeof value === 'object' ? () => parseJson(text) : () => value;
    return { path: compilePath(path.split('.')), makeValue };
  });
  return (fields) => {
    for (const { path, makeValue } of writes) writePath(fields, path, makeValue);
    return fields;
  };
}
