import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/until.js';
import { marked, watchArrivals } from '../arrivals.js';
import { DATA } from '../data.js';
import { percentile, spread } from '../measures.js';

const STEADY_MS = 8000;
const MOST_CHANGES = 120_000;

/** From the SET of a key to the search server's confirmation of its document. */
export async function latency({ stage, repeats, report }) {
  let [sentAt, delays, nextMark] = [new Map(), [], 0];
  const proxy = await watchArrivals(stage.searchUrl, (mark, now) => {
    if (sentAt.has(mark)) delays.push(now - sentAt.get(mark));
    sentAt.delete(mark);
  });

  /** Writes on a schedule that does not wait for the river, for as long as `work` takes. */
  async function delaysDuring(perSecond, work) {
    [sentAt, delays] = [new Map(), []];
    const [began, first] = [performance.now(), nextMark];
    const timer = setInterval(() => {
      const due = first + Math.min(MOST_CHANGES, ((performance.now() - began) * perSecond) / 1000);
      for (; nextMark < due; nextMark++) {
        sentAt.set(nextMark, performance.now());
        void stage.redis.set(`city:live:${nextMark}`, marked(nextMark));
      }
    }, 2);
    await work().finally(() => clearInterval(timer));
    await until(() => sentAt.size === 0);
    return delays;
  }

  const runs = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    await stage.fill(DATA.cities);
    await stage.withRiver({ elasticsearch: proxy.url }, async ({ name, put, call, flush }) => {
      const first = nextMark;
      await put();
      await until(async () => (await call('GET', '/_status')).state !== 'starting', { interval: 5 });
      runs.push({
        '1,000/s during a load': await delaysDuring(1000, flush),
        '1,000/s during a reconcile': await delaysDuring(1000, () =>
          call('POST', '/_reconcile').then(() => flush()),
        ),
        '1,000/s': await delaysDuring(1000, () => sleep(STEADY_MS)),
        'a lone change': await delaysDuring(10, () => sleep(STEADY_MS / 2)),
      });
      await flush();
      const { count } = await stage.search('GET', `/${name}/_count`);
      if (count !== DATA.cities.count + nextMark - first)
        throw new Error(`the index holds ${count} documents`);
    });
  }
  await proxy.stop();
  for (const phase of Object.keys(runs[0])) {
    for (const [label, share] of Object.entries({ median: 0.5, p99: 0.99 })) {
      report(`${phase}, ${label} ms`, spread(runs.map((run) => percentile(run[phase], share))));
    }
  }
}
