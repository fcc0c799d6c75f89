import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { stringifyJson } from '../document/json.ts';

/** A file's bytes, or standard input's for `-`. */
export const readInput = (path: string): Promise<Buffer> =>
  path === '-' ? buffer(process.stdin) : readFile(path);

/** A river document from a JSON or YAML file, as the body of a request. The sidecar checks it. */
export async function readRiverFile(path: string): Promise<string | Buffer> {
  const bytes = await readInput(path);
  if (!/\.ya?ml$/i.test(path)) return bytes;
  const { parseDocument, LineCounter } = await import('yaml');
  const lineCounter = new LineCounter();
  // Plain errors do not quote the file, which may hold a password.
  const document = parseDocument(new TextDecoder().decode(bytes), {
    intAsBigInt: true,
    prettyErrors: false,
    lineCounter,
  });
  const [error] = document.errors;
  if (error) throw new Error(`${path}, line ${lineCounter.linePos(error.pos[0]).line}: ${error.message}`);
  return stringifyJson(document.toJS());
}
