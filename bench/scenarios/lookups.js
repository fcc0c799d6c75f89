import { startHttpProxy } from '../../test/support/http-proxy.js';
import { until } from '../../test/support/until.js';
import { marked, watchArrivals } from '../arrivals.js';
import { keyOf } from '../data.js';
import { AIRPORTS, flight } from '../flights.js';
import {
  interleave,
  median,
  peakMegabytes,
  percentile,
  ratios,
  round,
  secondsOf,
  spread,
} from '../measures.js';

const FLIGHTS = 100_000;
const DEPENDENTS = 100;
const CHANGES = 20;
const pipeline = [
  { lookup: { key: 'airport:${origin}', into: 'from' } },
  { lookup: { key: 'airport:${destination}', into: 'to' } },
];

const plain = { value: (n) => JSON.stringify(flight(n)) };
const whole = {
  value(n) {
    const { origin, destination } = flight(n);
    return JSON.stringify({ ...flight(n), from: AIRPORTS.get(origin), to: AIRPORTS.get(destination) });
  },
};

async function fill(stage, data, count) {
  await stage.fill(data, count);
  await Promise.all([...AIRPORTS].map(([code, airport]) => stage.redis.hset(`airport:${code}`, airport)));
}

async function load(stage, data, river) {
  await fill(stage, data, FLIGHTS);
  return stage.withRiver({}, async ({ name, load }) => {
    const seconds = await secondsOf(() => load(river));
    await stage.check(name, FLIGHTS, whole.value);
    return { rate: FLIGHTS / seconds };
  });
}

/** From each HSET of an airport until the search server has confirmed all its flights. */
async function delaysOfChanges(stage) {
  await fill(stage, plain, FLIGHTS);
  const keys = Array.from({ length: DEPENDENTS }, (_, n) => keyOf(`of-few:${n}`));
  await stage.redis.mset(keys.flatMap((key) => [key, '{"origin":"few"}']));
  const proxy = await startHttpProxy(stage.searchUrl);
  let awaited = {};
  proxy.intercept(async ({ path, body }, forward) => {
    const reply = await forward();
    if (path.includes('_bulk') && reply.body.startsWith('{"errors":false'))
      awaited.left -= body.split(awaited.text).length - 1;
    if (awaited.left === 0) awaited.arrived();
    return reply;
  });
  return stage
    .withRiver({ elasticsearch: proxy.url }, async ({ load, flush }) => {
      await load({ pipeline });
      const delays = [];
      for (let change = 0; change < CHANGES; change++) {
        const all = new Promise((arrived) => {
          awaited = { text: `"Renamed ${change}"`, left: DEPENDENTS, arrived };
        });
        delays.push(
          1000 *
            (await secondsOf(() =>
              Promise.all([stage.redis.hset('airport:few', 'name', `Renamed ${change}`), all]),
            )),
        );
        await flush();
      }
      return delays;
    })
    .finally(proxy.stop);
}

/** A load with two lookups against the same documents stored whole, and the delay of a related change. */
export async function lookups({ stage, repeats, report }) {
  const contenders = { whole: () => load(stage, whole), joined: () => load(stage, plain, { pipeline }) };
  // The JVM compiles each contender's own paths only when it meets them.
  await interleave(2, contenders);
  const runs = await interleave(repeats, contenders);
  for (const [name, each] of Object.entries(runs))
    report(`load, ${name}, documents/s`, spread(each.map(({ rate }) => rate)));
  report('load, joined / whole', spread(ratios(runs.joined, runs.whole, 'rate')));
  const { changes } = await interleave(repeats, { changes: () => delaysOfChanges(stage) });
  report(`a related change with ${DEPENDENTS} dependents, median ms`, spread(changes.map(median)));
}

/** One run: a key with a million dependents changes, and so does another entry every 100 ms. */
export async function fanOut({ stage, report }) {
  const count = 1_000_000;
  await fill(stage, { value: (n) => JSON.stringify({ ...flight(n), origin: 'SFO' }) }, count);
  const [sentAt, delays] = [[], []];
  const proxy = await watchArrivals(stage.searchUrl, (mark, now) => delays.push(now - sentAt[mark]));
  await stage.withRiver({ elasticsearch: proxy.url }, async ({ name, sidecars: [{ pid }], load, flush }) => {
    await load({ pipeline: pipeline.slice(0, 1) });
    report('peak MB after the load', round(peakMegabytes(pid)));
    const timer = setInterval(() => {
      const mark = sentAt.push(performance.now()) - 1;
      void stage.redis.set(keyOf(`live:${mark}`), marked(mark));
    }, 100);
    const seconds = await secondsOf(() =>
      stage.redis.hset('airport:SFO', 'name', 'Renamed').then(() => flush()),
    );
    clearInterval(timer);
    await until(() => delays.length >= sentAt.length);
    const renamed = await stage.search('POST', `/${name}/_count`, {
      query: { term: { 'from.name.keyword': 'Renamed' } },
    });
    if (renamed.count !== count) throw new Error(`${renamed.count} flights show the new name`);
    report('seconds until all dependents are searchable', round(seconds));
    report('peak MB after that', round(peakMegabytes(pid)));
    report(
      'live changes meanwhile, median and p99 ms',
      [0.5, 0.99].map((share) => round(percentile(delays, share))).join(', '),
    );
  });
  await proxy.stop();
}
