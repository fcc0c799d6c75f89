import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { crc32 } from 'node:zlib';

/** The same for the same text, and exact as 32-bit floats. */
export const vectorOf = (text, dimensions = 4) =>
  Array.from({ length: dimensions }, (_, at) => ((crc32(`${at} ${text}`) % 1024) + 1) / 1024);

/**
 * Elasticsearch 9 computes a returned vector from its normalized 32-bit floats, so the last bit may differ. This
 * restores the numbers that the stand-in sent, which are multiples of 2^-20.
 */
export const restoreVector = (vector) =>
  vector?.map?.((number) => Math.round(number * 2 ** 20) / 2 ** 20) ?? vector;

/**
 * A stand-in for an OpenAI-compatible embeddings endpoint. The model `wide` has 6 dimensions. `texts` are those that it
 * has embedded. With `jitter`, no two answers are the same.
 */
export async function startModelServer({ jitter = false } = {}) {
  let interceptor;
  let open = 0;
  const model = { texts: [], requests: [], mostAtOnce: 0 };

  function answer({ input, model: name, dimensions = name === 'wide' ? 6 : 4 }) {
    const data = input.map((text, index) => {
      const embedding = vectorOf(text, dimensions);
      const count = model.texts.push(text);
      if (jitter) embedding[0] += count / 2 ** 20;
      return { object: 'embedding', index, embedding };
    });
    // `index` is there because the order is not promised.
    return { status: 200, body: { object: 'list', model: name, data: data.reverse() } };
  }

  async function handle(incoming, outgoing) {
    const request = { path: incoming.url, headers: incoming.headers, ...(await json(incoming)) };
    model.requests.push(request);
    model.mostAtOnce = Math.max(model.mostAtOnce, ++open);
    const { status, headers, body } = (await interceptor?.(request)) || answer(request);
    open--;
    outgoing.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }

  const server = createServer((incoming, outgoing) =>
    handle(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}/v1/embeddings`,
    /** `handler(request)` may wait, and may give `{status, headers, body}` to answer in the model's place. */
    intercept(handler) {
      interceptor = handler;
    },
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  });
}
