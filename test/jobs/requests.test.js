import { afterAll, beforeAll, expect, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { until } from '../support/until.js';
import { jobGroup } from './job-group.js';

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

const refusal = (words, status = 400) => ({ status, message: expect.stringContaining(words) });

test.each([
  [{ type: 'sort' }, 'type is "sort": it must be "mapreduce"'],
  [{ module: '../modules/copy' }, 'not a bare name'],
  [{ module: 'absent' }, 'no readable absent.mjs, absent.js, absent.mts, or absent.ts'],
  [{ outptu: {} }, 'outptu is not a known key: the allowed keys are type, module'],
  [{ input: {} }, 'input.keys is missing: it must be a glob'],
  [{ input: { key: 'a*' } }, 'input.key is not a known key'],
  [{ input: { type: 'memcached' } }, 'input.type is "memcached": it must be one of'],
  [{ input: { redis: { keys: 'a*', query: 'n >' } } }, 'input.redis.query is "n >"'],
  [{ input: { keys: 'a*', url: 'redis://:secret@127.0.0.1:0' } }, 'input.url is "(hidden)"'],
  [{ output: { prefix: '' } }, 'output.prefix is "": it must be the text'],
  [{ output: { prefix: 'words:*' } }, 'not a glob'],
  [{ partitions: 0 }, 'partitions is 0: it must be a whole number from 1 to 256'],
])('%j is refused', async (change, words) => {
  const group = jobGroup(server.url);
  const jobs = await group.join({ work: false });
  await expect(jobs.submit(group.request('copy', change))).rejects.toMatchObject(refusal(words));
  expect(await jobs.list()).toEqual([]);
});

test.each([
  [{ keys: 'doc:*' }, 'doc:sums:', true],
  [{ keys: 'doc:1*' }, 'doc', true],
  [{ keys: ['a:*', '*:text'] }, 'sums:', true],
  [{ keys: 'd[aeiou]c?*' }, 'docs:', true],
  [{ keys: 'doc:*' }, 'docs:', false],
  [{ keys: 'doc' }, 'docs:', false],
  [{ keys: 'user:[0-9]*' }, 'user:sums:', false],
  [{ keys: '*', exclude: 'sums:*' }, 'sums:', false],
])('input %j and prefix %s overlap: %s', async (input, prefix, overlap) => {
  const group = jobGroup(server.url);
  const submitted = (await group.join({ work: false })).submit(
    group.request('copy', { input, output: { prefix } }),
  );
  if (overlap) await expect(submitted).rejects.toMatchObject(refusal('overlaps the input'));
  else await expect(submitted).resolves.toHaveProperty('id');
});

test("a prefix with others' keys is refused, and glob characters in it are plain text", async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join({ work: false });
  const submit = (prefix) => jobs.submit(group.request('copy', { output: { prefix } }));
  await group.redis.set(`${group.output}[a]x`, '{"key":"x","value":1}');
  await expect(submit(`${group.output}[a]`)).rejects.toMatchObject(refusal(`holds "${group.output}[a]x"`));
  await expect(submit(`${group.namespace}:`)).rejects.toMatchObject(refusal('own keys'));
  await expect(submit(`${group.output}?`)).resolves.toHaveProperty('id');
});

test("another grid's password reaches no reply and no log, and leaves Redis with the job's end", async () => {
  const other = await startRedis({ args: ['--requirepass', 'hunter2'] });
  const group = jobGroup(server.url);
  const jobs = await group.join();
  const request = (password) =>
    group.request('copy', { input: { keys: '*', url: `redis://:${password}@127.0.0.1:${other.port}` } });
  try {
    const good = await jobs.run(request('hunter2'));
    expect(good.state).toBe('completed');
    const { id } = await jobs.submit(request('hunter2-mistyped'));
    const stuck = await until(async () => ((status) => status.problem && status)(await jobs.get(id)));
    expect(stuck.problem.fix).toContain('password');
    await jobs.schedules.put('nightly', { ...request('hunter2'), cron: '0 3 1 1 *' });
    await jobs.cancel(id);
    const record = await group.redis.hgetall(jobs.store.key('jobs', `job:${id}`));
    expect(record.state).toBe('cancelled');
    const shown = [good, stuck, record, await jobs.list(), await jobs.schedules.list(), group.logged];
    expect(JSON.stringify(shown)).not.toContain('hunter2');
  } finally {
    await other.stop();
  }
});

test('a schedule repeats its job until it is removed', async () => {
  const group = jobGroup(server.url);
  await group.join();
  const jobs = await group.join({ work: false });
  await group.put([{ text: 'first' }]);
  const put = (timing) => jobs.schedules.put('often', group.request('scripted', timing));
  await expect(put({})).rejects.toMatchObject(refusal('either "every" or "cron"'));
  await expect(put({ cron: '61 * * * *' })).rejects.toMatchObject(refusal('"cron"'));
  await expect(put({ cron: '0 3 * * *', timezone: 'Mars' })).rejects.toMatchObject(refusal('Mars'));

  expect(await put({ every: '1s' })).toEqual({ name: 'often', created: true });
  await until(async () => (await group.results()).first);
  await group.put([{ text: 'second' }]);
  await expect.poll(() => group.results(), { timeout: 30_000 }).toEqual({ second: 1 });
  expect(await jobs.schedules.list()).toMatchObject([
    { name: 'often', every: '1s', next: expect.any(String) },
  ]);
  expect((await jobs.list())[0].schedule).toBe('often');

  await jobs.schedules.remove('often');
  expect(await jobs.schedules.list()).toEqual([]);
  expect(await group.keys(`${group.namespace}:*:repeat`)).toEqual([]);
  await expect(jobs.schedules.remove('often')).rejects.toMatchObject(refusal('no schedule', 404));
});

test("a result's name that now holds someone else's value is refused, and a deleted result is not", async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join();
  const run = () => jobs.run(group.request('scripted'));
  const key = `${group.output}é`;
  await group.put([{ text: 'é "quoted"' }]);
  await run();
  for (const write of [
    ['SET', key, '{"key":"mine"}'],
    ['SET', key, ''],
    ['HSET', key, 'a', '1'],
  ]) {
    await group.redis.del(key);
    await group.redis.call(...write);
    await expect(run()).rejects.toMatchObject(refusal(`holds "${key}"`));
  }
  await group.redis.del(key);
  expect(await run()).toMatchObject({ state: 'completed', result: { results: 2 } });
});

test("only a schedule's latest run keeps its counters", async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join();
  await group.put([{ text: 'a' }]);
  for (const name of ['one', 'other'])
    await jobs.schedules.put(name, group.request('scripted', { cron: '0 3 1 1 *' }));
  const runOf = async (name) => {
    await jobs.schedules.start(name);
    return jobs.ended((await jobs.list())[0].id);
  };
  const runs = [
    await runOf('one'),
    await runOf('other'),
    await jobs.run(group.request('scripted')),
    await runOf('one'),
  ];
  const entries = () => Promise.all(runs.map(async ({ id }) => (await jobs.get(id)).counters.entries));
  await expect.poll(entries, { timeout: 30_000 }).toEqual([undefined, 1, 1, 1]);
});
