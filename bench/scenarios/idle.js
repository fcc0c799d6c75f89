import { setTimeout as sleep } from 'node:timers/promises';
import { cpuSeconds, peakMegabytes, round, spread } from '../measures.js';

const RIVERS = 100;
const WINDOW_SECONDS = 10;

export async function idle({ stage, repeats, report }) {
  await stage.redis.flushall();
  const connections = async () => (await stage.redis.client('LIST')).trim().split('\n').length;
  const others = await connections();
  await stage.withRiver({}, async ({ name, sidecars: [{ pid }], put, flush }) => {
    for (let n = 0; n < RIVERS; n++) {
      await put({ redis: { keys: `idle${n}:*` } }, `${name}.${n}`);
      await flush(`${name}.${n}`);
    }
    await sleep(WINDOW_SECONDS * 1000);
    const shares = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      const before = cpuSeconds(pid);
      await sleep(WINDOW_SECONDS * 1000);
      shares.push((100 * (cpuSeconds(pid) - before)) / WINDOW_SECONDS);
    }
    report(`${RIVERS} idle rivers, % of a core`, spread(shares));
    report('connections to Redis', (await connections()) - others);
    report('peak MB', round(peakMegabytes(pid)));
  });
}
