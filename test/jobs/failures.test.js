import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runJobLocally } from '../../src/jobs/local-run.ts';
import { MAX_PENDING_ITEMS } from '../../src/jobs/master.ts';
import { freePort, temporaryDirectory } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { until } from '../support/until.js';
import { jobGroup, MODULES } from './job-group.js';

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

const lineOf = (text) =>
  readFileSync(join(MODULES, 'scripted.js'), 'utf8')
    .split('\n')
    .findIndex((line) => line.includes(text)) + 1;

test('an exception fails the job after three attempts, naming key and line, and earlier results stay', async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join();
  await group.put({ good: { text: 'old' } });
  await jobs.run(group.request('scripted'));

  await group.put({ good: { text: 'new' }, bad: {} });
  const { id, state, error } = await jobs.run(group.request('scripted', { batchSize: 1 }));
  expect(state).toBe('failed');
  expect(error).toContain(
    `map failed for the key "${group.input}bad" at scripted.js:${lineOf('entry.text.split')}:`,
  );
  expect(await jobs.items(id)).toContainEqual(
    expect.objectContaining({ state: 'failed', attempts: 3, error }),
  );
  expect(await group.results()).toEqual({ old: 1 });
  expect(await group.staging(id)).toEqual([]);
});

test('an item that fails once counts once', async () => {
  const group = jobGroup(server.url);
  await group.put([{ text: 'a' }, { text: 'a', failOnce: join(temporaryDirectory('job'), 'failed') }]);
  const jobs = await group.join();
  const status = await jobs.run(group.request('scripted'));
  expect(status).toMatchObject({ state: 'completed', counters: { entries: 2, words: 1 } });
  expect((await jobs.items(status.id))[0]).toMatchObject({ state: 'completed', attempts: 2 });
  expect(await group.results()).toEqual({ a: 2 });
});

test.each([
  [
    'a reducer that throws',
    { text: 'a b c poison' },
    {},
    `reduce failed for the key "poison" at scripted.js:${lineOf('poison')}:`,
  ],
  ['an endless loop', { spin: true }, { itemTimeout: '1s' }, 'raise "itemTimeout"'],
  ['a hoard of memory', { hoard: true }, { heapMb: 64 }, 'more than 64 MB'],
  ['process.exit', { exit: true }, {}, 'process.exit(3)'],
  ['a stray rejection', { stray: true }, {}, `scripted.js:${lineOf('stray')}:`],
  ['a key that is too long', { text: 'x'.repeat(5000) }, {}, `scripted.js:${lineOf('entry.text.split')}:`],
])('%s fails the job and publishes nothing', async (_, entry, settings, reason) => {
  const group = jobGroup(server.url);
  await group.put([entry]);
  const options = { redis: server.url, modules: MODULES, namespace: group.namespace };
  const { id, state, error } = await runJobLocally(group.request('scripted', settings), options);
  expect([state, error]).toEqual(['failed', expect.stringContaining(reason)]);
  expect(await group.results()).toEqual({});
  expect(await group.staging(id)).toEqual([]);
});

test('a module that cannot be used, an entry that cannot be read and a grid that is down are named', async () => {
  const group = jobGroup(server.url);
  const modules = temporaryDirectory('modules');
  writeFileSync(join(modules, 'typo.js'), 'export function map( {');
  writeFileSync(join(modules, 'mapless.js'), 'export function reduce() {}');
  writeFileSync(join(modules, 'fine.js'), 'export function map() {}');
  await group.redis.set(`${group.input}binary`, Buffer.from([0xff]));
  const errorOf = async (...request) =>
    (await runJobLocally(group.request(...request), { redis: server.url, modules })).error;

  expect(await errorOf('typo')).toMatch(/typo\.js cannot be loaded: SyntaxError/);
  expect(await errorOf('mapless')).toContain('must export "map"');
  expect(await errorOf('fine')).toContain(`"${group.input}binary" cannot be read: it is not UTF-8`);
  const url = `redis://127.0.0.1:${await freePort()}`;
  expect(await errorOf('fine', { input: { keys: 'a:*', url } })).toContain('cannot be reached');
});

test('splitting waits for the workers, and a cancel stops a module that never yields', async () => {
  const group = jobGroup(server.url);
  await group.put(Array(200).fill({ spin: true }));
  const jobs = await group.join();
  const { id } = await jobs.submit(group.request('scripted', { batchSize: 1 }));
  await until(async () => (await jobs.get(id)).progress.total >= MAX_PENDING_ITEMS);
  await until(async () => (await jobs.items(id))[0].state === 'active');
  await expect(jobs.submit(group.request('copy'))).rejects.toMatchObject({ status: 409 });

  expect(await jobs.cancel(id)).toMatchObject({
    state: 'cancelled',
    progress: { total: MAX_PENDING_ITEMS, done: 0 },
  });
  expect(await group.staging(id)).toEqual([]);
  expect(await jobs.run(group.request('copy'))).toMatchObject({ state: 'completed' });
});

test('a job can be cancelled with no worker about, and a local run by its signal', async () => {
  const group = jobGroup(server.url);
  await group.put([{ spin: true }]);
  const jobs = await group.join({ work: false });
  const { id } = await jobs.submit(group.request('scripted'));
  expect((await jobs.get(id)).state).toBe('waiting');
  expect((await jobs.cancel(id)).state).toBe('cancelled');

  const interrupt = new AbortController();
  const options = {
    redis: server.url,
    modules: MODULES,
    namespace: group.namespace,
    signal: interrupt.signal,
  };
  const running = runJobLocally(group.request('scripted'), options);
  await until(async () =>
    (await jobs.list()).some(({ state, progress }) => state === 'running' && progress.total),
  );
  interrupt.abort();
  const status = await running;
  expect(status.state).toBe('cancelled');
  expect(await group.staging(status.id)).toEqual([]);
});

test('a key that someone else puts under the prefix during the run stops the publishing', async () => {
  const group = jobGroup(server.url);
  const gate = join(temporaryDirectory('job'), 'gate');
  await group.put([{ text: 'mine', waitFor: gate }]);
  const jobs = await group.join();
  const { id } = await jobs.submit(group.request('scripted'));
  await group.redis.set(`${group.output}mine`, 'not a result');
  writeFileSync(gate, '');
  expect(await jobs.ended(id)).toMatchObject({ state: 'failed', error: expect.stringContaining('no job') });
  expect(await group.redis.get(`${group.output}mine`)).toBe('not a result');
});
