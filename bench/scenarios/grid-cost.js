import { connect } from 'node:net';
import { until } from '../../test/support/until.js';
import { DATA, keyOf } from '../data.js';
import { cpuSeconds, interleave, ratios, secondsOf, spread } from '../measures.js';
import { setCommands } from '../stage.js';

const [PREBUILT, ROUNDS, KEYS] = [1_000_000, 4, 100_000];
/** For some ten seconds, so that the listener's longest wait hides little. */
const WRITES = PREBUILT * ROUNDS;

/** The least that any listener costs: it takes the same events, and drops them unread. */
async function withBareSubscriber({ server }, work) {
  const socket = connect(server.port, '127.0.0.1');
  let isTracking = false;
  socket.on('data', (bytes) => {
    isTracking ||= bytes.includes('+OK');
  });
  socket.write('HELLO 3\r\nCLIENT TRACKING ON BCAST PREFIX city:\r\n');
  await until(() => isTracking);
  return work().finally(() => socket.destroy());
}

/** What a river costs Redis, here both grid and state store, when its writes are pipelined without pause. */
export async function gridCost({ stage, repeats, report }) {
  const { parts } = setCommands(PREBUILT, (n) => [keyOf(n % KEYS), DATA.cities.value(n)]);
  const writes = { count: WRITES, parts: Array(ROUNDS).fill(parts).flat() };
  const measure = async (finish) => {
    const before = cpuSeconds(stage.server.pid);
    const cpuSoFar = () => ((cpuSeconds(stage.server.pid) - before) * 1e6) / WRITES;
    const seconds = await secondsOf(() => stage.send(writes));
    const cpu = cpuSoFar();
    await finish?.();
    return { rate: WRITES / seconds, cpu, cpuWithFlush: cpuSoFar() };
  };
  const withSidecars = async (count) => {
    await stage.redis.flushall();
    return stage.withRiver({ count }, async ({ name, load, flush }) => {
      await load();
      const result = await measure(flush);
      await stage.check(name, KEYS, (n) => DATA.cities.value(PREBUILT - KEYS + n));
      return result;
    });
  };
  const runs = await interleave(repeats, {
    'no river': () => stage.redis.flushall().then(() => measure()),
    'a bare subscriber': () => stage.redis.flushall().then(() => withBareSubscriber(stage, measure)),
    'a river': () => withSidecars(1),
    'a river with a standby': () => withSidecars(2),
  });
  for (const [name, results] of Object.entries(runs)) {
    report(`${name}, SET/s`, spread(results.map(({ rate }) => rate)));
    report(`${name}, Redis CPU µs per SET`, spread(results.map(({ cpu }) => cpu)));
  }
  for (const [river, other] of [
    ['a river', 'no river'],
    ['a river', 'a bare subscriber'],
    ['a river with a standby', 'no river'],
  ]) {
    for (const [key, label] of Object.entries({
      rate: 'SET/s',
      cpu: 'CPU',
      cpuWithFlush: 'CPU with the _flush',
    }))
      report(`${label}, ${river} / ${other}`, spread(ratios(runs[river], runs[other], key)));
  }
}
