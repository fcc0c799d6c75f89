import { countKeys, describeKeys } from '../grid-listener/redis/describe-keys.ts';
import type { RedisGrid } from '../grid-listener/redis/redis-grid.ts';
import { compileGlob } from '../support/glob.ts';
import type { Budget } from './budget.ts';
import type { Family } from './family.ts';
import { KeyCensus } from './key-census.ts';
import { proposeLookups } from './lookups.ts';
import { joinSiblings, settleOverlaps } from './overlaps.ts';
import { RedisSampler } from './redis-families.ts';

const MOST_FAMILIES = 100;
/** So many are sampled, those beyond the largest with a few keys, since many may prove to be one. */
const [MOST_SAMPLED, FEW_KEYS] = [400, 10];
const UNFIT =
  "These keys are not UTF-8 text of 1 to 512 bytes, so they can be no document's id. Spring's RedisTemplate writes such keys unless its key serializer is StringRedisSerializer";

export interface Findings {
  families: Family[];
  scanned: number;
  complete: boolean;
  /** Families beyond those that are listed. */
  unlisted: number;
}

/** `isWhole`: the grid's globs match every key, so that the size of the database tells how many were not seen. */
export async function discoverRedis(grid: RedisGrid, budget: Budget, isWhole: boolean): Promise<Findings> {
  const census = new KeyCensus();
  const complete = await budget.scan(grid.scan(), (key) => census.add(key));
  const found = census.families();
  return grid.ask(async (link) => {
    const sampler = new RedisSampler(link, budget);
    const total = complete || !isWhole ? undefined : await countKeys(link);
    const scaled = (count: number) =>
      Math.round(count * Math.max(1, (total ?? 0) / Math.max(1, census.keys)));
    const sampled: Family[] = [];
    for (const [at, each] of found.slice(0, MOST_SAMPLED).entries()) {
      const count = each.glob.includes('*') ? scaled(each.count) : each.count;
      const samples = at < MOST_FAMILIES ? each.samples : each.samples.slice(0, FEW_KEYS);
      sampled.push(...(await sampler.familiesOf({ ...each, count, samples })));
    }
    const settled = settleOverlaps(joinSiblings(sampled)).sort((a, b) => b.count - a.count);
    const families = settled.slice(0, MOST_FAMILIES);
    const globs = families.map(({ keys }) => compileGlob(keys));
    const unsampled = found
      .slice(MOST_SAMPLED)
      .filter(({ samples: [key = ''] }) => !globs.some((matches) => matches(key)));
    const unlisted = settled.length - families.length + unsampled.length;
    await proposeLookups(
      families,
      async (keys, type) => (await describeKeys(link, keys)).filter((facts) => facts.type === type).length,
    );
    if (census.unfit > 0)
      families.push({
        keys: '(no text)',
        name: 'unfit',
        count: scaled(census.unfit),
        type: null,
        selection: {},
        reason: UNFIT,
        lookups: [],
        guesses: [],
      });
    return { families, scanned: census.keys, complete, unlisted };
  });
}
