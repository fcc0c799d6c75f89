import { fileOrder, loadPrebuilt } from '../baselines/limit.js';
import { startScript } from '../baselines/run-script.js';
import { DATA, KEYS } from '../data.js';
import { cpuSeconds, interleave, peakMegabytes, ratios, secondsOf, spread } from '../measures.js';

const PIPELINE = [{ rename: { name: 'title' } }, { cast: { lat: 'number' } }, { exclude: ['admin2'] }];

function shaped(text) {
  const { name, admin2: _excluded, ...rest } = JSON.parse(text);
  return JSON.stringify({ title: name, ...rest, lat: Number(rest.lat) });
}

function loadByScript(stage, data, name) {
  return stage.withIndex(async (index) => {
    const { seconds, cpu } = await (await startScript(stage, name, index))();
    await stage.check(index, data.count, data.value);
    return { rate: data.count / seconds, cpu: (cpu * 1e6) / data.count };
  });
}

async function writesTo({ search }, index) {
  const { index_total, delete_total } = (await search('GET', `/${index}/_stats/indexing`))._all.primaries
    .indexing;
  return index_total + delete_total;
}

/** A sidecar's very first load, while its code is still being compiled, then a second river on the same sidecar. */
function loadByRiver(stage, data, pipeline) {
  return stage.withRiver({}, async ({ name, sidecars: [{ pid }], put, call, flush }) => {
    const load = async (river) => {
      const cpuBefore = cpuSeconds(pid);
      const seconds = await secondsOf(() => put({ pipeline }, river).then(() => flush(river)));
      const cpu = ((cpuSeconds(pid) - cpuBefore) * 1e6) / data.count;
      await stage.check(river, data.count, pipeline ? (n) => shaped(data.value(n)) : data.value);
      return { rate: data.count / seconds, cpu, seconds, memory: peakMegabytes(pid) };
    };
    const first = await load(name);
    if (pipeline) return first;
    const warm = await load(`${name}.warm`);
    const before = await writesTo(stage, name);
    const again = await secondsOf(() => call('POST', '/_reconcile').then(() => flush()));
    return {
      ...first,
      warm,
      reconcileShare: again / warm.seconds,
      reconcileWrites: (await writesTo(stage, name)) - before,
    };
  });
}

/** The first load against its three baselines, then a reconcile of the index that it made. */
export async function load({ stage, repeats, shapeFor, report }) {
  for (const [title, data] of Object.entries(DATA)) {
    await stage.fill(data);
    const shape = await shapeFor(data);
    // A scan gives keys in no useful order, and neighbours that resemble each other are cheaper to index.
    const gridOrder = (await stage.redis.keys(KEYS)).map((key) => Number(key.split(':')[1]));
    const contenders = {
      limit: () => loadPrebuilt(stage, data, shape, gridOrder),
      'limit in file order': () => loadPrebuilt(stage, data, shape, fileOrder(data)),
      river: () => loadByRiver(stage, data),
      ...(data === DATA.cities && { 'river with a pipeline': () => loadByRiver(stage, data, PIPELINE) }),
      'helpers.bulk': () => loadByScript(stage, data, 'helpers.bulk'),
      plugin: () => loadByScript(stage, data, 'plugin'),
    };
    // The JVM compiles each contender's own paths only when it meets them.
    if (data === DATA.cities) await interleave(1, contenders);
    const runs = await interleave(repeats, contenders);
    runs['warm river'] = runs.river.map(({ warm }) => warm);
    const each = (name, key) => spread(runs[name].map((run) => run[key]));
    report(`${title}: the limit's best shape`, `${shape.size} actions, ${shape.inFlight} in flight`);
    for (const name of Object.keys(runs)) report(`${title}: ${name}, documents/s`, each(name, 'rate'));
    for (const river of ['river', 'warm river']) {
      for (const name of ['limit', 'limit in file order', 'helpers.bulk', 'plugin']) {
        report(`${title}: ${river} / ${name}`, spread(ratios(runs[river], runs[name], 'rate')));
      }
      report(
        `${title}: CPU, ${river} / helpers.bulk`,
        spread(ratios(runs[river], runs['helpers.bulk'], 'cpu')),
      );
    }
    if (runs['river with a pipeline'])
      report(
        `${title}: with a pipeline / without`,
        spread(ratios(runs['river with a pipeline'], runs.river, 'rate')),
      );
    for (const name of ['river', 'warm river', 'helpers.bulk'])
      report(`${title}: ${name}, CPU µs per document`, each(name, 'cpu'));
    report(`${title}: river, peak MB`, each('river', 'memory'));
    report(`${title}: time of a reconcile / of the load`, each('river', 'reconcileShare'));
    report(`${title}: index writes by that reconcile`, each('river', 'reconcileWrites'));
  }
}
