import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { keyOf } from '../data.js';
import { secondsOf } from '../measures.js';

/**
 * Prebuilt NDJSON straight to `_bulk`: what no sync tool can beat. `order` lists the entries' numbers. Like a
 * river it ends with a refresh, and it creates the index within its time unless `indexExists`.
 */
export async function loadPrebuilt(stage, data, { size, inFlight }, order, { indexExists } = {}) {
  const count = order.length;
  const bodies = [];
  for (let first = 0; first < count; first += size) {
    const lines = order
      .slice(first, first + size)
      .map((n) => `{"index":{"_id":"${keyOf(n)}"}}\n${data.value(n)}\n`);
    bodies.push(Buffer.from(lines.join('')));
  }
  return stage.withIndex(async (index) => {
    const options = { method: 'POST', headers: { 'content-type': 'application/x-ndjson' } };
    const sendAll = async () => {
      for (let body = bodies.shift(); body; body = bodies.shift()) {
        const [reply] = await once(
          request(`${stage.searchUrl}/${index}/_bulk?filter_path=errors`, options).end(body),
          'response',
        );
        await text(reply);
      }
    };
    if (indexExists) await stage.search('PUT', `/${index}`);
    const seconds = await secondsOf(async () => {
      if (!indexExists) await stage.search('PUT', `/${index}`);
      await Promise.all(Array.from({ length: inFlight }, sendAll));
      await stage.search('POST', `/${index}/_refresh`);
    });
    await stage.check(index, count, data.value);
    return { rate: count / seconds };
  });
}

const SHAPES = [
  [500, 4],
  [1000, 8],
  [2500, 2],
  [2500, 4],
  [5000, 2],
  [5000, 4],
  [10_000, 2],
].map(([size, inFlight]) => ({ size, inFlight }));

export const fileOrder = ({ count }) => Array.from({ length: count }, (_, n) => n);

/** The batch size and concurrency at which this server takes this data fastest. The search warms the JVM too. */
export async function bestShape(stage, data) {
  await loadPrebuilt(stage, data, SHAPES[0], fileOrder(data));
  const rates = [];
  for (const shape of SHAPES) rates.push((await loadPrebuilt(stage, data, shape, fileOrder(data))).rate);
  return SHAPES[rates.indexOf(Math.max(...rates))];
}
