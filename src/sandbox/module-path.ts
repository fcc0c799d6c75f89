import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Refusal } from '../support/refusal.ts';
import { BARE_NAME } from '../support/secrets.ts';

/** In order of precedence. JavaScript comes first, so that a compiled file beside its source is the one that loads. */
const EXTENSIONS = ['.mjs', '.js', '.mts', '.ts'];

/** Returns the file names that the module `name` can refer to, in order of precedence. */
function listCandidateFiles(name: string): string[] {
  if (/\.m?js$/.test(name)) return [name];
  if (/\.m?ts$/.test(name)) return [`${name}.mjs`, `${name}.js`, name];
  return EXTENSIONS.map((extension) => name + extension);
}

/** Returns the path of a user's module, directly in the `--modules` directory. Throws a Refusal if there is none. */
export function modulePath(directory: string | undefined, name: string): string {
  const refuse = (why: string) =>
    new Refusal(400, 'invalid_module', `The module ${JSON.stringify(name)} ${why}`);
  if (!BARE_NAME.test(name) || name.length > 200)
    throw refuse('is not a bare name: give the name of a file in --modules, with no directory');
  if (directory === undefined)
    throw refuse('cannot be loaded: the sidecar was started without --modules DIR');
  const files = listCandidateFiles(name);
  const path = files.map((file) => resolve(directory, file)).find(isFile);
  if (path) return path;
  const fileList = new Intl.ListFormat('en', { type: 'disjunction' }).format(files);
  throw refuse(`is not in the --modules directory: there is no readable ${fileList}`);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
