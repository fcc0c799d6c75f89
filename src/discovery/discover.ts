import type { Grid, GridContext, GridType } from '../grid-listener/grid.ts';
import { gridTypes } from '../grid-listener/grid-types.ts';
import { openKeys, type RedisSettings } from '../grid-listener/redis/index.ts';
import type { Discovery } from '../replies/discovery.ts';
import { define } from '../river/definition/definition.ts';
import { hideInSection, isObject } from '../river/definition/hiding.ts';
import { Refusal } from '../support/refusal.ts';
import { Budget } from './budget.ts';
import { discoverRedis, type Findings } from './discover-redis.ts';
import { describeFamily, type Family, nameFrom } from './family.ts';
import { SAMPLES_PER_FAMILY } from './key-census.ts';
import { sampleValues } from './value-sample.ts';

const GRIDS: Record<string, GridType> = gridTypes;
/** What discovery finds out for itself. */
const FOUND_KEYS = ['keys', 'exclude', 'hash', 'preset', 'format', 'compression'];

const refusal = (reason: string) => new Refusal(400, 'invalid_request', reason);

function sourceIn(body: unknown = {}) {
  if (!isObject(body))
    throw refusal(
      'The body must be empty, or an object such as {"type": "redis", "redis": {"url": "redis://cache:6379"}}',
    );
  const names = Object.keys(GRIDS);
  const { type = names.find((name) => name in body) ?? 'redis' } = body;
  if (typeof type !== 'string' || !names.includes(type))
    throw refusal(`type must be one of ${names.join(', ')}`);
  const given = body[type] ?? {};
  const section = type === 'redis' && isObject(given) && !('hash' in given) ? { keys: '*', ...given } : given;
  const { source } = define('discovery', { ...body, type, [type]: section });
  const kept = Object.entries(section as object).filter(([key]) => !FOUND_KEYS.includes(key));
  return { type, source, section: Object.fromEntries(kept) };
}

/** A cache has no key patterns, so all of it is one family. */
async function discoverCache(grid: Grid, name: string, budget: Budget): Promise<Findings> {
  const ids = new Set<string>();
  let scanned = 0;
  const complete = await budget.scan(grid.scan(), (id) => {
    if (scanned++ < SAMPLES_PER_FAMILY) ids.add(id);
  });
  const sample = await sampleValues(grid.read([...ids]), budget.bytesForSample);
  const family: Family = {
    keys: '*',
    name: nameFrom(name),
    count: scanned,
    type: null,
    selection: {},
    sample,
    lookups: [],
    guesses: [],
  };
  return { families: scanned > 0 ? [family] : [], scanned, complete, unlisted: 0 };
}

async function findFamilies(
  type: string,
  source: Record<string, unknown>,
  context: GridContext,
  budget: Budget,
): Promise<Findings> {
  const { open, cacheSetting } = GRIDS[type] as GridType;
  if (cacheSetting) {
    const grid = open(source, context);
    return discoverCache(grid, String(source[cacheSetting]), budget).finally(() => grid.close());
  }
  const settings = source as RedisSettings;
  const grid = openKeys(settings, context);
  const isWhole = settings.keys?.includes('*') === true && settings.exclude.length === 0;
  return discoverRedis(grid, budget, isWhole).finally(() => grid.close());
}

/** What a source holds, from a bounded sample, with a river for each family of its entries. It writes nothing. */
export async function discover(context: GridContext, body: unknown, signal: AbortSignal): Promise<Discovery> {
  const { type, source, section } = sourceIn(body);
  const { families, ...counts } = await findFamilies(type, source, context, new Budget(signal));
  const shown = hideInSection(section) as object;
  const hasHidden = JSON.stringify(shown) !== JSON.stringify(section);
  const described = families.map((family) => describeFamily(family, { type, section: shown }));
  for (const [at, family] of described.entries())
    if (described.findIndex(({ name }) => name === family.name) < at) family.name += `-${at + 1}`;
  return {
    ...counts,
    warnings: hasHidden
      ? [
          'Each river has *** in place of a secret that you gave. Put it back, or give it as {"env": NAME} or {"file": NAME}',
        ]
      : [],
    families: described.sort((a, b) => Number(!a.river) - Number(!b.river) || b.count - a.count),
  };
}
