import { expect, test } from 'vitest';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

test('loads what is there, then follows sets, renames, expiry and deletes', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.redis.set('other:1', '{"n":1}');
  await rig.sidecar();
  expect((await rig.call('PUT', '/_meta', rig.document())).status).toBe(201);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(5)));

  await rig.redis
    .multi()
    .set('p:0', '{"n":100}')
    .rename('p:1', 'p:11')
    .rename('p:2', 'other:2')
    .del('p:3')
    .exec();
  await rig.redis.hset('p:hash', 'colour', 'red');
  await rig.redis.pexpire('p:4', 1);
  await until(async () => !(await rig.redis.exists('p:4')));
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 'p:0': { n: 100 }, 'p:11': { n: 1 }, 'p:hash': { colour: 'red' } });
  expect(await rig.status()).toMatchObject({
    state: 'live',
    listener: rig.api.nodeId,
    writers: [rig.api.nodeId],
    pending: 0,
    lagMs: 0,
    problem: null,
  });
  expect((await rig.status()).counters.deleted).toBeGreaterThanOrEqual(4);
});

test('a document leaves when its key expires, with short and long lifetimes mixed', async () => {
  const rig = await startRig();
  await rig.start();
  await Promise.all(
    range(200).map((n) => rig.redis.set(`p:${n}`, JSON.stringify({ n }), 'PX', n < 100 ? 3_600_000 : 700)),
  );
  await rig.reaches(documentsOf(range(100)));
});

test('two sidecars give one listener and one writer, and the same status', async () => {
  const rig = await startRig();
  const [first, second] = [await rig.sidecar(), await rig.sidecar()];
  await rig.fill(range(50));
  await rig.put();
  rig.api = second;
  await rig.flush();
  const status = await until(async () => {
    const current = await rig.status();
    const isCounted = Object.keys(current.gaps).length > 0;
    return current.writers[0] === current.listener && current.state === 'live' && isCounted && current;
  });
  expect(status.counters.indexed).toBe(50);
  expect([first.nodeId, second.nodeId]).toContain(status.listener);
  rig.api = first;
  expect(await rig.status()).toEqual(status);
});

test('rivers spread over the sidecars, also onto one that joins later', async () => {
  const rig = await startRig();
  const first = await rig.sidecar();
  for (const n of range(4)) await first.request('PUT', `/_river/${rig.name}-${n}r/_meta`, rig.document());
  const second = await rig.sidecar();
  await until(async () => {
    const { rivers } = (await first.request('GET', '/_river')).body;
    return (
      rivers.filter(({ listener, writers }) => listener === second.nodeId && writers[0] === listener)
        .length === 2
    );
  });
});

test('partitions spread evenly, and move when a sidecar goes', async () => {
  const rig = await startRig();
  const [first, second] = [await rig.sidecar(), await rig.sidecar()];
  await rig.fill(range(500));
  await rig.start({ index: { partitions: 4 } });
  const shareOf = async ({ nodeId }) => (await rig.status()).writers.filter((node) => node === nodeId).length;
  await until(async () => (await shareOf(first)) === 2 && (await shareOf(second)) === 2);
  await rig.fill(range(500, 500));
  await second.close();
  await rig.remove(range(100));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(900, 100)));
  await until(async () => (await shareOf(first)) === 4);
});

test('a paused river records changes and writes none, even across a restart and a lost state', async () => {
  const rig = await startRig();
  await rig.start();
  await rig.ok('POST', '/_pause');
  await rig.fill(range(3));
  await until(async () => (await rig.status()).pending === 3);
  const refused = await rig.call('POST', '/_flush');
  expect(refused).toMatchObject({
    status: 408,
    body: { error: { reason: expect.stringContaining('_resume') } },
  });

  await rig.api.close();
  await rig.redis.del(await rig.redis.keys(`${rig.namespace}:*`));
  rig.api = await rig.sidecar();
  await until(async () => (await rig.status()).listener);
  await rig.fill([3]);
  await until(async () => (await rig.status()).pending >= 1);
  expect((await rig.status()).state).toBe('paused');
  await rig.reaches({});
  await rig.ok('POST', '/_resume');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4)));
});

test('deleting a river removes its state and keeps its index, which it can take up again', async () => {
  const rig = await startRig();
  await rig.sidecar();
  const other = await rig.sidecar();
  await rig.fill(range(3));
  await rig.start();
  await rig.ok('DELETE', '');
  expect((await other.request('GET', `/_river/${rig.name}/_status`)).status).toBe(404);
  expect((await rig.call('DELETE', '')).status).toBe(404);
  await until(async () => (await rig.redis.keys(`*gr:${rig.name}*`)).length === 0);
  await rig.remove([0]);
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
  await rig.start();
  expect(await rig.indexed()).toEqual(documentsOf([1, 2]));
});

test('with keys "*" the river indexes none of its own', async () => {
  const rig = await startRig();
  await rig.fill([1]);
  await rig.start({ redis: { keys: '*' } });
  await rig.fill([2]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf([1, 2]));
  expect(await rig.status()).toMatchObject({ failures: 0, counters: { events: 1 } });
});

