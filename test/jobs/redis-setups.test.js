import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { publish } from '../../src/jobs/map-reduce/publish.ts';
import { JobRecord } from '../../src/jobs/state/job-record.ts';
import { Staging } from '../../src/jobs/state/staging.ts';
import { createCertificates } from '../servers/certificates.js';
import { freePort, temporaryDirectory } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { startCluster, startSentinel } from '../servers/redis-topologies.js';
import { until } from '../support/until.js';
import { jobGroup } from './job-group.js';

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

async function countsTwice(group, jobs) {
  for (const word of ['first', 'second']) {
    await group.put(Array(30).fill({ text: `both ${word}` }));
    expect(await jobs.run(group.request('scripted'))).toMatchObject({
      state: 'completed',
      counters: { entries: 30 },
    });
    expect(await group.results()).toEqual({ both: 30, [word]: 30 });
  }
}

/** A job whose one slow item waits until `release()`. */
async function heldJob(group, jobs) {
  const gate = join(temporaryDirectory('job'), 'gate');
  await group.put([{ text: 'a', waitFor: gate }, ...Array(29).fill({ text: 'a' })]);
  const { id } = await jobs.submit(group.request('scripted'));
  await until(async () => (await jobs.items(id)).some(({ state }) => state === 'active'));
  return { id, release: () => writeFileSync(gate, '') };
}

test('jobs run on a Cluster, and publish there at maxmemory too', async () => {
  const { url, nodes } = await started(startCluster());
  const group = jobGroup(url, { redis: new Cluster([{ host: '127.0.0.1', port: nodes[0].port }]) });
  const jobs = await group.join();
  await countsTwice(group, jobs);
  await jobs.close();

  const job = new JobRecord(jobs.store, (await jobs.submit(group.request('scripted'))).id);
  const chunk = await new Staging(job).put('[["both","1"],["third","2"]]');
  await Promise.all(group.redis.nodes('master').map((node) => node.config('SET', 'maxmemory', 1)));
  await expect(group.redis.set('more', '')).rejects.toThrow('OOM');
  await publish(job, group.output, [chunk], new AbortController().signal);
  expect(await group.results()).toEqual({ both: 1, third: 2 });
});

test('jobs run over TLS, in another database, as a user without admin or dangerous commands', async () => {
  const { ca, server } = await createCertificates();
  const port = await freePort();
  const config = `tls-port ${port}\ntls-cert-file ${server.certFile}\ntls-key-file ${server.keyFile}\ntls-auth-clients no
user app on >secret ~* &* +@all -@admin -@dangerous`;
  const plain = await started(startRedis({ config }));
  const options = { redis: new Redis(`${plain.url}/3`), tls: { ca: ca.cert } };
  const group = jobGroup(`rediss://app:secret@127.0.0.1:${port}/3`, options);
  await countsTwice(group, await group.join());
  expect(await group.redis.info('keyspace')).not.toContain('db0');
  expect(group.logged).toEqual([]);
});

test('a job survives a Sentinel failover', async () => {
  const { url, name, sentinels, nodes, failover } = await started(startSentinel());
  const redis = new Redis({ name, sentinels: [{ host: '127.0.0.1', port: sentinels[0].port }] });
  const group = jobGroup(url, { redis });
  const jobs = await group.join();
  const { id, release } = await heldJob(group, jobs);
  await until(() => nodes[1].call('EXISTS', jobs.store.key('jobs', `job:${id}`)));
  await nodes[0].kill();
  await failover();
  release();
  expect(await jobs.ended(id)).toMatchObject({ state: 'completed', counters: { entries: 30 } });
  expect(await group.results()).toEqual({ a: 30 });
});

test('an idle job system writes nothing; FLUSHALL or a restart in mid-job loses only that job', async () => {
  const server = await started(startRedis());
  const group = jobGroup(server.url);
  const jobs = await group.join();
  expect([await jobs.list(), await jobs.schedules.list(), await group.keys('*')]).toEqual([[], [], []]);

  for (const lose of [() => group.redis.flushall(), () => server.restart()]) {
    const { id } = await heldJob(group, jobs);
    await lose();
    await until(() =>
      jobs.get(id).then(
        () => false,
        ({ status }) => status === 404,
      ),
    );
    await countsTwice(group, jobs);
    expect(await group.keys(`*:job:${id}*`)).toEqual([]);
  }
  expect(group.logged.length).toBeLessThan(6);
});

test('while Redis denies its commands a worker pauses and warns once, then carries on', async () => {
  const server = await started(startRedis({ config: 'user app on >secret ~* &* +@all' }));
  const group = jobGroup(`redis://app:secret@127.0.0.1:${server.port}`, { redis: new Redis(server.url) });
  const jobs = await group.join();
  const { id, release } = await heldJob(group, jobs);
  const denials = async () =>
    Number(/errorstat_NOPERM:count=(\d+)/.exec(await group.redis.info('errorstats'))?.[1] ?? 0);

  await group.redis.acl('SETUSER', 'app', '-@scripting');
  release();
  await until(() => group.logged.length > 0);
  // Long enough for a loop without rest to be refused thousands of times.
  await sleep(1000);
  expect(await denials()).toBeLessThan(100);
  expect(group.logged).toEqual([expect.stringContaining('NOPERM')]);

  await group.redis.acl('SETUSER', 'app', '+@all');
  expect(await jobs.ended(id)).toMatchObject({ state: 'completed', counters: { entries: 30 } });
});

test('a job that fills Redis fails and frees its staging', async () => {
  const server = await started(startRedis({ config: 'maxmemory 12mb' }));
  const group = jobGroup(server.url);
  await group.put(Array(100).fill({ words: ['a', 'b', 'c', 'd'] }));
  const jobs = await group.join();
  const { id, state, error } = await jobs.run(group.request('arrival-order', { batchSize: 1 }));
  expect([state, error]).toEqual(['failed', expect.stringContaining('no memory left')]);
  expect(await group.staging(id)).toEqual([]);
  await group.redis.del(await group.keys(`${group.input}*`));
  await countsTwice(group, jobs);
});
