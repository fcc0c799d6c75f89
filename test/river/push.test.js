import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const add = (id, n, timestamp) => ({ op: 'add', id, doc: { n }, timestamp });
const remove = (id, timestamp) => ({ op: 'delete', id, timestamp });
const lines = (changes) => changes.map((change) => JSON.stringify(change)).join('\n');

async function pushRig(rest, options) {
  const rig = await startRig(options);
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push', ...rest });
  await until(async () => (await rig.api.request('GET', '/readyz')).status === 200);
  return Object.assign(rig, { send: (...changes) => rig.ok('POST', '/_changes', lines(changes)) });
}

test('any sidecar takes requests: delete then add is an update, add then delete a delete', async () => {
  const rig = await pushRig();
  const other = await rig.sidecar();
  await rig.send(add('a', 1), add('b', 1), add(7, 1));
  await rig.flush();
  await other.submit(rig.name, [remove('a'), add('a', 2), add('b', 2), remove('b')]);
  await rig.flush();
  expect(await rig.indexed()).toEqual({ a: { n: 2 }, 7: { n: 1 } });
  expect((await rig.status()).pending).toBe(0);
});

test('the newest timestamp wins in any order, with flushes anywhere between', async () => {
  const rig = await pushRig({ index: { partitions: 3 } });
  const arrivals = fc.uniqueArray(fc.record({ timestamp: fc.nat(1000), deletes: fc.boolean() }), {
    minLength: 4,
    maxLength: 4,
    selector: (each) => each.timestamp,
  });
  const histories = await fc.sample(arrivals, { seed: 4, numRuns: 200 });
  for (const round of range(4)) {
    await rig.send(
      ...histories.map((history, id) =>
        history[round].deletes
          ? remove(id, history[round].timestamp)
          : add(id, history[round].timestamp, history[round].timestamp),
      ),
    );
    if (round !== 1) await rig.flush();
  }
  const newest = histories.map((history) => history.reduce((a, b) => (a.timestamp > b.timestamp ? a : b)));
  expect(await rig.indexed()).toEqual(
    Object.fromEntries(
      newest.flatMap(({ deletes, timestamp }, id) => (deletes ? [] : [[id, { n: timestamp }]])),
    ),
  );
});

test('a bad line is reported by its number, and nothing of its request is stored', async () => {
  const rig = await pushRig();
  const reasonFor = async (line) => {
    const { status, body } = await rig.call(
      'POST',
      '/_changes',
      `\uFEFF${lines([add('a', 1)])}\r\n\r\n${line}\r\n`,
    );
    expect(status).toBe(400);
    return body.error.reason;
  };
  expect(await reasonFor('{"op":"add"')).toMatch(/line 3/);
  expect(await reasonFor('{"op":"put","id":"b"}')).toMatch(
    /line 3: op is "put": it must be one of add, delete/,
  );
  expect(await reasonFor('{"op":"add","id":"b"}')).toMatch(/line 3: doc is missing/);
  expect(await reasonFor('{"op":"delete","id":""}')).toMatch(/line 3: id is ""/);
  expect(await reasonFor('{"op":"delete","id":"b","timestamp":"noon"}')).toMatch(
    /line 3: timestamp is "noon"/,
  );
  expect(await reasonFor('{"op":"delete","id":"b","timestamp":1767225600000000}')).toMatch(/milliseconds/);
  expect(await reasonFor('[{"op":"delete","id":"b"}]')).toMatch(/line 3: .*a line of its own/);
  await rig.flush();
  expect(await rig.indexed()).toEqual({});
});

test('a full map answers 429, and what it accepted outlives the sidecar', async () => {
  const rig = await pushRig({ index: { maxPending: 5 } });
  await rig.ok('POST', '/_pause');
  await rig.send(...range(5).map((n) => add(n, n)));
  expect(await rig.call('POST', '/_changes', lines([add(5, 5)]))).toMatchObject({
    status: 429,
    headers: { 'retry-after': '1' },
  });
  await rig.api.close();
  rig.api = await rig.sidecar();
  await rig.ok('POST', '/_resume');
  await rig.flush();
  expect(await rig.indexed()).toEqual(Object.fromEntries(range(5).map((n) => [n, { n }])));
});