test('a restart writes only what differs, orphans included', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(300));
  await rig.start();
  await rig.api.close();
  await rig.remove([0]);
  await rig.fill([1, 300], () => ({ n: -1 }));
  const written = [];
  rig.proxy.intercept((request, forward) => {
    if (isBulk(request)) written.push(...request.body.match(/p:\d+/g));
    return forward();
  });
  rig.api = await rig.sidecar();
  await rig.flush();
  expect(await rig.indexed()).toEqual({
    ...documentsOf(range(298, 2)),
    'p:1': { n: -1 },
    'p:300': { n: -1 },
  });
  expect(written.sort()).toEqual(['p:0', 'p:1', 'p:300']);
});

test('a large first load that is interrupted does not write again what is right', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(16_000));
  let written = 0;
  let limit = 11_000;
  rig.proxy.intercept((request, forward) => {
    if (!isBulk(request)) return forward();
    if (written >= limit) return { status: 429 };
    written += request.body.match(/"_id"/g).length;
    return forward();
  });
  await rig.sidecar();
  await rig.put({ index: { bulkSize: 1000, bulkThreadLimit: 1 } });
  await rig.problem(/429/);
  await rig.api.close();
  limit = Infinity;
  rig.api = await rig.sidecar();
  await rig.flush();
  expect((await rig.search('GET', `/${rig.name}/_count`)).count).toBe(16_000);
  expect(written).toBe(16_000);
});

test('requests keep to the limits on actions, bytes and requests in flight', async () => {
  const rig = await startRig({ proxied: true });
  await rig.fill(range(400), (n) => ({ n, text: 'x'.repeat(n < 200 ? 1 : 2000) }));
  const requests = [];
  let [inFlight, most] = [0, 0];
  rig.proxy.intercept(async (request, forward) => {
    if (!isBulk(request)) return forward();
    requests.push(request.body);
    most = Math.max(most, ++inFlight);
    return forward().finally(() => inFlight--);
  });
  await rig.start({
    index: { bulkSize: '7', bulkBytes: 8000, bulkThreadLimit: '2', bulkFlushInterval: '1' },
  });
  expect(Object.keys(await rig.indexed())).toHaveLength(400);
  expect(Math.max(...requests.map((body) => body.match(/"_id"/g).length))).toBeLessThanOrEqual(7);
  expect(Math.max(...requests.map((body) => body.length))).toBeLessThanOrEqual(8000);
  expect(most).toBeLessThanOrEqual(2);
});

test('maxDocsPerSecond holds a load back, and lifting it lets the load finish', async () => {
  const rig = await startRig();
  await rig.fill(range(3000));
  await rig.sidecar();
  await rig.put({ index: { maxDocsPerSecond: 10 } });
  await until(async () => (await rig.status()).counters.indexed > 0);
  const late = await rig.call('POST', '/_flush?timeout=2s');
  expect(late).toMatchObject({
    status: 408,
    body: { error: { reason: expect.stringContaining('loading') } },
  });
  await rig.start();
  expect(Object.keys(await rig.indexed())).toHaveLength(3000);
});

test('a new query or pipeline brings the documents into line, once its deletes are released', async () => {
  const rig = await startRig();
  await rig.fill(range(300));
  await rig.start();
  const replaced = await rig.call(
    'PUT',
    '/_meta',
    rig.document({ redis: { query: 'n < 10' }, pipeline: [{ rename: { n: 'm' } }] }),
  );
  expect(replaced.status).toBe(200);
  await rig.problem(/290 deletes are held/);
  await rig.ok('POST', '/_reconcile?allow_deletes=true');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(10), (m) => ({ m })));
  await rig.fill([0], () => ({ n: 50 }));
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(9, 1), (m) => ({ m })));
});

test('outputs get their own documents, and a blocked one holds up no other', async () => {
  const rig = await startRig();
  const odd = `${rig.name}-odd`;
  await rig.fill(range(4), (n) => ({ n, odd: n % 2 }));
  await rig.start({
    pipeline: [{ exclude: ['odd'] }],
    outputs: [{ index: { index: odd }, pipeline: [{ filter: 'odd = 1' }, { include: ['n'] }] }],
  });
  expect(await rig.indexed(odd)).toEqual(documentsOf([1, 3]));

  await rig.search('PUT', `/${odd}/_settings`, { 'index.blocks.write': true });
  await rig.fill([5], (n) => ({ n, odd: 1 }));
  await rig.problem(/block/);
  await rig.remove([1]);
  await rig.reaches(documentsOf([0, 2, 3, 5]));
  expect((await rig.status()).targets.map(({ problem }) => problem !== null)).toEqual([false, true]);
  await rig.search('PUT', `/${odd}/_settings`, { 'index.blocks.write': false });
  await rig.flush();
  expect(await rig.indexed(odd)).toEqual(documentsOf([3, 5]));
});

test('live changes that keep the writer busy do not starve a load', async () => {
  const rig = await startRig();
  await rig.fill(range(300));
  await rig.sidecar();
  await rig.put({ index: { bulkSize: 2, bulkThreadLimit: 1, maxDocsPerSecond: 200 } });
  await until(async () => (await rig.status()).progress?.scanned > 0);
  // In parts, as the sidecar shares this thread and must renew its lease.
  for (const part of range(50, 1))
    await rig.redis.mset(range(1000, part * 1000).flatMap((n) => [`p:${n}`, `{"n":${n}}`]));
  await until(
    async () =>
      (await rig.search('POST', `/${rig.name}/_count`, { query: { range: { n: { lt: 300 } } } })).count ===
      300,
    { timeout: 60_000 },
  );
  expect((await rig.status()).pending).toBeGreaterThan(10_000);
});
