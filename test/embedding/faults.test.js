import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { modelIdentity } from '../../src/document/embed/settings.ts';
import { digestOf } from '../../src/support/digest.ts';
import { vectorOf } from '../support/model-server.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';
import { film, startStage } from './stage.js';

const createEmbeddedFilm = (n) => ({ ...film(n), vector: vectorOf(`film ${n}`) });
const createServerError = (message) => ({ status: 500, body: { error: { code: 500, message } } });
const createResponse = (vectors) => ({
  status: 200,
  body: { data: vectors.map((embedding) => ({ embedding })) },
});

async function listCachedVectors(rig) {
  const index = (await rig.lineages()).find((name) => name.includes('-results-'));
  await rig.search('POST', `/${index}/_refresh`);
  return { index, vectors: Object.values(await rig.indexed(index)).map(({ result }) => JSON.parse(result)) };
}

test('a text that always gets a 500 is a listed failure, and stops no lookup, reconcile or _flush', async () => {
  overrideTimings({ maxBackoffMs: 100 });
  const { rig, model, embed } = await startStage();
  const failingTexts = new Set(['film 7', 'film 50']);
  model.intercept(
    ({ input }) =>
      input.some((text) => failingTexts.has(text)) && createServerError('input is too large, sk-secret'),
  );
  await rig.redis.set('studio:1', '{"name":"before"}');
  await rig.fill(range(20), (n) => ({ ...film(n), studioId: 1 }));
  const lookup = { key: 'studio:${studioId}', into: 'studio' };
  await rig.start({ pipeline: [{ lookup }, ...embed({ apiKey: 'sk-secret' }).pipeline] });
  const reason = expect.stringMatching(/HTTP 500: input is too large, \*\*\*$/);
  expect(await rig.failures()).toEqual({ 'p:7': reason });

  await rig.redis.set('studio:1', '{"name":"after"}');
  await rig.ok('POST', '/_reconcile');
  expect((await rig.flush()).failures).toBe(1);
  expect(await rig.count({ match: { 'studio.name': 'after' } })).toBe(19);

  // This text is the only pending one.
  await rig.fill([50], film);
  await rig.flush();
  expect(await rig.failures()).toEqual({ 'p:7': reason, 'p:50': reason });
  expect((await rig.status()).state).toBe('live');

  failingTexts.clear();
  await until(async () => (await rig.status()).failures === 0);
});

test('a 500 for every text fails no document, also if the model recovers briefly', async () => {
  overrideTimings({ maxBackoffMs: 100 });
  const { rig, model, embed } = await startStage();
  await rig.start(embed());
  await rig.fill([0], film);
  await rig.flush();
  let probeCount = 0;
  model.intercept(
    ({ input }) => (input[0] !== 'test' || ++probeCount % 4 === 0) && createServerError('down'),
  );
  await rig.fill(range(10, 1), film);
  await rig.problem(/HTTP 500/);
  await until(() => probeCount > 20);
  expect(await rig.status()).toMatchObject({ state: 'blocked', failures: 0 });
  model.intercept();
  expect((await rig.flush()).failures).toBe(0);
  expect(await rig.indexed()).toEqual(documentsOf(range(11), createEmbeddedFilm));
});

test('a hung model blocks no delete and no change with a cached vector, in the same batch or behind a backlog', async () => {
  overrideTimings({ resultStallMs: 100, maxBackoffMs: 200 });
  const { rig, model, embed, listEntryTexts } = await startStage();
  await rig.fill(range(4), film);
  await rig.start(embed({ timeout: '10m' }));
  const recovery = Promise.withResolvers();
  model.intercept(() => recovery.promise);
  const createChangedFilm = (n) => ({ ...createEmbeddedFilm(n), year: 1999 });

  await rig.ok('POST', '/_pause');
  await Promise.all([rig.fill([10], film), rig.remove([0]), rig.fill([1], createChangedFilm)]);
  await until(async () => (await rig.status()).pending === 3);
  await rig.ok('POST', '/_resume');
  await rig.reaches({ ...documentsOf([1], createChangedFilm), ...documentsOf([2, 3], createEmbeddedFilm) });

  await rig.fill(range(900, 11), film);
  await until(async () => (await rig.status()).pending === 901);
  await Promise.all([rig.remove([2]), rig.fill([3], createChangedFilm)]);
  await rig.reaches(documentsOf([1, 3], createChangedFilm));

  recovery.resolve();
  expect((await rig.flush()).failures).toBe(0);
  expect(await rig.count()).toBe(903);
  expect(listEntryTexts()).toHaveLength(905);
  expect((await rig.status()).counters).toMatchObject({ embedded: 905, reused: 2 });
});

