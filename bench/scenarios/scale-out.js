import { fileURLToPath } from 'node:url';
import { until } from '../../test/support/until.js';
import { DATA, keyOf } from '../data.js';
import { interleave, ratios, secondsOf, spread } from '../measures.js';
import { setCommands } from '../stage.js';

const MODULES = fileURLToPath(new URL('../modules', import.meta.url));
const KEYS = 4000;
const { cities } = DATA;

async function indexThrough(stage, module, partitions) {
  await stage.redis.flushall();
  return stage.withRiver(
    { count: partitions, args: ['--modules', MODULES] },
    async ({ name, load, call, flush }) => {
      await load({ index: { partitions }, pipeline: [{ module }] });
      await until(async () => new Set((await call('GET', '/_status')).writers).size === partitions);
      const writes = setCommands(KEYS, (n) => [keyOf(n), cities.value(n)]);
      const seconds = await secondsOf(() => stage.send(writes).then(() => flush()));
      await stage.check(name, KEYS, cities.value);
      return { rate: KEYS / seconds };
    },
  );
}

/** One sidecar and one partition against two of each, when the pipeline is what limits the river. */
export async function scaleOut({ stage, repeats, report }) {
  for (const module of ['waiting', 'computing']) {
    const { one, two } = await interleave(repeats, {
      one: () => indexThrough(stage, module, 1),
      two: () => indexThrough(stage, module, 2),
    });
    report(`${module} step, one writer, documents/s`, spread(one.map(({ rate }) => rate)));
    report(`${module} step, two writers / one`, spread(ratios(two, one, 'rate')));
  }
}
