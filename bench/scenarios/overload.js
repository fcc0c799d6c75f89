import { setTimeout as sleep } from 'node:timers/promises';
import { startHttpProxy } from '../../test/support/http-proxy.js';
import { keyOf } from '../data.js';
import { peakMegabytes, spread } from '../measures.js';
import { setCommands } from '../stage.js';

const [CALL_COUNT, IDS_PER_CALL] = [400, 10_000];
const RIVER_COUNT = 70;
const BURST_BYTES = 30_000_000;
const VALUE_SIZES = [300, 10_000, 10_000_000];
/** Exceeds the timeout of a `_bulk` request, so the peak includes the first retries. */
const HANG_SECONDS = 25;
const FLUSH_TIMEOUT_MS = 30_000;

/** Runs `measure` with a new sidecar. After `hangBulks()`, only the index `NAME-healthy` gets `_bulk` responses. */
async function withHangingBulks(stage, measure) {
  await stage.redis.flushall();
  const proxy = await startHttpProxy(stage.searchUrl);
  const hangBulks = () =>
    proxy.intercept(({ path }, forward) =>
      path.includes('/_bulk') && !path.includes('-healthy') ? new Promise(() => {}) : forward(),
    );
  try {
    return await stage.withRiver({ elasticsearch: proxy.url }, (river) => measure({ ...river, hangBulks }));
  } finally {
    await proxy.stop();
  }
}

/** Concurrent `_flush` calls with the maximum number of ids, none of which can complete. */
export async function waitingCalls({ stage, repeats, report }) {
  const runs = [];
  while (runs.length < repeats) {
    await withHangingBulks(stage, async ({ name, sidecars: [sidecar], load, hangBulks }) => {
      await load();
      hangBulks();
      const body = JSON.stringify({ ids: Array.from({ length: IDS_PER_CALL }, (_, index) => keyOf(index)) });
      await stage.send(setCommands(IDS_PER_CALL, (index) => [keyOf(index), '{"name":"New town"}']));
      const replies = await Promise.all(
        Array.from({ length: CALL_COUNT }, () =>
          sidecar.request('POST', `/_river/${name}/_flush?timeout=${HANG_SECONDS}s`, body),
        ),
      );
      const unexpected = replies.find(({ status }) => status !== 408 && status !== 429);
      if (unexpected) throw new Error(`_flush returned ${JSON.stringify(unexpected.body)}`);
      const refusedCount = replies.filter(({ status }) => status === 429).length;
      runs.push({ peak: peakMegabytes(sidecar.pid), refusedCount });
    });
  }
  report(`${CALL_COUNT} calls of ${IDS_PER_CALL} ids, peak MB`, spread(runs.map(({ peak }) => peak)));
  report('calls refused with 429', spread(runs.map(({ refusedCount }) => refusedCount)));
}

function measureBurst(stage, valueBytes) {
  return withHangingBulks(stage, async ({ name, sidecars: [sidecar], put, flush, hangBulks }) => {
    const index = { settings: { number_of_replicas: 0 } };
    const healthyRiver = `${name}-healthy`;
    const blockedRivers = Array.from({ length: RIVER_COUNT }, (_, number) => `${name}-${number}`);
    await put({ index, redis: { keys: 'healthy:*' } }, healthyRiver);
    for (const river of blockedRivers) await put({ index }, river);
    for (const river of [healthyRiver, ...blockedRivers]) await flush(river);
    hangBulks();
    const value = JSON.stringify({ text: 'x'.repeat(valueBytes - '{"text":""}'.length) });
    await stage.send(setCommands(BURST_BYTES / valueBytes, (number) => [keyOf(number), value]));
    await sleep(HANG_SECONDS * 1000);
    await stage.redis.set('healthy:1', '{"name":"New town"}');
    const startedAt = performance.now();
    const options = { signal: AbortSignal.timeout(FLUSH_TIMEOUT_MS) };
    const reply = await sidecar
      .request('POST', `/_river/${healthyRiver}/_flush`, undefined, options)
      .catch(() => {});
    const flushMs = reply?.status === 200 ? performance.now() - startedAt : Infinity;
    return { peak: peakMegabytes(sidecar.pid), flushMs };
  });
}

/** One burst of writes to keys that many rivers cover, while their `_bulk` requests hang. */
export async function blockedRivers({ stage, repeats, report }) {
  for (const valueBytes of VALUE_SIZES) {
    const runs = [];
    while (runs.length < repeats) runs.push(await measureBurst(stage, valueBytes));
    report(
      `${RIVER_COUNT} rivers, values of ${valueBytes} bytes, peak MB`,
      spread(runs.map(({ peak }) => peak)),
    );
    report('_flush of a healthy river meanwhile, ms', spread(runs.map(({ flushMs }) => flushMs)));
  }
}
