import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { jdkOfVersion, machineWith, redisOfVersion } from './machine.js';

const MICROMAMBA = { micromamba: 'echo "$@" >> "$HOME/calls"' };
const programOn = (machine, tool) =>
  machine.evaluate('test/servers/tools.js', `module.toolProgram('${tool}')`);
const callsOn = ({ home }) => readFileSync(join(home, 'calls'), 'utf8').trim().split('\n');

test('a Redis on the PATH is used, and nothing is downloaded', async () => {
  const machine = machineWith({ ...redisOfVersion('7.0.15'), ...MICROMAMBA });
  expect(await programOn(machine, 'redis')).toBe(join(machine.bin, 'redis-server'));
  expect(existsSync(machine.env.GRID_RIVER_TEST_CACHE)).toBe(false);
});

test('a Redis that is too old is passed over for one from conda-forge, which is downloaded once', async () => {
  const machine = machineWith({ ...redisOfVersion('6.0.16'), ...MICROMAMBA });
  const path = join(machine.home, 'cache/redis-server/env/bin/redis-server');
  expect(await programOn(machine, 'redis')).toBe(path);
  rmSync(join(machine.bin, 'micromamba'));
  expect(await programOn(machine, 'redis')).toBe(path);
  expect(callsOn(machine)).toEqual([expect.stringContaining('--override-channels --channel conda-forge')]);
});

test('a Redis 7 on the PATH gives way to Redis 8 once the whole suite has downloaded that', async () => {
  const machine = machineWith({ ...redisOfVersion('7.0.15'), ...MICROMAMBA });
  await machine.evaluate('test/servers/needs.js', "module.downloadNeeds(['redis']).then(() => true)");
  expect(await programOn(machine, 'redis')).toBe(
    join(machine.home, 'cache/redis-server/env/bin/redis-server'),
  );
});

test('a failed download is not taken for a finished one', async () => {
  const machine = machineWith({ micromamba: 'echo call >> "$HOME/calls"; echo "no network" >&2; exit 1' });
  await expect(programOn(machine, 'redis')).rejects.toThrow('no network');
  await expect(programOn(machine, 'redis')).rejects.toThrow('no network');
  expect(callsOn(machine)).toHaveLength(2);
});

test('micromamba is also found where its installer says that it is', async () => {
  const machine = machineWith({ 'elsewhere/micromamba': MICROMAMBA.micromamba });
  machine.env.MAMBA_EXE = join(machine.bin, 'elsewhere/micromamba');
  await programOn(machine, 'maven');
  expect(callsOn(machine)).toEqual([expect.stringMatching(/openjdk=25 maven$/)]);
});

test.each([
  ['a JDK 25 is used', jdkOfVersion(25), 'bin/javac'],
  ['a JDK 21 is not', jdkOfVersion(21), 'cache/openjdk-25-maven/env/lib/jvm/bin/javac'],
  [
    'a Java without a compiler is not',
    { java: jdkOfVersion(25).java },
    'cache/openjdk-25-maven/env/lib/jvm/bin/javac',
  ],
])('%s', async (_, programs, path) => {
  const machine = machineWith({ ...programs, ...MICROMAMBA });
  expect(await programOn(machine, 'jdk')).toBe(join(machine.home, path));
});

test('a tool that cannot be had fails with the line to run', async () => {
  await expect(programOn(machineWith({ dnf: '' }), 'chromium')).rejects.toThrow(
    /Missing: Chromium\.\n.*\n\n {2}(sudo )?dnf install -y chromium\n/,
  );
});
