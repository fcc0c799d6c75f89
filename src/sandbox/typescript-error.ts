import { basename } from 'node:path';

/** The text to append to Node's message, by error code. */
const HINTS = new Map([
  ['ERR_INVALID_TYPESCRIPT_SYNTAX', ''],
  [
    'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX',
    '. Node only erases types: replace enums, namespaces and parameter properties with JavaScript syntax, or compile the module to JavaScript',
  ],
  [
    'ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING',
    '. Move the file out of node_modules, or compile it to JavaScript',
  ],
]);

/** Returns the location, cause and fix of an error from Node's type stripping, or undefined for any other value. */
export function describeTypeScriptError(thrown: unknown): string | undefined {
  if (!Error.isError(thrown)) return undefined;
  const hint = HINTS.get((thrown as NodeJS.ErrnoException).code ?? '');
  if (hint === undefined) return undefined;
  // The stack of a syntax error starts with PATH:LINE or URL:LINE, and the URL of a step has a query.
  const [, path, line] = /^(.+\.[cm]?ts)(?:\?.*)?:(\d+)\n/.exec(thrown.stack ?? '') ?? [];
  return `${path ? `${basename(path)}:${line}: ` : ''}${thrown.message}${hint}`;
}
