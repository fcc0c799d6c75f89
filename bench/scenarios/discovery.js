import { DATA } from '../data.js';
import { peakMegabytes, round, secondsOf } from '../measures.js';

const COUNT = 900_000;
const FEW = 5;

/** A few keys beside very many. */
export async function discovery({ stage, report }) {
  const { redis } = stage;
  await stage.fill(DATA.cities, COUNT);
  for (let n = 0; n < FEW; n++) await redis.hset(`shop:${n}`, 'floor', n);
  await stage.withRiver({}, async ({ sidecars: [{ pid, request }] }) => {
    await redis.config('SET', 'slowlog-log-slower-than', 100);
    await redis.slowlog('RESET');
    let families;
    const seconds = await secondsOf(async () => {
      ({ families } = (await request('POST', '/_discover')).body);
    });
    if (`${families.map(({ count }) => count)}` !== `${COUNT},${FEW}`)
      throw new Error(JSON.stringify(families));
    report('seconds', round(seconds));
    report('peak MB', round(peakMegabytes(pid)));
    const times = (await redis.slowlog('GET', -1)).map(([, , microseconds]) => microseconds / 1000);
    report("the slowest of Redis's last 128 slow commands, ms", round(Math.max(0, ...times)));
    await redis.config('SET', 'slowlog-log-slower-than', 10_000);
  });
}
