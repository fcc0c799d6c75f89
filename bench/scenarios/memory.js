import { DATA } from '../data.js';
import { median, peakMegabytes, round, secondsOf } from '../measures.js';

const { cities } = DATA;

async function loadAndVerify(stage, count, repeats) {
  await stage.fill(cities, count);
  return stage.withRiver({}, async ({ name, sidecars: [{ pid }], load, call }) => {
    const loadSeconds = await secondsOf(load);
    const afterLoad = peakMegabytes(pid);
    const verifySeconds = [];
    while (verifySeconds.length < repeats) {
      const verify = async () => {
        const verified = await call('POST', '/_verify');
        if (verified.checked !== count || verified.missing + verified.stale + verified.orphaned > 0)
          throw new Error(JSON.stringify(verified));
      };
      verifySeconds.push(await secondsOf(verify));
    }
    await stage.check(name, count, cities.value);
    return {
      'peak MB after the load': afterLoad,
      'peak MB after the verify': peakMegabytes(pid),
      'load, µs per key': (loadSeconds * 1e6) / count,
      'verify, µs per key': (median(verifySeconds) * 1e6) / count,
    };
  });
}

/** One load at each size, as the larger takes a minute, and then the verifies. */
export async function memory({ stage, repeats, shapeFor, report }) {
  await shapeFor(cities);
  // The JVM compiles a river's own paths only when it meets them.
  await loadAndVerify(stage, 100_000, 1);
  const [small, large] = [
    await loadAndVerify(stage, 100_000, repeats),
    await loadAndVerify(stage, 1_000_000, repeats),
  ];
  for (const key of Object.keys(small)) {
    report(
      `${key}: 100,000 keys, 1,000,000, ratio`,
      [small[key], large[key], large[key] / small[key]].map(round).join(', '),
    );
  }
}
