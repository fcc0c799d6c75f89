import { isDeepStrictEqual } from 'node:util';
import { Redis } from 'ioredis';
import { expect, onTestFinished } from 'vitest';
import { serve } from '../../src/index.ts';
import { startRedis } from '../servers/redis.js';
import { requester, startSidecar } from '../servers/sidecar.js';
import { startHttpProxy } from './http-proxy.js';
import { uniqueName } from './names.js';
import { searchClient } from './search-client.js';
import { until } from './until.js';

export const range = (count, from = 0) => Array.from({ length: count }, (_, at) => from + at);
/** Runs `action` at the first call only. Every call gives its result. */
export function once(action) {
  let result;
  return () => {
    result ??= action();
    return result;
  };
}

/** One command on a connection of its own. */
export async function command({ url }, ...words) {
  const redis = new Redis(url);
  return redis.call(...words).finally(() => redis.disconnect());
}

export const isBulk = ({ path }) => path.includes('/_bulk');

/**
 * One test's world: a private Redis, a namespace, and a river and index both called `name`, over the keys `p:*`.
 * `server` is a Redis to use instead, `proxied` puts `rig.proxy` between sidecars and search. All ends with the test.
 */
export async function startRig({
  server,
  redisArgs,
  proxied,
  searchUrl = process.env.GRID_RIVER_TEST_ELASTICSEARCH,
} = {}) {
  const name = uniqueName('river');
  const namespace = `${name}.group`;
  const search = searchClient(searchUrl);
  const cleanUps = [];
  onTestFinished(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
    const indices = Object.keys(await search('GET', `/${name}*?expand_wildcards=open,closed`));
    if (indices.length > 0) await search('DELETE', `/${indices}`);
  });
  if (!server) {
    server = await startRedis({ args: redisArgs });
    cleanUps.push(() => server.kill());
  }
  const redis = server.client ?? new Redis(server.url).on('error', () => {});
  const proxy = proxied && (await startHttpProxy(searchUrl));
  cleanUps.push(
    () => redis.disconnect(),
    () => proxy?.stop(),
  );
  const connections = { redis: server.url, elasticsearch: proxy?.url ?? searchUrl, namespace };

  const rig = {
    name,
    namespace,
    server,
    redis,
    search,
    proxy,
    /** The sidecar that the calls below go to: the first, until a test picks another. */
    api: undefined,

    /** A sidecar in the test's own process. */
    async sidecar(options) {
      const sidecar = await serve({ ...connections, port: 0, logLevel: 'silent', ...options });
      cleanUps.push(sidecar.close);
      sidecar.request = requester(sidecar.url);
      rig.api ??= sidecar;
      return sidecar;
    },

    /** A sidecar as a process, to kill or freeze. */
    async process(options) {
      const sidecar = await startSidecar({ ...connections, ...options });
      cleanUps.push(sidecar.kill);
      rig.api ??= sidecar;
      return sidecar;
    },

    call: (method, route, body) => rig.api.request(method, `/_river/${name}${route}`, body),

    async ok(method, route, body) {
      const reply = await rig.call(method, route, body);
      expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
      return reply.body;
    },

    document: ({ redis, ...rest } = {}) => ({ type: 'redis', redis: { keys: 'p:*', ...redis }, ...rest }),
    put: (document) => rig.ok('PUT', '/_meta', rig.document(document)),
    flush: () => rig.ok('POST', '/_flush?timeout=60s'),
    status: () => rig.ok('GET', '/_status'),
    /** When each target's last reconcile ended. */
    reconciledAt: async () => (await rig.status()).targets.map((target) => target.reconciledAt),
    failures: async () =>
      Object.fromEntries((await rig.ok('GET', '/_failures')).failures.map(({ id, reason }) => [id, reason])),
    problem: (pattern) =>
      until(async () => {
        const { problem } = await rig.status();
        return pattern.test(`${problem?.cause} ${problem?.fix}`) && problem;
      }),

    /** Starts a sidecar if there is none, registers the river and waits for its first load. */
    async start(document) {
      if (!rig.api) await rig.sidecar();
      await rig.put(document);
      await rig.flush();
    },

    fill: (numbers, value = (n) => ({ n })) =>
      Promise.all(numbers.map((n) => redis.set(`p:${n}`, JSON.stringify(value(n))))),
    remove: (numbers) => Promise.all(numbers.map((n) => redis.del(`p:${n}`))),

    count: async (query, index = name) =>
      (await search('POST', `/${index}/_count`, query && { query })).count,
    block: (block, on) => search('PUT', `/${name}/_settings`, { [`index.blocks.${block}`]: on || null }),
    writeAlias: async () =>
      Object.keys(Object.values(await search('GET', `/${name}/_alias/*-writes-*`))[0].aliases)[0],
    /** The names of the group's lineage indices. */
    lineages: async () => Object.keys(await search('GET', `/${namespace}-lineage-*`)),
    /** The index that users search, with flat settings. */
    searched: async () => Object.values(await search('GET', `/${name}?flat_settings=true`))[0],

    /** Starts a `_reindex` and waits for its swap. */
    async rebuild(document) {
      await rig.ok('POST', '/_reindex', document && rig.document(document));
      await until(async () => (await rig.status()).rebuild === null, { timeout: 60_000 });
    },

    /** An index template, or with `kind` another, that goes with the test. */
    async template(suffix, body, kind = '_index_template') {
      await search('PUT', `/${kind}/${name}${suffix}`, body);
      cleanUps.push(() => search('DELETE', `/${kind}/${name}${suffix}`));
    },

    /** What a search finds now, by id. */
    async indexed(index = name, queryParameters = '') {
      const { hits } = await search('GET', `/${index}/_search?size=10000&${queryParameters}`);
      return Object.fromEntries(hits.hits.map(({ _id, _source }) => [_id, _source]));
    },

    /** Waits, without `_flush`, until the index holds exactly these. */
    reaches: (expected, index = name) =>
      until(
        async () => {
          await search('POST', `/${index}/_refresh`);
          return isDeepStrictEqual(await rig.indexed(index), expected);
        },
        { timeout: 60_000 },
      ),
  };
  return rig;
}

/** The rig's Redis is the grid alone, so the river's state outlives an emptying. `join` starts one more sidecar. */
export async function stateApart({ first, ...options } = {}) {
  const rig = await startRig(options);
  const state = await startRedis();
  onTestFinished(state.kill);
  const join = (kind = 'sidecar', more = {}) => rig[kind]({ redis: state.url, ...more });
  await join(first);
  return { rig, state, join, grid: { redis: { url: rig.server.url } } };
}

/** The documents that `fill` makes. */
export const documentsOf = (numbers, value = (n) => ({ n })) =>
  Object.fromEntries(numbers.map((n) => [`p:${n}`, value(n)]));
