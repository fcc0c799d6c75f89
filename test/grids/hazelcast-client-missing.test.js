import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { run, temporaryDirectory } from '../servers/process.js';

const SCAN = `
  import { hazelcast } from './src/grid-listener/hazelcast/index.ts';
  const grid = hazelcast.open(hazelcast.settings.parse({ address: '127.0.0.1:1' }), {});
  await grid.scan()[Symbol.asyncIterator]().next().catch((error) => console.log(error.problem.fix));`;

it('gives the install command where the Hazelcast client is missing', async () => {
  const cwd = temporaryDirectory('no-client');
  cpSync('src', join(cwd, 'src'), { recursive: true });
  writeFileSync(join(cwd, 'package.json'), '{"type":"module"}');
  mkdirSync(join(cwd, 'node_modules'));
  for (const name of ['zod', 'lossless-json'])
    symlinkSync(resolve('node_modules', name), join(cwd, 'node_modules', name));
  const output = await run(process.execPath, ['--input-type=module', '--eval', SCAN], { cwd, env: {} });
  expect(output).toContain('npm install hazelcast-client@5.7');
});
