import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runJobLocally } from '../../src/jobs/local-run.ts';
import { temporaryDirectory } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { jobGroup } from './job-group.js';

let server;
beforeAll(async () => {
  server = await startRedis();
});
afterAll(() => server.stop());

const DOUBLE = `import type { JobContext } from 'grid-river';
export function map(_key: string, { n }: { n: number }, context: JobContext): void {
  context.write('doubled', n * 2);
}`;

async function createJob(fileName, code) {
  const group = jobGroup(server.url);
  await group.put([{ n: 4 }]);
  const directory = temporaryDirectory('typescript-job');
  writeFileSync(join(directory, 'package.json'), '{"type":"module"}');
  writeFileSync(join(directory, fileName), code);
  const runLocally = () => runJobLocally(group.request(join(directory, fileName)), { redis: server.url });
  return { group, directory, runLocally };
}

test('a worker runs a .ts module by its name', async () => {
  const { group, directory } = await createJob('double.ts', DOUBLE);
  const jobs = await group.join({ modulesDirectory: directory });
  expect(await jobs.run(group.request('double'))).toMatchObject({ state: 'completed' });
  expect(await group.results()).toEqual({ doubled: 8 });
});

test('a local run takes the path of a .mts module', async () => {
  const { group, runLocally } = await createJob('double.mts', DOUBLE);
  expect(await runLocally()).toMatchObject({ state: 'completed' });
  expect(await group.results()).toEqual({ doubled: 8 });
});

test.each([
  [
    "type Key = string;\nexport function map(_: Key): void { throw new Error('no stock'); }",
    /at job\.ts:2:43: Error: no stock/,
  ],
  ['\nenum Size { Small }', /cannot be loaded: job\.ts:2: .*enum.*Node only erases types/],
])('the error of %j has its location in the source', async (code, expectedError) => {
  const { runLocally } = await createJob('job.ts', code);
  expect((await runLocally()).error).toMatch(expectedError);
});
