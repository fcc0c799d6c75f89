import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startProcess, temporaryDirectory } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { MAIN, startSidecar } from '../servers/sidecar.js';
import { uniqueName } from '../support/names.js';
import { searchClient } from '../support/search-client.js';
import { until } from '../support/until.js';
import {
  countWords,
  hasEnded,
  INVERTED_INDEX,
  jobData,
  MODULES,
  PARAGRAPHS,
  WORD_COUNT,
  wordsOf,
} from './job-group.js';

const elasticsearch = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
const search = searchClient(elasticsearch);

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

const command = (...args) =>
  new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...args], (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });

function processGroup() {
  const data = jobData(new Redis(server.url));
  const { namespace } = data;
  const redisFlags = [`--redis=${server.url}`, `--namespace=${namespace}`];
  const processes = [];
  const kept = (started) => processes[processes.push(started) - 1];
  onTestFinished(async () => {
    await Promise.all(processes.map((each) => each.kill()));
    for (const index of Object.keys(await search('GET', `/*${namespace}*?expand_wildcards=all`)))
      await search('DELETE', `/${index}`);
  });

  async function sidecar(...args) {
    const started = kept(await startSidecar({ redis: server, elasticsearch, namespace, args }));
    await until(async () => (await started.request('GET', '/readyz')).status === 200);
    const get = async (path) => (await started.request('GET', path)).body;
    const ended = (id) =>
      until(async () => ((status) => hasEnded(status) && status)(await get(`/_jobs/${id}`)), {
        timeout: 60_000,
      });
    return { ...started, get, ended, job: (...words) => command('job', ...words, `--url=${started.url}`) };
  }

  const spawn = async (args, ready = () => true) =>
    kept(await startProcess({ command: process.execPath, args: [MAIN, ...args, ...redisFlags], ready }));
  const worker = (nodeId) =>
    spawn(['worker', `--modules=${MODULES}`, `--node-id=${nodeId}`], (output) =>
      output.includes('connected'),
    );
  return { ...data, redisFlags, sidecar, spawn, worker };
}

/** 100 entries. The one that waits for `release()` logs each process that maps it. */
async function heldInput(group) {
  const directory = temporaryDirectory('job');
  const [waitFor, log] = [join(directory, 'gate'), join(directory, 'log')];
  await group.put([{ text: 'held both', waitFor, log }, ...Array(99).fill({ text: 'both' })]);
  const mappers = () =>
    readFileSync(log, 'utf8')
      .trim()
      .split('\n')
      .map((line) => Number.parseInt(line, 10));
  return {
    mappedBy: ({ pid }) => until(() => mappers().includes(pid)),
    release: () => writeFileSync(waitFor, ''),
  };
}

test('a job survives kill -9 of its master and a worker that stops, and a thawed worker counts nothing twice', async () => {
  const group = processGroup();
  const held = await heldInput(group);
  const [api, first] = await Promise.all([group.sidecar('--no-worker'), group.worker('first')]);
  const submitted = await api.request('POST', '/_jobs', group.request('scripted', { batchSize: 1 }));
  const { id } = submitted.body;
  expect(submitted.status).toBe(202);

  await held.mappedBy(first);
  expect(await api.get(`/_jobs/${id}`)).toMatchObject({ state: 'running', master: 'first' });
  await first.kill();
  const second = await group.worker('second');
  await held.mappedBy(second);
  const third = await group.worker('third');
  expect(await second.stop()).toEqual({ code: 0, signal: null });
  await held.mappedBy(third);
  third.freeze();
  await held.mappedBy(await group.worker('fourth'));
  third.thaw();
  held.release();

  expect(await api.ended(id)).toMatchObject({
    state: 'completed',
    counters: { entries: 100, words: 2 },
    progress: { keys: 100, read: 100, done: 108, total: 108 },
  });
  expect(await group.results()).toEqual({ held: 1, both: 100 });
  expect((await api.get(`/_jobs/${id}/_items`)).items.filter(({ attempts }) => attempts >= 4)).toHaveLength(
    1,
  );
  expect(await group.staging(id)).toEqual([]);
});

test('the command runs, lists, cancels and schedules jobs on a sidecar, which answers while a module spins', async () => {
  const group = processGroup();
  const sidecar = await group.sidecar(`--modules=${MODULES}`);
  const flags = ['scripted', `--keys=${group.input}*`, `--output=${group.output}`];

  await group.put([{ spin: true }]);
  const id = (await sidecar.job('run', ...flags, '--no-wait')).stdout.trim();
  await until(async () => (await sidecar.get(`/_jobs/${id}/_items`)).items[0].state === 'active');
  expect((await sidecar.job('cancel', id)).stdout).toContain('cancelled');
  expect(await sidecar.job('status', id)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('cancelled'),
  });
  expect((await sidecar.request('GET', '/_jobs/nothing')).body.error.type).toBe('job_not_found');

  await group.put([{ text: 'a a' }]);
  const file = join(temporaryDirectory('job'), 'job.json');
  writeFileSync(file, JSON.stringify(group.request('scripted')));
  expect(await sidecar.job('run', file)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/completed.*\n\s+results\s+1/),
  });
  expect((await sidecar.job('list')).stdout).toMatch(/completed.*\n.*cancelled/);

  await group.put([{ text: 'b' }]);
  expect((await sidecar.job('schedule', 'hourly', ...flags, '--every=1h')).stdout).toBe('hourly: created\n');
  await expect.poll(() => group.results(), { timeout: 30_000 }).toEqual({ b: 1 });
  expect((await sidecar.job('schedules')).stdout).toContain('every 1h');
  expect((await sidecar.job('unschedule', 'hourly')).code).toBe(0);
  expect(await sidecar.get('/_jobs/_schedules')).toEqual({ schedules: [] });
});

