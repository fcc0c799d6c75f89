import { existsSync, globSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PROJECTS, TIERS } from '../projects.js';
import { machineWith, redisOfVersion } from './machine.js';

const listNeeds = (projectNames) =>
  PROJECTS.filter(({ name }) => projectNames.includes(name)).flatMap(({ needs }) => needs);

async function listMissing(machine, needs) {
  const missing = await machine.evaluate(
    'test/servers/needs.js',
    `module.findMissing(${JSON.stringify(needs)})`,
  );
  return missing.map(({ title }) => title);
}

test.each([
  ['writer/pace', ['unit']],
  ['change-map/change-map', ['redis']],
  ['river/life', ['elasticsearch']],
  ['upgrade/stored-state', ['release']],
  ['dashboard/browser', ['dashboard']],
  ['dashboard/assessment', ['unit']],
  ['document/cohql', ['java-grids']],
  ['search-index/servers', ['opensearch', 'elasticsearch-8', 'elasticsearch']],
])('%s runs in the projects %j', (path, projectNames) => {
  const projects = PROJECTS.filter(({ files }) => files.includes(`test/${path}.test.js`));
  expect(projects.map(({ name }) => name)).toEqual(projectNames);
});

test('every test file runs in the default tier or the release tier, and no project is empty', () => {
  const projects = PROJECTS.filter(({ name }) => [...TIERS.default, ...TIERS.release].includes(name));
  expect(new Set(projects.flatMap(({ files }) => files))).toEqual(new Set(globSync('test/**/*.test.js')));
  expect(PROJECTS.filter(({ files }) => files.length === 0)).toEqual([]);
});

test('with micromamba, only the browser, Git and curl can be missing', async () => {
  const needs = listNeeds([...TIERS.default, ...TIERS.release]);
  expect((await listMissing(machineWith({ micromamba: '' }), needs)).sort()).toEqual([
    'Chromium',
    'Git',
    'curl',
  ]);
});

test('a shared Elasticsearch needs no Java where a URL names one or Docker answers', async () => {
  const redis = redisOfVersion('8.0.0');
  const machines = [
    machineWith({ ...redis, docker: 'exit 1' }),
    machineWith({ ...redis, docker: 'echo 28.0.0' }),
    machineWith(redis, { GRID_RIVER_TEST_ELASTICSEARCH: 'http://unused.invalid' }),
  ];
  expect(
    await Promise.all(machines.map((machine) => listMissing(machine, ['redis', 'elasticsearch']))),
  ).toEqual([['a JDK (25 or later)', 'Maven'], [], []]);
});

test('npm test stops with one line for all that is missing, before it downloads anything', async () => {
  const machine = machineWith({ pacman: '', git: 'exit 128' });
  const { code, stderr } = await machine.node('scripts/test.js', 'default', 'test/');
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /^ {2}(sudo )?pacman -S chromium curl && git fetch --unshallow && .*micro\.mamba.*$/m,
  );
  expect(existsSync(machine.env.GRID_RIVER_TEST_CACHE)).toBe(false);
});

test.each([
  ['quick', 'Redis 7 or later'],
  ['default test/change-map', 'Redis 8 or later, Valkey'],
  ['default test/change-map -t lane', 'Redis 8 or later, Valkey'],
  ['default --project redis', 'Redis 8 or later, Valkey'],
])('with the arguments "%s", it asks only for %s', async (args, titles) => {
  const { code, stderr } = await machineWith().node('scripts/test.js', ...args.split(' '));
  expect([code, stderr.split('\n')[0]]).toEqual([1, `Missing: ${titles}.`]);
});
