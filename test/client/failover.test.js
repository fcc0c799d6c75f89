import { expect, onTestFinished, test } from 'vitest';
import { RiverClient } from '../../src/client/index.ts';
import { freePort } from '../servers/process.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

const SEARCHABLE_ONLY_BY_FLUSH = { index: { settings: { refresh_interval: -1 } } };
const never = () => new Promise(() => {});
const nobodyListens = async () => `http://127.0.0.1:${await freePort()}`;

const clientOf = (rig, sidecars) =>
  new RiverClient({ urls: sidecars.map((each) => each.url ?? each), river: rig.name, timeout: 60_000 });

/** A way to a sidecar that lists the `calls` and `probes` that come along it. `fault` answers calls instead. */
async function watched({ url }, fault) {
  const proxy = await startHttpProxy(url);
  onTestFinished(proxy.stop);
  const way = { url: proxy.url, calls: [], probes: 0, isReady: true, fault };
  proxy.intercept((request, forward) => {
    if (request.path === '/readyz') {
      way.probes++;
      return way.isReady ? forward() : { status: 503 };
    }
    way.calls.push(request.path);
    return way.fault ? way.fault(request, forward) : forward();
  });
  return way;
}

/** Keeps every `_flush` waiting until `release`. */
function holdWrites(rig) {
  const held = { count: 0 };
  const released = new Promise((resolve) => {
    held.release = resolve;
  });
  rig.proxy.intercept(async (request, forward) => {
    if (isBulk(request)) {
      held.count++;
      await released;
    }
    return forward();
  });
  return held;
}

/** The first process holds all of the river's leases. */
async function twoProcesses(options) {
  const rig = await startRig(options);
  const first = await rig.process();
  await rig.start(SEARCHABLE_ONLY_BY_FLUSH);
  rig.api = await rig.process();
  return { rig, first, second: rig.api };
}

test.each(['kill', 'stop', 'freeze'])('flushes under way outlive a %s of their sidecar', async (fault) => {
  const { rig, first, second } = await twoProcesses({ proxied: true });
  const spare = await watched(second);
  const river = clientOf(rig, [first, spare]);
  const writes = holdWrites(rig);
  await rig.fill(range(20));
  const flushes = Promise.all(range(20).map((n) => river.flush({ ids: [`p:${n}`] })));
  // The same sidecar has answered a later call, so the flushes have reached it.
  await until(async () => writes.count > 0 && (await river.status()).pending > 0);
  expect(spare.calls).toEqual([]);

  const ended = first[fault]();
  await until(() => spare.calls.length >= 20);
  writes.release();
  await Promise.all([flushes, ended]);

  expect(await rig.indexed()).toEqual(documentsOf(range(20)));
});

