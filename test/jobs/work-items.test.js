import { afterAll, beforeAll, expect, test } from 'vitest';
import { publish } from '../../src/jobs/map-reduce/publish.ts';
import { JobRecord, Superseded } from '../../src/jobs/state/job-record.ts';
import { Staging } from '../../src/jobs/state/staging.ts';
import { WorkItems } from '../../src/jobs/state/work-items.ts';
import { startRedis } from '../servers/redis.js';
import { jobGroup } from './job-group.js';

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

/** A job that no worker takes, so that the test can play master and workers. */
async function unattendedJob() {
  const group = jobGroup(server.url);
  const jobs = await group.join({ work: false });
  const { id } = await jobs.submit(group.request('copy'));
  const job = new JobRecord(jobs.store, id);
  return { group, jobs, job, items: new WorkItems(job), staging: new Staging(job) };
}

test('a key that a scan returns twice is in one item', async () => {
  const { items } = await unattendedJob();
  expect(await items.add('map', ['a', 'b', 'a'])).toEqual({ item: 1, total: 2 });
  expect(await items.add('map', ['b', 'a'])).toEqual({ item: 0, total: 2 });
  expect(await items.add('map', ['b', 'c'])).toEqual({ item: 2, total: 3 });
  expect(await items.note(2, 'active', 'worker')).toEqual({ phase: 'map', members: ['c'] });
});

test('of two attempts at an item only the first to commit counts', async () => {
  const { jobs, job, items, staging } = await unattendedJob();
  await items.add('map', ['a']);
  for (const worker of ['first', 'second']) {
    const amounts = [await staging.put('["seen","1"]')];
    await items.commit(1, 'map', worker, { output: worker, statistics: { read: 1 }, amounts });
  }
  expect(await items.outputs('map')).toEqual(['first']);
  expect(await jobs.get(job.id)).toMatchObject({ counters: { seen: 1 }, progress: { done: 1, read: 1 } });
});

test('a master that was replaced can neither split, decide nor publish', async () => {
  const { group, job, staging } = await unattendedJob();
  const chunk = await staging.put('[["a","1"]]');
  await job.update('unfinished', { term: 'new' });
  const old = new JobRecord(job.store, job.id, 'old');
  await expect(new WorkItems(old).add('map', ['a'])).rejects.toThrow(Superseded);
  expect(await old.decide('failed')).toBe(false);
  await expect(publish(old, group.output, [chunk], new AbortController().signal)).rejects.toThrow(Superseded);
  expect(await group.results()).toEqual({});
});

test('a job whose master died while publishing cannot be cancelled, and the next master finishes it', async () => {
  const { group, jobs, job, items, staging } = await unattendedJob();
  await items.add('map', ['a']);
  const output = { spills: [], results: [await staging.put('[["a","1"]]')] };
  await items.commit(1, 'map', 'worker', { output, statistics: {}, amounts: [] });
  await job.decide('completed');
  await expect(jobs.cancel(job.id)).rejects.toMatchObject({ status: 409 });
  await group.join();
  expect((await jobs.ended(job.id)).state).toBe('completed');
  expect(await group.results()).toEqual({ a: 1 });
});

test('a worker that wakes after the end stages nothing', async () => {
  const { group, jobs, job, staging } = await unattendedJob();
  await staging.put('early');
  expect(await group.staging(job.id)).toHaveLength(2);
  await jobs.cancel(job.id);
  await expect(staging.put('late')).rejects.toThrow(Superseded);
  expect(await group.staging(job.id)).toEqual([]);
});

test('evicted staging is an error, never a smaller result', async () => {
  const { group, job, items, staging } = await unattendedJob();
  await items.add('map', ['a']);
  const chunk = await staging.put('bytes');
  await group.redis.del(job.part('seen:map'), job.part('pending'), staging.keyOf(chunk));
  await expect(items.add('map', ['a'])).rejects.toThrow('noeviction');
  await expect(items.outputs('map')).rejects.toThrow('noeviction');
  await expect(staging.read([{ chunk, start: 0, end: 5 }])).rejects.toThrow('noeviction');
});
