import { z } from 'zod';
import { endpointText, parseRedisUrl, REDIS_URL_FORM, type RedisEndpoint } from '../../redis/endpoint.ts';
import { isStateKey } from '../../redis/state-keys.ts';
import { compileGlob, escapeGlob } from '../../support/glob.ts';
import { secretSetting } from '../../support/secrets.ts';
import { oneOrMore } from '../../support/settings.ts';
import { Shared } from '../../support/shared.ts';
import { tlsSetting } from '../cluster-settings.ts';
import type { GridContext, GridType } from '../grid.ts';
import { PLAIN_HASH } from './hash-fields.ts';
import { HashGrid } from './hash-grid.ts';
import { KeyPatterns } from './key-patterns.ts';
import { RedisGrid } from './redis-grid.ts';
import { RedisServer } from './redis-server.ts';
import { REDISSON_MAP } from './redisson.ts';

const GLOBS = 'must be a glob such as "product:*", or a list of them';
const globs = oneOrMore(z.string().min(1, GLOBS).max(1024, 'must have at most 1024 characters'), GLOBS);

const A_HASH = 'must be the key of one hash, of at most 1024 characters';

const settings = z
  .strictObject({
    keys: globs.optional(),
    exclude: globs.or(z.tuple([])).default([]),
    hash: z
      .string(A_HASH)
      .regex(/^\P{Cs}{1,1024}$/u, A_HASH)
      .optional(),
    url: z.string().refine(parseRedisUrl, REDIS_URL_FORM).optional(),
    username: z.string().optional(),
    password: secretSetting.optional(),
    tls: tlsSetting.optional(),
    feed: z.enum(['auto', 'tracking', 'keyspace', 'scan']).default('auto'),
    preset: z.enum(['spring-data', 'redisson']).optional(),
  })
  .superRefine(({ keys, hash, preset }, context) => {
    const refuse = (key: string, message: string) =>
      context.addIssue({ code: 'custom', path: [key], message });
    if (hash === undefined && !keys) refuse('keys', GLOBS);
    if (hash !== undefined && keys)
      refuse('hash', 'must not stand beside "keys": a river follows either keys or the fields of one hash');
    if (hash !== undefined && isStateKey(hash)) refuse('hash', "is one of the river's own keys");
    if (preset === 'redisson' && hash === undefined)
      refuse('preset', 'must go with "hash", the name of the map, in place of "keys"');
    if (preset === 'spring-data' && hash !== undefined)
      refuse('preset', 'must go with "keys", as each entity is a hash of its own');
  });

export type RedisSettings = z.output<typeof settings>;

/** Spring Data keeps a copy of an expiring entity, and sets for its secondary indexes, beside the entity. */
const SPRING_DATA_HELPER_KEYS = ['*:phantom', '*:idx'];

function endpointOf({ url, username, password, tls }: RedisSettings, { defaultRedis, reveal }: GridContext) {
  const endpoint = { ...(url === undefined ? defaultRedis : (parseRedisUrl(url) as RedisEndpoint)) };
  if (username !== undefined) endpoint.username = username;
  if (password !== undefined) endpoint.password = reveal(password);
  if (tls === true) endpoint.tls ??= {};
  else if (tls) {
    const { ca, cert, key, servername } = tls;
    endpoint.tls = { ca: ca && reveal(ca), cert: cert && reveal(cert), key: key && reveal(key) };
    if (servername) endpoint.tls.servername = servername;
  }
  return endpoint;
}

/** The grid of a section's keys, or of the one key that is its hash. */
export function openKeys(section: RedisSettings, context: GridContext): RedisGrid {
  const { keys = [], hash, exclude, preset } = section;
  const helperKeys = preset === 'spring-data' ? SPRING_DATA_HELPER_KEYS : [];
  const patterns =
    hash === undefined
      ? new KeyPatterns(keys, [...exclude, ...helperKeys], context.relatedKeys)
      : new KeyPatterns([escapeGlob(hash)], [], context.relatedKeys);
  const { connections = new Shared(), namespace } = context;
  const name = JSON.stringify(['redis', section.url, section.username, section.password, section.tls]);
  const useServer = () =>
    connections.use(name, () => new RedisServer(() => endpointOf(section, context), namespace));
  return new RedisGrid(useServer, patterns, section.feed);
}

export const redis: GridType<typeof settings> = {
  settings,
  open(section, context) {
    const { hash, preset } = section;
    const grid = openKeys(section, context);
    if (hash === undefined) return grid;
    const excluded = section.exclude.map(compileGlob);
    const layout = preset === 'redisson' ? REDISSON_MAP : PLAIN_HASH;
    return new HashGrid(grid, hash, layout, (id) => excluded.some((matches) => matches(id)));
  },
  identity({ url, keys, hash }) {
    const endpoint = url === undefined ? undefined : parseRedisUrl(url);
    return [endpoint && endpointText(endpoint), endpoint?.db, keys ?? { hash }];
  },
};
