import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { encode } from '@msgpack/msgpack';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runJobLocally } from '../../src/jobs/local-run.ts';
import { startRedis } from '../servers/redis.js';
import {
  countWords,
  INVERTED_INDEX,
  jobGroup,
  MODULES,
  PARAGRAPHS,
  WORD_COUNT,
  wordsOf,
} from './job-group.js';

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

test('word count on two workers and in one process equals an independent count', async () => {
  const group = jobGroup(server.url);
  await group.put(PARAGRAPHS);
  const jobs = await group.join({ modulesDirectory: WORD_COUNT });
  await group.join({ modulesDirectory: WORD_COUNT });
  const expected = countWords(PARAGRAPHS);

  const status = await jobs.run(group.request('word-count'));
  expect(status).toMatchObject({
    state: 'completed',
    counters: { words: PARAGRAPHS.flatMap(wordsOf).length },
    progress: { keys: PARAGRAPHS.length, read: PARAGRAPHS.length, done: status.progress.total },
    result: { results: Object.keys(expected).length },
  });
  expect(await group.results()).toEqual(expected);
  expect(await group.redis.get(`${group.output}license`)).toBe(
    `{"key":"license","value":${expected.license}}`,
  );
  expect(await group.staging(status.id)).toEqual([]);
  expect(new Set((await jobs.items(status.id)).map(({ state }) => state))).toEqual(new Set(['completed']));

  const prefix = `local-${group.output}`;
  const request = group.request(join(WORD_COUNT, 'word-count.js'), { output: { prefix } });
  const local = await runJobLocally(request, { redis: server.url });
  expect(local).toMatchObject({ state: 'completed', counters: status.counters });
  expect(await group.results(prefix)).toEqual(expected);
  expect(await group.keys(`*:job:${local.id}:chunk*`)).toEqual([]);
});

test('the inverted index equals an independent one', async () => {
  const group = jobGroup(server.url);
  await group.put(PARAGRAPHS.map((text) => ({ text })));
  await (await group.join({ modulesDirectory: INVERTED_INDEX })).run(group.request('inverted-index'));

  const expected = Object.keys(countWords(PARAGRAPHS)).map((word) => {
    const entries = PARAGRAPHS.flatMap((text, at) => (wordsOf(text).includes(word) ? group.input + at : []));
    return [word, { count: entries.length, entries: entries.sort() }];
  });
  expect(await group.results()).toEqual(Object.fromEntries(expected));
});

test('the combiner shrinks the shuffle and leaves the results as they are', async () => {
  const group = jobGroup(server.url);
  await group.put(Array(10).fill({ text: 'a b '.repeat(100).trim() }));
  const run = (module) => runJobLocally(group.request(module), { redis: server.url });

  const plain = await run(join(MODULES, 'scripted.js'));
  expect(await group.results()).toEqual({ a: 1000, b: 1000 });
  const combined = await run(join(WORD_COUNT, 'word-count.js'));
  expect(await group.results()).toEqual({ a: 1000, b: 1000 });
  expect(plain.progress.shuffleBytes).toBeGreaterThan(4000);
  expect(combined.progress.shuffleBytes).toBe('"a"\t[1000]\n"b"\t[1000]\n'.length);
});

test('a reducer gets each key once and in order, across spills, also if it leaves values unread', async () => {
  const group = jobGroup(server.url);
  const words = ['b', 'a', '', 'a\tb\n', '"', 'é', '𝄞', '__proto__', '10', '9'];
  await group.put(Array(45).fill({ words }));
  const request = group.request('arrival-order', { partitions: 1, batchSize: 40 });
  expect(await (await group.join()).run(request)).toMatchObject({
    state: 'completed',
    progress: { written: 10 },
  });
  expect(await group.results()).toEqual(
    Object.fromEntries(words.sort().map((word, at) => [word, [at, 500]])),
  );
});

test('a map-only job gets objects, lists, hashes and plain text, and skips other types', async () => {
  const group = jobGroup(server.url);
  const { input, output, redis } = group;
  await group.put({
    object: '\uFEFF{"n": 20.0}',
    list: [1],
    text: 'plain é',
    digits: '42',
    almost: '[sic] x',
  });
  await group.put({ long: '{"id":9007199254740993}' });
  await redis.hset(`${input}hash`, { a: '1' });
  await redis.sadd(`${input}set`, 'x');

  const status = await (await group.join()).run(group.request('copy'));
  expect(status.progress).toMatchObject({ keys: 8, read: 7, skipped: 1, shuffleBytes: 0 });
  expect(await group.results()).toMatchObject({
    [`${input}object`]: { n: 20 },
    [`${input}list`]: [1],
    [`${input}text`]: 'plain é',
    [`${input}digits`]: '42',
    [`${input}almost`]: '[sic] x',
    [`${input}hash`]: { a: '1' },
  });
  expect(await redis.get(`${output}${input}long`)).toContain('{"id":9007199254740993}');
});

test("the input takes a river's section, with its format and query", async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join();
  const copy = (section) =>
    group.request('copy', { input: { type: 'redis', redis: { keys: `${group.input}*`, ...section } } });

  for (const n of [1, 2]) await group.redis.set(group.input + n, Buffer.from(encode({ n })));
  await jobs.run(copy({ format: 'msgpack', query: 'n > 1' }));
  expect(await group.results()).toEqual({ [`${group.input}2`]: { n: 2 } });

  await group.redis.set(`${group.input}1`, gzipSync('a:1:{s:1:"n";d:2;}'));
  await jobs.run(copy({ format: 'php', compression: 'gzip', exclude: `${group.input}2` }));
  expect(await group.results()).toEqual({ [`${group.input}1`]: { n: 2 } });

  await group.put({ 1: '{}', 2: 'two' });
  await jobs.run(copy({ format: 'text', exclude: `${group.input}2` }));
  expect(await group.results()).toEqual({ [`${group.input}1`]: { value: '{}' } });
});

test('a new run removes the results that it no longer makes, and leaves unchanged ones alone', async () => {
  const group = jobGroup(server.url);
  const jobs = await group.join();
  await group.put([{ text: 'kept gone' }]);
  await jobs.run(group.request('scripted'));

  await group.put([{ text: 'kept new' }]);
  await group.redis.watch(`${group.output}kept`);
  await jobs.run(group.request('scripted'));
  expect(await group.redis.multi().ping().exec()).not.toBeNull();
  expect(await group.results()).toEqual({ kept: 1, new: 1 });

  await group.redis.del(`${group.input}0`);
  expect(await jobs.run(group.request('scripted'))).toMatchObject({
    state: 'completed',
    result: { results: 0 },
  });
  expect(await group.results()).toEqual({});
});

test('many distinct counters add up, in few commands', async () => {
  const group = jobGroup(server.url);
  await group.put([
    { from: 0, to: 60_000 },
    { from: 59_000, to: 61_000 },
  ]);
  const scriptCalls = async () =>
    Number(/evalsha:calls=(\d+)/.exec(await group.redis.info('commandstats'))?.[1] ?? 0);
  const before = await scriptCalls();

  const { counters } = await (await group.join()).run(group.request('many-counters', { batchSize: 1 }));
  expect(Object.keys(counters)).toHaveLength(61_000);
  expect([0, 59_500, 60_999].map((n) => counters[`counter ${n}`])).toEqual([0.5, 1, 0.5]);
  expect((await scriptCalls()) - before).toBeLessThan(1000);
});
