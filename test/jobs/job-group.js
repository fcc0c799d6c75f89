import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Cluster, Redis } from 'ioredis';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { JobSystem } from '../../src/jobs/job-system.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { secretReader } from '../../src/support/secrets.ts';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const MODULES = pathOf('modules');
export const WORD_COUNT = pathOf('../../examples/word-count');
export const INVERTED_INDEX = pathOf('../../examples/inverted-index');

/** The paragraphs of the Apache License 2.0, by the Apache Software Foundation. */
export const PARAGRAPHS = readFileSync(pathOf('../../LICENSE'), 'utf8').split(/\n\s*\n/);

/** Words found another way than the examples find them. */
export function wordsOf(text) {
  const letters = [...text.toLowerCase()].map((c) =>
    (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : ' ',
  );
  return letters.join('').split(' ').filter(Boolean);
}

export function countWords(texts) {
  const counts = {};
  for (const word of texts.flatMap(wordsOf)) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

export const hasEnded = ({ state }) => ['completed', 'failed', 'cancelled'].includes(state);

/** A test's own namespace and key prefixes on a Redis, closed when the test ends. */
export function jobData(redis) {
  const namespace = uniqueName('jobs');
  const name = uniqueName('data');
  const [input, output] = [`${name}:in:`, `${name}:out:`];
  redis.on('error', () => {});
  onTestFinished(() => redis.disconnect());

  async function keys(pattern) {
    const nodes = redis instanceof Cluster ? redis.nodes('master') : [redis];
    return (await Promise.all(nodes.map((node) => node.keys(pattern)))).flat();
  }

  return {
    redis,
    namespace,
    input,
    output,
    keys,
    request: (module, more) => ({
      type: 'mapreduce',
      module,
      input: { keys: `${input}*` },
      output: { prefix: output },
      ...more,
    }),
    /** `entries` is a list or an object; what is not text is stored as JSON. */
    put: (entries) =>
      Promise.all(
        Object.entries(entries).map(([key, value]) =>
          redis.set(input + key, typeof value === 'string' ? value : JSON.stringify(value)),
        ),
      ),
    async results(prefix = output) {
      const stored = await Promise.all((await keys(`${prefix}*`)).map((key) => redis.get(key)));
      return Object.fromEntries(stored.map((json) => JSON.parse(json)).map(({ key, value }) => [key, value]));
    },
    /** Whatever a job has in Redis besides its record, its items' statuses and its counters. */
    async staging(id) {
      const all = await keys(`${namespace}:*:job:${id}:*`);
      return all.filter((key) => !/:(items|counters(:.*)?)$/.test(key));
    },
  };
}

/** `jobData`, and `join()` to add a job system in this process. */
export function jobGroup(url, { redis = new Redis(url), tls } = {}) {
  const data = jobData(redis);
  const logged = [];

  async function join(settings) {
    const endpoint = { ...parseRedisUrl(url), ...(tls && { tls }) };
    const log = pino({ level: 'warn' }, { write: (line) => logged.push(line) });
    const store = new StateStore(endpoint, data.namespace, log);
    const gridContext = { reveal: secretReader(), defaultRedis: endpoint, namespace: data.namespace };
    const defaults = {
      store,
      gridContext,
      log,
      modulesDirectory: MODULES,
      nodeId: uniqueName('node'),
      work: true,
    };
    const jobs = new JobSystem({ ...defaults, ...settings });
    onTestFinished(() => jobs.close().then(() => store.close()));
    await until(() => !store.problem);
    const ended = (id) => until(async () => ((status) => hasEnded(status) && status)(await jobs.get(id)));
    return Object.assign(jobs, {
      store,
      ended,
      run: async (request) => ended((await jobs.submit(request)).id),
    });
  }

  return { ...data, join, logged };
}
