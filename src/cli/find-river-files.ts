import { readdirSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { parseTyped } from '../document/json.ts';
import { readRiverFile } from './river-file.ts';

const EXTENSION = /\.(json|ya?ml)$/i;

export interface RiverFile {
  /** The river's: the file's name without its extension. */
  name: string;
  path: string;
}

function filesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist`);
  if (!stats.isDirectory()) {
    if (EXTENSION.test(path)) return [path];
    throw new Error(`${path} must end in .json, .yaml or .yml: the part before that names the river`);
  }
  const names = readdirSync(path).filter(
    (name) => EXTENSION.test(name) && !name.startsWith('.') && !name.endsWith('.schema.json'),
  );
  // A wrong directory must not read as "no rivers are wanted".
  if (names.length === 0) throw new Error(`${path} holds no .json, .yaml or .yml file`);
  return names.sort().map((name) => join(path, name));
}

/** The given files, and those directly in the given directories. */
export function findRiverFiles(paths: string[]): RiverFile[] {
  const files = new Map<string, RiverFile>();
  for (const path of paths.flatMap(filesAt)) {
    const name = basename(path).replace(EXTENSION, '');
    const other = files.get(name)?.path ?? path;
    if (resolve(other) !== resolve(path))
      throw new Error(`${other} and ${path} both name the river "${name}": rename one`);
    files.set(name, { name, path });
  }
  return [...files.values()];
}

export async function readRiverDocument(path: string): Promise<unknown> {
  return parseTyped(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.from(await readRiverFile(path))));
}
