import { expect, test } from 'vitest';
import { vectorOf } from '../support/model-server.js';
import { documentsOf, range } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';
import { film, startStage } from './stage.js';

const embedded = (n) => ({ ...film(n), vector: vectorOf(`film ${n}`) });
const refusal = (status, message, headers) => ({ status, headers, body: { error: { message } } });

test('texts go in bounded batches, a few at a time, with the key, to the base URL that a provider gives', async () => {
  const { rig, model, embed } = await startStage();
  await rig.fill(range(200), film);
  await rig.fill(range(4, 200), (n) => ({ title: `${n}`.padEnd(100_000, 'x') }));
  model.intercept(
    ({ input }) =>
      input[0] !== 'test' && until(() => model.mostAtOnce >= 2, { interval: 1 }).then(() => undefined),
  );
  await rig.start(
    embed({ url: model.url.replace('embeddings', ''), apiKey: 'sk-1\n', batchSize: 20, concurrency: 2 }),
  );
  expect(await rig.indexed()).toMatchObject(documentsOf(range(200), embedded));
  expect(model.mostAtOnce).toBe(2);
  expect(Math.max(...model.requests.map(({ input }) => input.length))).toBe(20);
  for (const { path, headers, input, ...rest } of model.requests) {
    expect([path, headers.authorization, rest]).toEqual([
      '/v1/embeddings',
      'Bearer sk-1',
      { model: 'small' },
    ]);
    expect(input.join('').length).toBeLessThan(300_000);
  }
});

test('an outage of the model shows in status, fails no entry, and leaves other targets alone', async () => {
  const { rig, model, embed } = await startStage();
  const copy = `${rig.name}-copy`;
  await rig.start({
    ...embed({ timeout: '300ms', apiKey: 'sk-secret' }),
    outputs: [{ index: { index: copy } }],
  });
  const outages = [
    [/HTTP 429/, () => refusal(429, 'slow down')],
    [/HTTP 503/, () => refusal(503, 'overloaded')],
    [/HTTP 401 .*apiKey/, () => refusal(401, 'Incorrect API key provided: sk-sec***')],
    [/HTTP 400: no such model for \*\*\*/, () => refusal(400, 'no such model for sk-secret')],
    [/HTTP 307/, () => refusal(307, '', { location: '/elsewhere' })],
    [/a vector for each text/, () => ({ status: 200, body: { data: [{ embedding: 'AAAA' }] } })],
    [/no answer within 0.3 s/, () => new Promise(() => {})],
  ];
  for (const [n, [problem, answer]] of outages.entries()) {
    model.intercept(answer);
    await rig.fill([n], film);
    await rig.problem(problem);
    await rig.reaches(documentsOf(range(n + 1), film), copy);
    expect(await rig.status()).toMatchObject({ state: 'blocked', failures: 0 });
    model.intercept();
    await rig.flush();
  }
  expect(await rig.indexed()).toEqual(documentsOf(range(outages.length), embedded));
  expect(JSON.stringify(await rig.ok('GET', '/_history'))).not.toContain('sk-sec');
});

test.each([
  ['seconds', '3600'],
  ['a date', new Date(Date.now() + 3_600_000).toUTCString()],
])('after a Retry-After of %s, the model is left alone', async (_form, value) => {
  const { rig, model, embed } = await startStage();
  await rig.start(embed());
  model.intercept(() => refusal(429, 'slow down', { 'retry-after': value }));
  await rig.fill([1], film);
  // Status shows it at the third attempt.
  await rig.problem(/HTTP 429/);
  await rig.call('POST', '/_flush?timeout=1s');
  expect((await rig.call('POST', '/_embed', { text: 'a' })).status).toBe(503);
  expect(model.requests).toHaveLength(1);
});

test('a text that the model refuses fails alone, and an empty one gets no vector', async () => {
  const { rig, model, embed } = await startStage();
  model.intercept(
    ({ input }) => input.includes('film 13.') && refusal(400, 'maximum context length is 8192 tokens'),
  );
  await rig.fill(range(40), film);
  const others = {
    empty: { title: ' ', tags: [], vector: 'left over' },
    missing: {},
    list: { title: 7.5, tags: ['a', null, ['b']] },
    object: { title: { en: 'x' } },
    long: { title: 'é'.repeat(200_000) },
  };
  for (const [name, value] of Object.entries(others)) await rig.redis.set(`p:${name}`, JSON.stringify(value));
  await rig.start(embed({ text: '${title}. ${tags}' }));
  expect(await rig.failures()).toEqual({
    'p:13': expect.stringMatching(/step 1 \(embed\).*HTTP 400: maximum context length/),
    'p:object': expect.stringContaining('${title} is an object'),
    'p:long': expect.stringMatching(/400001 bytes.*maxCharacters/),
  });
  const indexed = await rig.indexed();
  expect([indexed['p:empty'], indexed['p:missing']]).toEqual([{ title: ' ', tags: [] }, {}]);
  expect(indexed['p:list'].vector).toEqual(vectorOf('7.5. a, b'));
  expect([Object.keys(indexed).length, model.texts.filter((text) => text !== 'test').length]).toEqual([
    42, 40,
  ]);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ failed: 3, missing: 0, stale: 0 });

  model.intercept(({ input }) => input.includes('film 13.') && refusal(400, 'too long'));
  expect((await rig.call('POST', '/_embed', { text: 'film 13.' })).body.error.reason).toMatch(
    /HTTP 400: too long/,
  );
  await rig.put(embed({ text: '${title}. ${tags}', maxCharacters: 7 }));
  await rig.flush();
  expect(Object.keys(await rig.failures())).toEqual(['p:object']);
});

