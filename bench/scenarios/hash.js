import { until } from '../../test/support/until.js';
import { DATA, keyOf } from '../data.js';
import { peakMegabytes, round, secondsOf } from '../measures.js';

const { cities } = DATA;
const COUNT = 1_000_000;
const HASH = 'cities';

/** One hash of a million fields: its load, a change that Redis names, and the pass that one costs otherwise. */
export async function hash({ stage, report }) {
  const { redis, search } = stage;
  await redis.flushall();
  await redis.config('SET', 'notify-keyspace-events', 'KAS');
  for (let first = 0; first < COUNT; first += 5000)
    await redis.hset(
      HASH,
      Array.from({ length: 5000 }, (_, at) => [keyOf(first + at), cities.value(first + at)]).flat(),
    );

  await stage.withRiver({}, async ({ name, sidecars: [{ pid }], load }) => {
    async function change() {
      await redis.hset(HASH, keyOf(0), '{"changed":true}');
      await until(async () => (await search('GET', `/${name}/_source/${keyOf(0)}`)).changed, { interval: 1 });
    }
    report('load, seconds', round(await secondsOf(() => load({ redis: { hash: HASH } }))));
    await stage.check(name, COUNT, cities.value);
    report('peak MB after the load', round(peakMegabytes(pid)));
    report('a change that Redis names, ms', round(1000 * (await secondsOf(change))));
    const passSeconds = await secondsOf(() => load({ redis: { hash: HASH, feed: 'tracking' } }));
    report('a pass over all fields, seconds', round(passSeconds));
    report('peak MB after those', round(peakMegabytes(pid)));
  });
  await redis.config('SET', 'notify-keyspace-events', '');
}
