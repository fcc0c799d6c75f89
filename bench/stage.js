import { once } from 'node:events';
import { connect } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { Redis } from 'ioredis';
import { startRedis } from '../test/servers/redis.js';
import { startElasticsearch } from '../test/servers/search.js';
import { BUILT_MAIN, startSidecar } from '../test/servers/sidecar.js';
import { uniqueName } from '../test/support/names.js';
import { searchClient } from '../test/support/search-client.js';
import { until } from '../test/support/until.js';
import { KEYS, keyOf } from './data.js';

const SAMPLED_DOCUMENTS = 200;

/** SET commands in Redis's wire format, built beforehand so that sending them costs next to nothing. */
export function setCommands(count, entryOf) {
  const parts = [];
  for (let first = 0; first < count; first += 10_000) {
    let text = '';
    for (let n = first; n < Math.min(count, first + 10_000); n++) {
      const [key, value] = entryOf(n);
      text += `*3\r\n$3\r\nSET\r\n$${key.length}\r\n${key}\r\n$${Buffer.byteLength(value)}\r\n${value}\r\n`;
    }
    parts.push(Buffer.from(text));
  }
  return { count, parts };
}

/** The servers of a benchmark, and the steps that its scenarios share. */
export async function startStage() {
  const borrowed = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
  const [server, searchServer] = await Promise.all([
    startRedis(),
    borrowed ? { url: borrowed, stop() {} } : startElasticsearch({ heap: '2g', isBenchmark: true }),
  ]);
  const redis = new Redis(server.url);
  const search = searchClient(searchServer.url);

  const stage = {
    server,
    redis,
    search,
    searchUrl: searchServer.url,

    async send({ count, parts }) {
      const socket = connect(server.port, '127.0.0.1');
      let unanswered = count * '+OK\r\n'.length;
      socket.on('data', ({ length }) => {
        unanswered -= length;
        if (unanswered <= 0) socket.destroy();
      });
      for (const part of parts) socket.write(part);
      await once(socket, 'close');
    },

    async fill(data, count = data.count) {
      await redis.flushall();
      await stage.send(setCommands(count, (n) => [keyOf(n), data.value(n)]));
    },

    /** Throws unless the index has `count` documents, and a sample of them is right. */
    async check(index, count, textOf) {
      const found = (await search('GET', `/${index}/_count`)).count;
      if (found !== count) throw new Error(`${index} holds ${found} documents, not ${count}`);
      const sample = Array.from({ length: SAMPLED_DOCUMENTS }, (_, at) =>
        Math.floor((at * count) / SAMPLED_DOCUMENTS),
      );
      const { docs } = await search('POST', `/${index}/_mget`, { ids: sample.map(keyOf) });
      const wrong = sample.find((n, at) => !isDeepStrictEqual(docs[at]._source, JSON.parse(textOf(n))));
      if (wrong !== undefined) throw new Error(`${index} holds a wrong document for ${keyOf(wrong)}`);
    },

    /** Runs `work` with a fresh index name, and deletes what it made under that name. */
    async withIndex(work) {
      const name = uniqueName('bench');
      try {
        return await work(name);
      } finally {
        for (const index of Object.keys(await search('GET', `/${name}*`)))
          await search('DELETE', `/${index}`);
      }
    },

    /** Runs `work` with freshly started sidecars. The river's calls go to the last of them. */
    withRiver: ({ count = 1, elasticsearch = searchServer.url, args }, work) =>
      stage.withIndex(async (name) => {
        const sidecars = [];
        const join = async () => {
          const sidecar = await startSidecar({
            main: BUILT_MAIN,
            redis: server,
            elasticsearch,
            namespace: `${name}.group`,
            args,
          });
          sidecars.push(sidecar);
          await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
          return sidecar;
        };
        const call = async (method, route, body, river = name) => {
          const reply = await sidecars.at(-1).request(method, `/_river/${river}${route}`, body);
          if (reply.status >= 300) throw new Error(`${route} answered ${JSON.stringify(reply.body)}`);
          return reply.body;
        };
        const flush = (river) => call('POST', '/_flush?timeout=290s', undefined, river);
        const put = (rest, river) =>
          call('PUT', '/_meta', { type: 'redis', redis: { keys: KEYS }, ...rest }, river);
        try {
          while (sidecars.length < count) await join();
          return await work({
            name,
            sidecars,
            join,
            call,
            put,
            flush,
            load: (rest) => put(rest).then(() => flush()),
          });
        } finally {
          await Promise.all(sidecars.map((sidecar) => sidecar.kill()));
          const state = await redis.keys(`${name}.group:*`);
          if (state.length > 0) await redis.del(state);
        }
      }),

    async stop() {
      redis.disconnect();
      await Promise.all([server.kill(), searchServer.stop()]);
    },
  };
  return stage;
}
