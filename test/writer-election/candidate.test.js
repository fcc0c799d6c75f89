import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { Candidate, holderOf } from '../../src/writer-election/candidate.ts';
import { Group } from '../../src/writer-election/group.ts';
import { startRedis } from '../servers/redis.js';
import { command } from '../support/rig.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const log = pino({ level: 'silent' });

function candidate(port, nodeId, { wantsLease = () => false, rank = 1, login = '' } = {}) {
  const store = new StateStore(parseRedisUrl(`redis://${login}127.0.0.1:${port}`), 'test', log);
  const stopping = new AbortController();
  const terms = [];
  const serve = (term) =>
    new Promise((ended) => terms.push(term) && term.signal.addEventListener('abort', ended));
  const candidate = new Candidate(new Group(store, nodeId, () => true, log), 'lease', {
    wantsLease,
    rank: () => rank,
    serve,
    report: () => ({ from: nodeId }),
  });
  const running = candidate.run(stopping.signal);
  const stop = () => Promise.all([stopping.abort(), running]);
  onTestFinished(() => stop().then(() => store.close()));
  return { store, candidate, terms, stop };
}

async function redisPort() {
  const server = await startRedis();
  onTestFinished(server.kill);
  return server.port;
}

test('of two processes with one node id, one holds the lease until it lets go', async () => {
  const port = await redisPort();
  const first = candidate(port, 'twin');
  await until(() => first.candidate.term);
  const second = candidate(port, 'twin');
  await until(() => second.candidate.holder?.report.from);
  expect(second.terms).toEqual([]);
  await first.stop();
  await until(() => second.candidate.term);
  expect(first.terms[0].valid).toBe(false);
  expect(second.terms[0].token).not.toBe(first.terms[0].token);
});

test('a holder that is cut off in silence knows its lease is void before another has it', async () => {
  overrideTimings({ leaseMs: 1500, leaseRenewalMs: 300 });
  const port = await redisPort();
  const proxy = await startTcpProxy(port);
  onTestFinished(proxy.stop);
  const first = candidate(proxy.port, 'first');
  await until(() => first.candidate.term);
  const second = candidate(port, 'second');
  proxy.swallow();
  await until(() => second.candidate.term, { interval: 1 });
  expect(first.terms[0].valid).toBe(false);
});

test('a holder hands over to a node that should have the lease', async () => {
  const port = await redisPort();
  const first = candidate(port, 'first');
  await until(() => first.candidate.term);
  candidate(port, 'second', { wantsLease: () => true });
  await until(async () => (await holderOf(first.store, 'lease')).report.from === 'second');
  expect(first.terms[0].handedOver).toBe(true);
});

/** A holder behind a proxy whose lease will not run out during the test, and a rival that has seen it connected. */
async function holderAndRival(port, rivalOptions) {
  const proxy = await startTcpProxy(port);
  onTestFinished(proxy.stop);
  const first = candidate(proxy.port, 'first');
  await until(() => first.candidate.term);
  const second = candidate(port, 'second', rivalOptions);
  const redis = (...words) => command({ url: `redis://127.0.0.1:${port}` }, ...words);
  await until(async () => /cmdstat_pubsub/.test(await redis('info', 'commandstats')));
  async function disconnect(leftMs) {
    proxy.swallow();
    await redis('pexpire', 'lease', leftMs);
    proxy.cut();
  }
  return { second, redis, disconnect };
}

test("a lease is taken early once its holder's connection closes, and unfenced work waits for its end", async () => {
  const port = await redisPort();
  const { second, redis, disconnect } = await holderAndRival(port);
  await disconnect(3_600_000);
  await until(() => second.candidate.term);
  const waited = second.terms[0].outwaitOverlap();
  const third = candidate(port, 'third');
  await until(() => third.candidate.holder);
  const outcome = waited.catch((error) => error.message);
  await second.stop();
  expect(await outcome).toBe('the lease ended');
  // The first holder may still be at work, whoever comes next.
  await until(() => third.candidate.term);
  const [now] = await redis('time');
  expect(Number(await redis('hget', 'lease', 'overlapUntil'))).toBeGreaterThan(now * 1000);
});

test('where connections cannot be seen, a lease runs out', async () => {
  const port = await redisPort();
  await command(
    { url: `redis://127.0.0.1:${port}` },
    ...'acl setuser blind on >x ~* &* +@all -pubsub'.split(' '),
  );
  const { second, redis, disconnect } = await holderAndRival(port, { login: 'blind:x@' });
  await disconnect(1500);
  await until(() => second.candidate.term);
  expect(await redis('info', 'stats')).toMatch(/expired_keys:1\s/);
});

test('a free lease goes to the better rank', async () => {
  const port = await redisPort();
  const first = candidate(port, 'first');
  await until(() => first.candidate.term);
  const [worse, better] = [candidate(port, 'worse', { rank: 1000 }), candidate(port, 'better')];
  await until(() => worse.candidate.holder && better.candidate.holder);
  await first.stop();
  await until(() => worse.candidate.holder?.node === 'better');
  expect(worse.terms).toEqual([]);
});
