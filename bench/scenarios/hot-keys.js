import { until } from '../../test/support/until.js';
import { marked, watchArrivals } from '../arrivals.js';
import { keyOf } from '../data.js';
import { spread } from '../measures.js';
import { setCommands } from '../stage.js';

const [WRITES, KEYS] = [1_000_000, 1000];

const mostInASecond = (times) =>
  Math.max(...times.map((start) => times.filter((time) => time >= start && time < start + 1000).length));

/** A million writes to a thousand keys, as fast as Redis takes them. */
export async function hotKeys({ stage, repeats, report }) {
  const writes = setCommands(WRITES, (n) => [keyOf(n % KEYS), marked(n)]);
  const runs = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    const times = Array.from({ length: KEYS }, () => []);
    const finalAt = new Map();
    const proxy = await watchArrivals(stage.searchUrl, (mark, now) => {
      times[mark % KEYS].push(now);
      if (mark >= WRITES - KEYS && !finalAt.has(mark)) finalAt.set(mark, now);
    });
    await stage.redis.flushall();
    await stage.withRiver({ elasticsearch: proxy.url }, async ({ name, load, flush }) => {
      await load();
      await stage.send(writes);
      const lastWriteAt = performance.now();
      await until(() => finalAt.size === KEYS);
      runs.push({
        most: Math.max(...times.map(mostInASecond)),
        total: times.flat().length,
        catchUp: Math.max(...finalAt.values()) - lastWriteAt,
      });
      await flush();
      await stage.check(name, KEYS, (n) => marked(WRITES - KEYS + n));
    });
    await proxy.stop();
  }
  report('most index writes of one key in any second', spread(runs.map(({ most }) => most)));
  report('index writes in all', spread(runs.map(({ total }) => total)));
  report('caught up after the last write, ms', spread(runs.map(({ catchUp }) => catchUp)));
}