test('a request is not accepted while it cannot be stored', async () => {
  const rig = await pushRig();
  await rig.server.kill();
  expect(await rig.call('POST', '/_changes', lines([add('a', 1)]))).toMatchObject({
    status: 503,
    body: { error: { reason: expect.stringContaining('Redis') } },
  });
});

test('a failed document is kept for a retry, and no reconcile deletes what was pushed', async () => {
  const rig = await pushRig({
    index: { mappings: { dynamic: 'strict', properties: { n: { type: 'long' } } } },
  });
  await rig.ok(
    'POST',
    '/_changes',
    '{"op":"add","id":"a","doc":{"n":1}}\n{"op":"add","id":"b","doc":{"price":1.0}}',
  );
  await rig.flush();
  expect(await rig.failures()).toEqual({ b: expect.stringContaining('price') });
  await rig.search('PUT', `/${rig.name}/_mapping`, { dynamic: true });
  await rig.ok('POST', '/_failures/_retry');
  await rig.flush();
  expect(
    Object.values(await rig.search('GET', `/${rig.name}/_mapping`))[0].mappings.properties.price.type,
  ).toBe('float');
  await rig.redis.flushall();
  await rig.flush();
  expect(await rig.indexed()).toEqual({ a: { n: 1 }, b: { price: 1 } });
});

test.each(['_verify', '_reindex', '_reconcile'])('%s explains why it does not apply', async (route) => {
  const rig = await pushRig();
  expect(await rig.call('POST', `/${route}`)).toMatchObject({
    status: 400,
    body: { error: { reason: expect.stringContaining('no grid') } },
  });
});

test('a full output holds up no other, and cannot be dropped with its requests', async () => {
  const rig = await pushRig();
  const [full, last] = [`${rig.name}.full`, `${rig.name}.last`];
  await rig.ok('PUT', '/_meta', {
    type: 'push',
    outputs: [{ index: { index: full, maxPending: 1 } }, { index: { index: last } }],
  });
  await rig.flush();
  await rig.search('PUT', `/${full}/_settings`, { 'index.blocks.write': true });
  await rig.send(add('a', 1));
  expect((await rig.call('POST', '/_changes', lines([add('b', 2)]))).status).toBe(429);
  await rig.reaches({ a: { n: 1 }, b: { n: 2 } }, last);
  expect(await rig.call('PUT', '/_meta', { type: 'push' })).toMatchObject({
    status: 409,
    body: { error: { reason: expect.stringContaining(full) } },
  });
});

test.each([
  ['index', (rig) => rig.search('DELETE', `/${rig.name}-1`)],
  ['change map', (rig) => rig.redis.flushall()],
])('status owns up to a lost %s', async (_what, lose) => {
  const rig = await pushRig();
  await rig.flush();
  await rig.ok('DELETE', '');
  await rig.ok('PUT', '/_meta', { type: 'push' });
  await rig.flush();
  await rig.flush();
  expect((await rig.status()).warnings).toEqual([]);
  await lose(rig);
  await until(async () => /Push the documents again/.test((await rig.status()).warnings[0]));
});

test.each([undefined, 5])(
  'outputs agree however concurrent requests with the timestamp %s overtake each other',
  async (timestamp) => {
    const rig = await pushRig();
    const copy = `${rig.name}.copy`;
    await rig.ok('PUT', '/_meta', { type: 'push', outputs: [{ index: { index: copy, partitions: 3 } }] });
    const other = await rig.sidecar();
    // Each sends the same ids in another order, and in several scripts.
    const sendAll = (sidecar, n, ids) =>
      sidecar.submit(
        rig.name,
        ids.map((id) => add(id, n, timestamp)),
      );
    for (const ids of [range(3000), range(3000, 3000)])
      await Promise.all([
        sendAll(rig.api, 1, ids),
        sendAll(other, 2, ids.toReversed()),
        sendAll(other, 3, ids),
      ]);
    await rig.flush();
    expect(await rig.count()).toBe(6000);
    expect(await rig.indexed(copy)).toEqual(await rig.indexed());
  },
);
