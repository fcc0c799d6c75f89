import { startCoherence } from '../../test/servers/coherence.js';
import { startHazelcast } from '../../test/servers/hazelcast.js';
import { startInfinispan } from '../../test/servers/infinispan.js';
import { uniqueName } from '../../test/support/names.js';
import { until } from '../../test/support/until.js';
import { fileOrder, loadPrebuilt } from '../baselines/limit.js';
import { DATA, keyOf } from '../data.js';
import { cpuSeconds, interleave, ratios, secondsOf, spread } from '../measures.js';

const data = { ...DATA.cities, count: 50_000 };
const ENTRIES_PER_CALL = 5000;

const commanded = (server, name) => ({
  put: (entries) =>
    server.tellAll(entries.map(([key, text]) => ['put', name, `string:${key}`, `string:${text}`])),
  clear: () => server.tell('clear', name),
});

/** `cache` gives an empty one, which a program in the member fills with JSON text. */
const GRIDS = {
  coherence: {
    start: startCoherence,
    cache: (server, name) => ({ ...server.cache(name), section: { cache: name } }),
  },
  hazelcast: {
    start: startHazelcast,
    cache: (server, name) => ({ ...commanded(server, name), section: { map: name } }),
  },
  infinispan: {
    start: startInfinispan,
    async cache(server, name) {
      await server.tell('create', name, 'application/x-protostream', 'local');
      return { ...commanded(server, name), section: { cache: name } };
    },
  },
};

async function fill({ put }) {
  const entries = fileOrder(data).map((n) => [keyOf(n), data.value(n)]);
  while (entries.length > 0) await put(entries.splice(0, ENTRIES_PER_CALL));
}

/** Live changes are timed without `_flush`, which would cost a reconcile on these grids. */
async function measure(stage, type, server, isLive) {
  const cache = await GRIDS[type].cache(server, uniqueName('cache'));
  const document = { type, [type]: { ...cache.section, address: `127.0.0.1:${server.port}` } };
  if (!isLive) await fill(cache);
  return stage.withRiver({}, async ({ name, sidecars: [{ pid }], call }) => {
    const reaches = (count) =>
      until(
        async () => {
          const { state, pending } = await call('GET', '/_status');
          if (state !== 'live' || pending > 0) return false;
          await stage.search('POST', `/${name}/_refresh`);
          return (await stage.search('GET', `/${name}/_count`)).count === count;
        },
        { interval: 100, timeout: 300_000 },
      );
    const register = () => call('PUT', '/_meta', { ...document, index: { index: name } });
    if (isLive) await register().then(() => reaches(0));
    const cpuBefore = cpuSeconds(pid);
    let putSeconds;
    const change = async () => {
      putSeconds = await secondsOf(() => fill(cache));
    };
    const seconds = await secondsOf(() => (isLive ? change() : register()).then(() => reaches(data.count)));
    const cpu = ((cpuSeconds(pid) - cpuBefore) * 1e6) / data.count;
    await stage.check(name, data.count, data.value);
    await cache.clear();
    return { rate: data.count / seconds, cpu, putRate: data.count / putSeconds };
  });
}

export async function javaGrids({ stage, repeats, shapeFor, report }) {
  const shape = await shapeFor(DATA.cities);
  for (const [type, { start }] of Object.entries(GRIDS)) {
    const server = await start();
    const contenders = {
      limit: () => loadPrebuilt(stage, data, shape, fileOrder(data)),
      'first load': () => measure(stage, type, server, false),
      'live changes': () => measure(stage, type, server, true),
    };
    const runs = await interleave(repeats, contenders).finally(server.kill);
    report(
      `${type}: the program's own puts/s meanwhile`,
      spread(runs['live changes'].map(({ putRate }) => putRate)),
    );
    for (const name of ['first load', 'live changes']) {
      report(`${type}: ${name}, documents/s`, spread(runs[name].map(({ rate }) => rate)));
      report(`${type}: ${name} / limit`, spread(ratios(runs[name], runs.limit, 'rate')));
      report(`${type}: ${name}, sidecar's CPU µs per document`, spread(runs[name].map(({ cpu }) => cpu)));
    }
  }
}