test('--local needs no sidecar, and clears up after a local run that was killed', async () => {
  const group = processGroup();
  const held = await heldInput(group);
  const run = (module) => [
    'job',
    'run',
    module,
    '--local',
    `--keys=${group.input}*`,
    `--output=${group.output}`,
  ];
  const doomed = await group.spawn(run(join(MODULES, 'scripted.js')));
  await held.mappedBy(doomed);
  await doomed.kill();
  // What its expiry would do some seconds later.
  for (const key of await group.keys(`${group.namespace}:*:pulse`)) await group.redis.del(key);

  const { code, stdout } = await command(
    ...run(join(WORD_COUNT, 'word-count.js')),
    '--json',
    ...group.redisFlags,
  );
  expect([code, JSON.parse(stdout).counters]).toEqual([0, { words: 101 }]);
  expect(await group.results()).toEqual({ held: 1, both: 100 });
  expect(await group.staging('*')).toEqual([]);
});

test("--local takes serve's Redis flags, and --keys overrides those in a file's section", async () => {
  const group = processGroup();
  const user = uniqueName('user');
  await group.redis.acl('SETUSER', user, 'on', '>secret', '~*', '&*', '+@all');
  await group.put({ wanted: 'a', other: 'b' });
  const directory = temporaryDirectory('job');
  const [file, passwordFile] = [join(directory, 'job.json'), join(directory, 'password')];
  const input = { redis: { keys: `${group.input}*`, format: 'text' } };
  writeFileSync(file, JSON.stringify(group.request(join(MODULES, 'copy.js'), { input })));
  const login = [`--redis-username=${user}`, `--redis-password-file=${passwordFile}`];
  const run = (password) => {
    writeFileSync(passwordFile, password);
    return command('job', 'run', file, '--local', `--keys=${group.input}w*`, ...login, ...group.redisFlags);
  };

  expect((await run('wrong')).stderr).toContain('WRONGPASS');
  expect(await run('secret')).toMatchObject({ code: 0 });
  expect(await group.results()).toEqual({ [`${group.input}wanted`]: { value: 'a' } });
});

test('a river carries the inverted index into search, and a verify job finds and repairs damage', async () => {
  const group = processGroup();
  const [sidecar] = await Promise.all([group.sidecar(`--modules=${INVERTED_INDEX}`), group.sidecar()]);
  const index = uniqueName(group.namespace);
  const river = JSON.parse(readFileSync(join(INVERTED_INDEX, 'river.json'), 'utf8'));
  Object.assign(river.index, { index });
  Object.assign(river.redis, { keys: `${group.output}*` });
  const post = async (path, body) => (await sidecar.request('POST', path, body)).body;
  const flush = async () =>
    expect((await sidecar.request('POST', '/_river/postings/_flush?timeout=60s')).status).toBe(200);
  const verify = async (query = '') =>
    sidecar.ended((await post(`/_river/postings/_verify?wait=false${query}`)).id);
  expect((await post('/_river/postings/_verify?wait=false')).status).toBe(404);
  expect((await sidecar.request('PUT', '/_river/postings/_meta', river)).status).toBe(201);

  await group.put(PARAGRAPHS);
  await sidecar.ended((await post('/_jobs', group.request('inverted-index'))).id);
  await flush();
  const words = Object.keys(countWords(PARAGRAPHS)).length;
  expect((await search('GET', `/${index}/_count`)).count).toBe(words);
  const [hit] = (await search('GET', `/${index}/_search?q=key:patent`)).hits.hits;
  expect(hit._source.value.count).toBe(PARAGRAPHS.filter((text) => wordsOf(text).includes('patent')).length);

  const idOf = (word) => `${group.output}${word}`;
  await search('DELETE', `/${index}/_doc/${idOf('patent')}`);
  await search('PUT', `/${index}/_doc/${idOf('license')}`, { key: 'tampered' });
  await search('PUT', `/${index}/_doc/${idOf('stray')}`, { key: 'stray' });
  const counts = { checked: words, missing: 1, stale: 1, orphaned: 1, failed: 0 };
  const samples = {
    missing: [idOf('patent')],
    stale: [idOf('license')],
    orphaned: [idOf('stray')],
    failed: [],
  };
  expect(await verify()).toMatchObject({
    state: 'completed',
    counters: counts,
    result: { ...counts, samples },
  });
  expect((await verify('&repair=true')).result).toMatchObject({ ...counts, repairing: true });
  await flush();
  expect((await verify()).counters).toEqual({ ...counts, missing: 0, stale: 0, orphaned: 0 });
});
