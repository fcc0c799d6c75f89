import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryDirectory } from '../servers/process.js';
import { MAIN, startSidecar } from '../servers/sidecar.js';
import { searchClient } from '../support/search-client.js';
import { until } from '../support/until.js';

export const elasticsearch = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
export const ask = searchClient(elasticsearch);

export const indicesNamed = async (name) =>
  Object.keys(await ask('GET', `/${name}*/_settings?expand_wildcards=all`)).sort();

export async function deleteIndicesNamed(name) {
  for (const index of await indicesNamed(name)) await ask('DELETE', `/${index}`);
}

export async function readySidecar(options) {
  const sidecar = await startSidecar({ elasticsearch, ...options });
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  return sidecar;
}

/** Runs the command to its end, whatever its exit code. */
export function gridRiver(...args) {
  return new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...args], (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
  });
}

/** A new directory with these files. A content that is not text is written as JSON. */
export function directoryWith(files) {
  const directory = temporaryDirectory('rivers');
  for (const [name, content] of Object.entries(files))
    writeFileSync(join(directory, name), typeof content === 'string' ? content : JSON.stringify(content));
  return directory;
}
