import { delimiter, dirname, relative, resolve } from 'node:path';
import { PROJECTS } from '../projects.js';
import { run } from './process.js';
import { SHARED_SEARCH_SERVERS } from './search.js';
import { toolProgram } from './tools.js';

/**
 * Has workers and sidecar processes reuse the stripped and compiled source. Node writes that cache when a process
 * exits, and most of them are killed, so one process fills it first.
 */
function fillCompileCache() {
  process.env.NODE_COMPILE_CACHE ??= resolve('node_modules/.cache/compile');
  return run(process.execPath, ['src/index.ts']);
}

/** Starts each search server that the run's projects share, and provides their URLs as `searchUrls`. */
export default async function startSharedServers({ vitest, provide }) {
  const selectedFiles = new Set(vitest.state.getPaths().map((path) => relative('.', path)));
  const selectedProjects = new Set(vitest.projects.map(({ name }) => name));
  const needs = new Set(
    PROJECTS.filter(
      ({ name, files }) => selectedProjects.has(name) && files.some((file) => selectedFiles.has(file)),
    ).flatMap((project) => project.needs),
  );
  // The dashboard's tests look for it on the PATH.
  if (needs.has('browser')) process.env.PATH += delimiter + dirname(await toolProgram('chromium'));
  const startingServers = Object.entries(SHARED_SEARCH_SERVERS)
    .filter(([name]) => needs.has(name))
    .map(async ([name, start]) => [name, await start()]);
  const [servers] = await Promise.all([Promise.all(startingServers), fillCompileCache()]);
  provide('searchUrls', Object.fromEntries(servers.map(([name, { url }]) => [name, url])));
  return () => Promise.all(servers.map(([, server]) => server.stop()));
}
