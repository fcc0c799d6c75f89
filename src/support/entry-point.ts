import { extname } from 'node:path';

/**
 * Returns the URL of the module `name` beside `importerUrl`, to start as a process or a thread. The module has the
 * importer's extension: `.ts` when Node runs the source, and `.js` in the built package.
 */
export function resolveEntryPoint(name: string, importerUrl: string): URL {
  return new URL(name + extname(importerUrl), importerUrl);
}
