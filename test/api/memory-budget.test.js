import { expect, test } from 'vitest';
import { RiverClient } from '../../src/client/index.ts';
import { overridePoolCapacities, readReservedBytes } from '../support/memory-budget.js';
import { isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const IDS = range(1000).map((number) => `p:${number}`);

/** Starts a river whose share of the `calls` pool is filled by one `_flush`, which waits until `resumeBulks()`. */
async function startWithWaitingFlush() {
  overridePoolCapacities({ calls: 400_000 });
  const fixture = await startRig({ proxied: true });
  await fixture.start();
  const { promise: resumed, resolve: resumeBulks } = Promise.withResolvers();
  fixture.proxy.intercept(async (request, forward) => {
    if (isBulk(request) && request.body.includes('"p:')) await resumed;
    return forward();
  });
  await fixture.fill([1]);
  const controller = new AbortController();
  const path = `/_river/${fixture.name}/_flush`;
  const waitingFlush = fixture.api.request('POST', path, { ids: IDS }, { signal: controller.signal });
  await until(async () => (await readReservedBytes(fixture.api, 'calls')) > 300_000);
  return { fixture, waitingFlush, resumeBulks, disconnect: () => controller.abort() };
}

const waitForRelease = ({ api }) => until(async () => (await readReservedBytes(api, 'calls')) === 0);

test("calls past a river's share get 429 until the waiting ones end, and other rivers are served", async () => {
  const { fixture, waitingFlush, resumeBulks } = await startWithWaitingFlush();
  const { api, name } = fixture;
  const chunkedBody = () => ReadableStream.from([Buffer.from('{"ids":'), Buffer.from('["p:1"]}')]);
  const flushChunked = () =>
    api.request('POST', `/_river/${name}/_flush`, undefined, { body: chunkedBody(), duplex: 'half' });

  for (const reply of [
    await fixture.call('POST', '/_flush?timeout=1s', { ids: IDS }),
    await fixture.call('POST', '/_changes', '{"op":"add","id":"p:1"}'),
    await flushChunked(),
  ]) {
    expect(reply).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
    expect(reply.body.error).toEqual({
      type: 'memory_budget_exceeded',
      reason: expect.stringContaining('send fewer calls'),
    });
  }
  await expect(new RiverClient({ urls: [api.url], river: name }).flush()).rejects.toMatchObject({
    status: 429,
    type: 'memory_budget_exceeded',
  });
  const { paths } = (await api.request('GET', '/openapi.json')).body;
  for (const route of ['_flush', '_changes'])
    expect(paths[`/_river/{name}/${route}`].post.responses[429].headers).toHaveProperty('Retry-After');

  await api.request('PUT', `/_river/${name}-other/_meta`, fixture.document({ redis: { keys: 'other:*' } }));
  expect((await api.request('POST', `/_river/${name}-other/_flush`)).status).toBe(200);

  resumeBulks();
  expect((await waitingFlush).status).toBe(200);
  expect((await flushChunked()).status).toBe(200);
  await waitForRelease(fixture);
});

test('a call releases its memory when its client disconnects, or its request is invalid', async () => {
  const { fixture, waitingFlush, resumeBulks, disconnect } = await startWithWaitingFlush();
  disconnect();
  await expect(waitingFlush).rejects.toThrow();
  await waitForRelease(fixture);
  resumeBulks();

  expect((await fixture.call('POST', '/_flush?unknown', { ids: IDS })).status).toBe(400);
  expect((await fixture.call('POST', '/_flush', '{"ids":')).status).toBe(400);
  await waitForRelease(fixture);
});
