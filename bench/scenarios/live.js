import { fileOrder, loadPrebuilt } from '../baselines/limit.js';
import { startScript } from '../baselines/run-script.js';
import { DATA, keyOf } from '../data.js';
import { interleave, peakMegabytes, ratios, secondsOf, spread } from '../measures.js';
import { setCommands } from '../stage.js';

const PER_EVENT_KEYS = 8000;
const { cities } = DATA;
const writesOf = (count) => setCommands(count, (n) => [keyOf(n), cities.value(n)]);

async function byRiver(stage, writes) {
  await stage.redis.flushall();
  return stage.withRiver({}, async ({ name, sidecars, load, flush }) => {
    await load();
    const seconds = await secondsOf(() => stage.send(writes).then(() => flush()));
    await stage.check(name, writes.count, cities.value);
    return { rate: writes.count / seconds, memory: peakMegabytes(sidecars[0].pid) };
  });
}

async function byScript(stage, writes) {
  await stage.redis.flushall();
  await stage.redis.config('SET', 'notify-keyspace-events', 'K$');
  return stage.withIndex(async (index) => {
    const result = await startScript(stage, 'per-event', index, writes.count);
    const seconds = await secondsOf(() => stage.send(writes).then(result));
    await stage.redis.config('SET', 'notify-keyspace-events', '');
    await stage.check(index, writes.count, cities.value);
    return { rate: writes.count / seconds };
  });
}

/** Distinct keys, written as fast as Redis takes them, from the first write until all are searchable. */
export async function live({ stage, repeats, shapeFor, report }) {
  const shape = await shapeFor(cities);
  const [all, few] = [writesOf(cities.count), writesOf(PER_EVENT_KEYS)];
  const runs = await interleave(repeats, {
    limit: () => loadPrebuilt(stage, cities, shape, fileOrder(cities), { indexExists: true }),
    river: () => byRiver(stage, all),
    'per-event': () => byScript(stage, few),
  });
  for (const name of Object.keys(runs))
    report(`${name}, changes/s`, spread(runs[name].map(({ rate }) => rate)));
  for (const name of ['limit', 'per-event'])
    report(`river / ${name}`, spread(ratios(runs.river, runs[name], 'rate')));
  report('river, peak MB', spread(runs.river.map(({ memory }) => memory)));
}