test('a wrong address, a killed sidecar and a stopping one are passed in one call', async () => {
  const { rig, first, second } = await twoProcesses({ proxied: true });
  const third = await rig.process();
  rig.api = third;
  await first.kill();
  const replies = [];
  const stopping = await watched(second, async (_request, forward) => {
    replies.push(await forward());
    return replies.at(-1);
  });
  const spare = await watched(third);
  const writes = holdWrites(rig);
  await rig.fill([1]);
  const flushed = clientOf(rig, [await nobodyListens(), first, stopping, spare]).flush({ ids: ['p:1'] });
  await until(() => stopping.calls.length === 1 && writes.count > 0);
  await second.request('GET', '/healthz');

  await second.stop();
  await until(() => spare.calls.length === 1);
  writes.release();
  await flushed;

  expect(replies.map(({ status }) => status)).toEqual([503]);
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('it stays with the sidecar that worked, and returns to the first when that one fails', async () => {
  const { rig, first, second } = await twoProcesses();
  await first.kill();
  const spare = await watched(second);
  const river = clientOf(rig, [await nobodyListens(), first, spare]);
  await river.status();
  await rig.process({ port: first.port });
  await river.status();
  expect(spare.calls).toHaveLength(2);

  await second.kill();
  await rig.fill([1]);
  await river.flush();
  await river.status();

  expect(spare.calls).toHaveLength(3);
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('it waits for a lone sidecar to restart', async () => {
  const rig = await startRig();
  const sidecar = await rig.process();
  await rig.start(SEARCHABLE_ONLY_BY_FLUSH);
  await sidecar.kill();
  await rig.fill([1]);
  await Promise.all([clientOf(rig, [sidecar]).flush(), rig.process({ port: sidecar.port })]);
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('calls that are too short for a probe still get away from a frozen sidecar', async () => {
  const { rig, first, second } = await twoProcesses();
  const river = clientOf(rig, [first, second]);
  first.freeze();
  await expect(river.status({ timeout: 400 })).rejects.toMatchObject({ type: 'timeout' });
  expect(await until(() => river.status({ timeout: 400 }))).toMatchObject({ name: rig.name });
});

test('it leaves a sidecar that answers but has lost Redis', async () => {
  const rig = await startRig();
  await rig.start(SEARCHABLE_ONLY_BY_FLUSH);
  const link = await startTcpProxy(rig.server.port);
  onTestFinished(link.stop);
  const cutOff = await rig.sidecar({ redis: `redis://127.0.0.1:${link.port}`, nodeId: 'cut-off' });
  link.cut();
  await until(async () => (await cutOff.request('GET', '/readyz')).status === 503);
  await rig.fill([1]);

  await clientOf(rig, [cutOff, rig.api]).flush();

  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('calls that get their 408 before a probe still get away from a sidecar that lost the index', async () => {
  const rig = await startRig();
  await rig.start(SEARCHABLE_ONLY_BY_FLUSH);
  const incomplete = { error: { type: 'flush_incomplete', reason: 'The search server is away.' } };
  const cutOff = await watched(rig.api, () => ({ status: 408, body: incomplete }));
  cutOff.isReady = false;
  const river = clientOf(rig, [cutOff, rig.api]);
  await rig.fill([1]);
  await expect(river.flush({ ids: ['p:1'] })).rejects.toMatchObject({ status: 408 });
  await until(() => river.flush({ ids: ['p:1'] }));
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test.each([
  { status: 404, body: 'No such route' },
  { status: 401, body: { error: { type: 'unauthorized', reason: 'Wrong token.' } } },
])('after a $status of one URL, the next call goes to another', async (reply) => {
  const rig = await startRig();
  await rig.start();
  const river = clientOf(rig, [await watched(rig.api, () => reply), rig.api]);
  await expect(river.status()).rejects.toMatchObject({ status: reply.status });
  expect(await river.status()).toMatchObject({ name: rig.name });
});

test('changes that cannot be repeated stay with a sidecar that is only unready', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push' });
  const slow = await watched(rig.api, (_request, forward) =>
    until(() => slow.probes >= 3).then(() => forward()),
  );
  slow.isReady = false;
  const river = clientOf(rig, [slow, rig.api]);
  expect(await river.changes({ op: 'add', id: 'a', doc: { n: 1 } })).toMatchObject({ accepted: 1 });
  await river.status();
  expect(slow.calls).toHaveLength(1);
});

test('a slow flush on a sidecar that works is neither moved nor repeated', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();
  const [first, spare] = [await watched(rig.api), await watched(rig.api)];
  const writes = holdWrites(rig);
  await rig.fill([1]);
  const flushed = clientOf(rig, [first, spare]).flush();
  await until(() => first.probes >= 5);
  writes.release();
  await flushed;
  expect([first.calls.length, spare.calls.length]).toEqual([1, 0]);
});

test('it fails over on what only one sidecar or its proxy would answer', async () => {
  const rig = await startRig();
  await rig.start(SEARCHABLE_ONLY_BY_FLUSH);
  const shuttingDown = { error: { type: 'shutting_down', reason: 'The sidecar is stopping.' }, status: 503 };
  const ways = await Promise.all(
    [
      () => ({ status: 502, headers: { 'content-type': 'text/html' }, body: '<h1>Bad Gateway</h1>' }),
      () => ({ status: 503, body: shuttingDown }),
      () => ({ status: 504 }),
      () => Promise.reject(new Error('drops the connection')),
      undefined,
    ].map((fault) => watched(rig.api, fault)),
  );
  await rig.fill([1]);

  await clientOf(rig, ways).flush();

  expect(ways.map(({ calls }) => calls.length)).toEqual([1, 1, 1, 1, 1]);
  expect(await rig.indexed()).toEqual(documentsOf([1]));
});

test('it does not fail over on what any sidecar would answer', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();
  const [first, spare] = [await watched(rig.api), await watched(rig.api)];
  const river = clientOf(rig, [first, spare]);
  const guarded = await rig.sidecar({ token: 'a-token-for-these-tests', nodeId: 'guarded' });

  await expect(clientOf(rig, [guarded, spare]).status()).rejects.toMatchObject({ status: 401 });
  await expect(clientOf({ name: 'nowhere' }, [first, spare]).flush()).rejects.toMatchObject({ status: 404 });
  await expect(river.changes({ op: 'add', timestamp: 1 })).rejects.toMatchObject({
    status: 400,
    type: 'invalid_change',
  });
  const incomplete = (reason) => ({
    status: 408,
    type: 'flush_incomplete',
    reason: expect.stringMatching(reason),
  });
  const writes = holdWrites(rig);
  await rig.fill([1]);
  await expect(river.flush({ timeout: 5000 })).rejects.toMatchObject(incomplete(/pending/));
  writes.release();
  await rig.ok('POST', '/_pause');
  await expect(river.flush()).rejects.toMatchObject(incomplete(/paused/));

  expect([first.calls.length, spare.calls.length]).toEqual([4, 0]);
});

test('when no sidecar works, the timeout or the signal ends the call', async () => {
  const rig = await startRig();
  const frozen = await rig.process();
  frozen.freeze();
  const refusing = await nobodyListens();
  const river = clientOf(rig, [refusing, frozen]);

  const error = await river.flush({ timeout: 4000 }).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'RiverError', status: undefined, type: 'timeout' });
  expect(error.reason.split('\n')).toEqual([
    'No sidecar completed the call within 4000 ms.',
    `${refusing}: No answer came (ECONNREFUSED).`,
    `${frozen.url}: It had not answered yet.`,
  ]);

  const silent = await watched(frozen, never);
  const caller = new AbortController();
  const call = () => clientOf(rig, [silent]).flush({ timeout: 86_400_000, signal: caller.signal });
  const waiting = call();
  await until(() => silent.calls.length === 1);
  caller.abort(new Error('The user left'));
  await expect(waiting).rejects.toBe(caller.signal.reason);
  await expect(call()).rejects.toBe(caller.signal.reason);
  expect(silent.calls).toHaveLength(1);
});

test('changes that may have been stored are repeated only if all have timestamps', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push' });
  const losing = await watched(rig.api, (_request, forward) => forward().then(() => Promise.reject()));
  const timingOut = await watched(rig.api, (_request, forward) => forward().then(() => ({ status: 504 })));
  const spare = await watched(rig.api);
  const add = (n, timestamp) => ({ op: 'add', id: `p:${n}`, doc: { n }, timestamp });

  const river = clientOf(rig, [losing, timingOut, spare]);
  await expect(river.changes([add(0, 1), add(1)])).rejects.toMatchObject({
    type: 'no_answer',
    reason: expect.stringContaining(`${losing.url} may have carried out the call`),
  });
  await expect(river.changes(add(2))).rejects.toMatchObject({ status: 504 });
  expect(spare.calls).toEqual([]);
  await river.changes(add(3));

  await clientOf(rig, [losing, timingOut, spare]).changes(add(4, 1));
  await clientOf(rig, [await nobodyListens(), spare]).changes(add(5));

  expect([losing, timingOut, spare].map(({ calls }) => calls.length)).toEqual([2, 2, 3]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(6)));
});

test('a change that a frozen sidecar stores on waking does not undo a later one', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push' });
  await rig.flush();
  const frozen = await rig.process();
  const delivered = [];
  // The proxy delivers a request even though its client has given up.
  const way = await watched(frozen, (_request, forward) => {
    delivered.push(forward());
    return delivered.at(-1);
  });
  const river = clientOf(rig, [way, rig.api]);
  frozen.freeze();

  await river.changes({ op: 'add', id: 'a', doc: { n: 1 }, timestamp: 100 });
  await river.changes({ op: 'add', id: 'a', doc: { n: 2 }, timestamp: 200 });
  frozen.thaw();
  await Promise.all(delivered);

  expect(delivered).toHaveLength(1);
  await river.flush();
  expect(await rig.indexed()).toEqual({ a: { n: 2 } });
});