test('an outage that is answered with 400 blames no text, however soon it ends', async () => {
  overrideTimings({ maxBackoffMs: 100 });
  const { rig, model, embed } = await startStage();
  await rig.start(embed());
  model.intercept(() => model.requests.length <= 40 && refusal(400, 'Billing hard limit has been reached'));
  await rig.redis.mset(range(32).flatMap((n) => [`p:${n}`, JSON.stringify(film(n))]));
  expect((await rig.flush()).failures).toBe(0);
  expect(await rig.count()).toBe(32);
});

test('the key is hidden, and stands for itself only at the same url', async () => {
  const { rig, model, embed } = await startStage();
  await rig.start(embed({ url: `${model.url}?code=hush`, apiKey: 'sk-secret' }));
  const shown = await rig.ok('GET', '/_meta');
  expect(JSON.stringify(shown)).not.toMatch(/sk-secret|hush/);
  await rig.ok('PUT', '/_meta', { ...shown, pipeline: [{ set: { a: 1 } }, ...shown.pipeline] });
  await rig.ok('POST', '/_embed', { text: 'a' });
  expect(model.requests).toMatchObject([
    { path: '/v1/embeddings?code=hush', headers: { authorization: 'Bearer sk-secret' } },
  ]);

  const reasonFor = async (more) =>
    (await rig.call('PUT', '/_meta', rig.document(embed(more)))).body.error?.reason;
  expect(await reasonFor({ url: `${model.url}/2`, apiKey: '***' })).toMatch(
    /^pipeline\[0].embed.apiKey holds the placeholder/,
  );
  expect(await reasonFor({ url: model.url.replace('//', '//me:hush@') })).toMatch(
    /me:\*\*\*@.*give the key as apiKey/,
  );
  expect(await reasonFor({ url: undefined, apiKey: 'sk-secret' })).toMatch(
    /apiKey is "\*\*\*": it is for an endpoint/,
  );
  expect(await reasonFor({ apiKey: { env: 'GRID_RIVER_SECRET_UNSET' } })).toMatch(
    /GRID_RIVER_SECRET_UNSET is not set/,
  );
  expect(await reasonFor({ url: 'localhost:11434' })).toMatch(/must be an http or https URL/);
  expect(await reasonFor({ text: 'title' })).toMatch(/embed.text is "title": it must name a field/);
  expect(await reasonFor({ url: undefined, model: '../x' })).toMatch(/must be a name on Hugging Face/);
  expect(await reasonFor({ url: undefined })).toContain('npm install @huggingface/transformers@4');
});

test("a user's mapping of the field wins, a renamed field is mapped, and a query names one of several models", async () => {
  const { rig, embed } = await startStage();
  await rig.fill([1], film);
  const own = { type: 'dense_vector', dims: 4, similarity: 'l2_norm' };
  await rig.template('', {
    index_patterns: [rig.name],
    template: { mappings: { properties: { vector: own } } },
  });
  const pipeline = [
    ...embed().pipeline,
    ...embed({ model: 'wide', into: 'b' }).pipeline,
    { rename: { b: 'more.b' } },
  ];
  await rig.start({ pipeline });
  expect((await rig.searched()).mappings.properties).toMatchObject({
    vector: own,
    more: { properties: { b: { type: 'dense_vector', dims: 6, similarity: 'cosine' } } },
  });
  expect((await rig.call('POST', '/_embed', { text: 'a' })).body.error.reason).toMatch(
    /several models.*"field":"more.b"/,
  );
  expect((await rig.ok('POST', '/_embed', { text: 'a', field: 'more.b' })).vector).toHaveLength(6);
  for (const text of [' ', undefined, 'x'.repeat(300_000)])
    expect((await rig.call('POST', '/_embed', { text, field: 'vector' })).status).toBe(400);
});
