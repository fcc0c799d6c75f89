import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import { type ApiOptions, apiSettings } from './settings/api-settings.ts';
import { DEFAULTS } from './settings/defaults.ts';
import { type RedisOptions, redisEndpoint } from './settings/redis-settings.ts';
import { type SearchOptions, searchOptions } from './settings/search-settings.ts';

export { DEFAULTS };

/** The options of `serve`. Each is also a flag of the command, and a `GRID_RIVER_` variable. */
export interface ServeOptions extends ApiOptions, RedisOptions, SearchOptions {
  namespace?: string;
  nodeId?: string;
  /** The directory that `module` steps and jobs are loaded from. */
  modules?: string;
  /** The directory that local embedding models are read from and downloaded into. */
  models?: string;
  /** The directory of `{"file": NAME}` secrets. */
  secrets?: string;
  /** Whether it works on jobs (true). */
  worker?: boolean;
  logLevel?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
}

export type Settings = ReturnType<typeof settingsOf>;

/** Checks the options and fills in the defaults. Its errors name the flag, and never repeat a URL or a secret. */
export function settingsOf(options: ServeOptions) {
  const { namespace = DEFAULTS.namespace, modules, models, secrets } = options;
  const api = apiSettings(options);
  const nodeId = options.nodeId ?? `${hostname()}-${api.port || randomBytes(3).toString('hex')}`;
  if (!/^[a-z\d][a-z\d_.-]{0,99}$/.test(namespace)) {
    throw new Error(
      `--namespace is "${namespace}": it names an index, so it must have 1 to 100 lower-case letters, digits, dots, dashes or underscores`,
    );
  }
  if (!/^[^\s{}]{1,200}$/.test(nodeId))
    throw new Error(`--node-id is "${nodeId}": it must have 1 to 200 characters, without spaces or braces`);
  for (const [flag, path] of Object.entries({ modules, models, secrets })) {
    if (path !== undefined && !statSync(path, { throwIfNoEntry: false })?.isDirectory())
      throw new Error(`--${flag} is "${path}", which is not a directory`);
  }
  return {
    ...api,
    namespace,
    nodeId,
    modules,
    models,
    secrets,
    worker: options.worker ?? true,
    redis: redisEndpoint(options),
    search: searchOptions(options),
  };
}