test('a failure or a timeout that arrives after its batch has ended is reported', async () => {
  overrideTimings({ resultStallMs: 0, maxBackoffMs: 100 });
  const { rig, model, embed } = await startStage();
  model.intercept(({ input }) => input.includes('film 1') && { status: 400, body: { error: 'too long' } });
  await rig.fill(range(3), film);
  await rig.start(embed({ timeout: '1s' }));
  expect(await rig.failures()).toEqual({ 'p:1': expect.stringContaining('HTTP 400: too long') });
  model.intercept(() => new Promise(() => {}));
  await rig.fill([3], film);
  await rig.problem(/no answer within 1 s.*"p:3"/);
});

test('a vector of the wrong size, or with a non-finite number, is not cached', async () => {
  overrideTimings({ maxBackoffMs: 100 });
  const { rig, model, embed } = await startStage();
  const invalidVectors = { 'film 0': [1, 2, 3], 'film 1': [1, 2, 3, null], 'film 2': [1, 2, 3, 1e39] };
  model.intercept(({ input }) => createResponse(input.map((text) => invalidVectors[text] ?? vectorOf(text))));
  await rig.fill(range(5), film);
  await rig.start(embed());
  expect(await rig.failures()).toEqual({
    'p:0': expect.stringContaining('3 dimensions, where 4 are expected'),
    'p:1': expect.stringContaining('not a finite 32-bit number'),
    'p:2': expect.stringContaining('not a finite 32-bit number'),
  });

  // Another model answers under the same name, which is an outage.
  model.intercept(({ input }) => createResponse(input.map((text) => vectorOf(text, 6))));
  await rig.fill([5], film);
  await rig.problem(/6 dimensions, where 4 are expected/);
  expect(await rig.failures()).not.toHaveProperty('p:5');
  expect((await listCachedVectors(rig)).vectors).toHaveLength(2);

  model.intercept();
  await rig.reaches(documentsOf(range(6), createEmbeddedFilm));
});

test('an invalid vector in the result index is replaced, by a live change and by a rebuild', async () => {
  const { rig, embed, cost } = await startStage();
  await rig.fill(range(3), film);
  await rig.start(embed());
  const { index } = await listCachedVectors(rig);
  const cacheVector = (n, result) =>
    rig.search('PUT', `/${index}/_doc/${digestOf('embed', modelIdentity({ model: 'small' }), `film ${n}`)}`, {
      result,
    });

  await cacheVector(3, '[1,2,3]');
  await cacheVector(4, '[1,2,3,null]');
  expect(await cost(() => rig.fill([3, 4], film))).toBe(2);
  expect(await rig.indexed()).toEqual(documentsOf(range(5), createEmbeddedFilm));

  for (const n of range(5)) await cacheVector(n, '[1,2,3]');
  expect(await cost(() => rig.rebuild())).toBe(5);
  expect(await rig.indexed()).toEqual(documentsOf(range(5), createEmbeddedFilm));
  expect((await listCachedVectors(rig)).vectors.map(({ length }) => length)).toEqual([4, 4, 4, 4, 4]);
});

test('a later step may resize the vector', async () => {
  const { rig, embed } = await startStage();
  await rig.fill([0], film);
  await rig.start({ pipeline: [...embed().pipeline, { jsonata: '{"vector": vector[[0..1]]}' }] });
  await rig.fill([1], film);
  await rig.flush();
  expect(await rig.indexed()).toEqual(
    documentsOf(range(2), (n) => ({ vector: vectorOf(`film ${n}`).slice(0, 2) })),
  );
});

test('a cached module that hangs blocks no delete', async () => {
  overrideTimings({ resultStallMs: 100 });
  const modules = mkdtempSync(join(tmpdir(), 'grid-river-modules-'));
  onTestFinished(() => rmSync(modules, { recursive: true }));
  writeFileSync(
    join(modules, 'hanging.js'),
    'export default (document) => (document.n > 0 ? new Promise(() => {}) : document);',
  );
  const rig = await startRig();
  await rig.sidecar({ modules });
  await rig.fill([0]);
  await rig.start({ pipeline: [{ module: 'hanging', cache: true }] });
  await rig.ok('POST', '/_pause');
  await Promise.all([rig.fill(range(50, 1)), rig.remove([0])]);
  await until(async () => (await rig.status()).pending === 51);
  await rig.ok('POST', '/_resume');
  await rig.reaches({});
  expect(await rig.status()).toMatchObject({ failures: 0 });
});
