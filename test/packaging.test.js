import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { expectDashboardFiles } from './deployment/dashboard-files.js';
import { run, temporaryDirectory } from './servers/process.js';
import { startRedis } from './servers/redis.js';
import { startSidecar } from './servers/sidecar.js';
import { uniqueName } from './support/names.js';
import { documentsOf, startRig } from './support/rig.js';
import { searchClient } from './support/search-client.js';
import { until } from './support/until.js';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const INSTALL_MS = 600_000;
const STALE_PATHS = ['dist/removed-module.js', 'dist/dashboard/app.js'];
const elasticsearch = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
const ask = searchClient(elasticsearch);
const npm = (cwd, ...args) => run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });

let grid;
let redis;
let source;

// Packing builds. It does so in a copy, since other tests are running the checkout's dist/.
async function copyOfCheckout() {
  const copy = temporaryDirectory('source');
  const listed = await run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
  });
  for (const file of listed.split('\0').filter((each) => each && existsSync(join(CHECKOUT, each)))) {
    cpSync(join(CHECKOUT, file), join(copy, file));
  }
  const identity = [
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
  ];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Copy']]) {
    await run('git', [...identity, ...args], { cwd: copy });
  }
  return copy;
}

async function projectThatInstalls(...specs) {
  const project = temporaryDirectory('project');
  writeFileSync(join(project, 'package.json'), '{"type": "module"}');
  await npm(project, 'install', ...specs);
  return project;
}

/** A name for a group, its river and its keys. Their indices go when the test ends. */
function nameForThisTest() {
  const name = uniqueName('packaged');
  onTestFinished(async () => {
    const indices = await ask('GET', `/*${name}*/_settings?expand_wildcards=all`);
    for (const index of Object.keys(indices)) await ask('DELETE', `/${index}`);
  });
  return name;
}

async function documentsIn(index) {
  const { hits } = await ask('GET', `/${index}/_search`);
  return Object.fromEntries(hits.hits.map((hit) => [hit._id, hit._source]));
}

async function expectTheCommandToRunARiver(project) {
  const name = nameForThisTest();
  const bin = join(project, 'node_modules/.bin/grid-river');
  expect(await run(bin, ['--help'], { cwd: project })).toContain('serve');
  await redis.mset(`${name}:1`, '{"n":1}', `${name}:2`, '{"n":2}');
  const sidecar = await startSidecar({
    main: bin,
    redis: grid.url,
    elasticsearch,
    namespace: `group-${name}`,
  });
  onTestFinished(sidecar.stop);
  const flush = () => sidecar.request('POST', `/_river/${name}/_flush?timeout=60s`);

  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  expect(await sidecar.request('GET', '/')).toMatchObject({
    status: 200,
    body: expect.stringContaining('<html'),
  });
  await expectDashboardFiles(sidecar.request);
  await sidecar.request('PUT', `/_river/${name}/_meta`, { type: 'redis', redis: { keys: `${name}:*` } });
  expect(await flush()).toMatchObject({ status: 200 });
  await redis.del(`${name}:1`);
  await redis.hset(`${name}:3`, 'n', 3);
  expect(await flush()).toMatchObject({ status: 200 });

  expect(await documentsIn(name)).toEqual({ [`${name}:2`]: { n: 2 }, [`${name}:3`]: { n: '3' } });
}

beforeAll(async () => {
  grid = await startRedis();
  redis = new Redis(grid.url);
  source = await copyOfCheckout();
  symlinkSync(join(CHECKOUT, 'node_modules'), join(source, 'node_modules'));
});

afterAll(async () => {
  redis.disconnect();
  await grid.stop();
});

// This test must precede `npm pack`, which builds dist/ in the same copy.
test('a sidecar that runs from an unbuilt checkout names the build command in place of the dashboard', async () => {
  const sidecar = await startSidecar({
    main: join(source, 'src/cli/main.ts'),
    redis: grid.url,
    elasticsearch,
    namespace: `group-${nameForThisTest()}`,
  });
  onTestFinished(sidecar.stop);

  for (const path of ['/', '/_dashboard/licenses.txt']) {
    expect(await sidecar.request('GET', path)).toMatchObject({
      status: 503,
      body: { error: { type: 'dashboard_not_built', reason: expect.stringContaining('npm run build') } },
    });
  }
});

describe('installed from npm pack', () => {
  let tarball;
  let project;

  beforeAll(async () => {
    mkdirSync(join(source, 'dist/dashboard'), { recursive: true });
    for (const path of STALE_PATHS) writeFileSync(join(source, path), '');
    const packed = temporaryDirectory('tarball');
    await npm(source, 'pack', '--pack-destination', packed);
    tarball = join(packed, readdirSync(packed)[0]);
    project = await projectThatInstalls(tarball, '@types/node@26');
  }, INSTALL_MS);

  test('the package has its published paths, and no stale output, sources or browser libraries', () => {
    const packageDirectory = join(project, 'node_modules/grid-river');
    const paths = readdirSync(packageDirectory, { recursive: true });

    expect(paths).toEqual(
      expect.arrayContaining([
        'dist/index.js',
        'dist/client/index.js',
        'dist/cli/main.js',
        'dist/river.schema.json',
      ]),
    );
    expect(paths.filter((path) => STALE_PATHS.includes(path) || /(?<!\.d)\.tsx?$/.test(path))).toEqual([]);
    const browserLibraries = ['preact', '@codemirror', '@lezer'];
    expect(browserLibraries.filter((name) => existsSync(join(project, 'node_modules', name)))).toEqual([]);
  });

  test('the command runs a river', () => expectTheCommandToRunARiver(project));

  test('the library type-checks, runs a river, and lets the process end once closed', async () => {
    const name = nameForThisTest();
    await redis.set(`${name}:1`, '{"n":1}');
    writeFileSync(
      join(project, 'main.ts'),
      `import { RiverClient, type RiverStatus, serve } from 'grid-river';
      const [redis, elasticsearch, name] = process.argv.slice(2);
      const sidecar = await serve({ redis, elasticsearch, port: 0, namespace: 'group-' + name });
      const url: string = sidecar.url;
      const body = JSON.stringify({ type: 'redis', redis: { keys: name + ':*' } });
      await fetch(url + '/_river/' + name + '/_meta', { method: 'PUT', body });
      await fetch(url + '/_river/' + name + '/_flush?timeout=60s', { method: 'POST' });
      const status: RiverStatus = await new RiverClient({ urls: url, river: name }).status();
      if (status.name !== name) throw new Error(status.name);
      await sidecar.close();
      // @ts-expect-error The types are real, not "any".
      export const misuse = () => serve({ redis: 6379, elasticsearch });`,
    );
    const flags = '--strict --module nodenext --target es2023 --types node'.split(' ');

    await run(join(CHECKOUT, 'node_modules/.bin/tsc'), [...flags, 'main.ts'], { cwd: project });
    await run(process.execPath, ['main.js', grid.url, elasticsearch, name], {
      cwd: project,
      timeout: 80_000,
    });

    expect(await documentsIn(name)).toEqual({ [`${name}:1`]: { n: 1 } });
  });

  test('the client type-checks and runs with no other package installed', async () => {
    const rig = await startRig();
    await rig.start({ index: { settings: { refresh_interval: -1 } } });
    await rig.fill([1]);
    const bare = temporaryDirectory('bare');
    const unpacked = join(bare, 'node_modules/grid-river');
    mkdirSync(unpacked, { recursive: true });
    await run('tar', ['xf', tarball, '--strip-components=1'], { cwd: unpacked });
    writeFileSync(
      join(bare, 'main.mts'),
      `import { type Change, RiverClient, RiverError, type RiverStatus } from 'grid-river/client';
      const river = new RiverClient({ urls: ['${rig.api.url}'], river: '${rig.name}' });
      const result: 'flushed' = (await river.flush({ ids: ['p:1'] })).result;
      const status: RiverStatus = await river.status();
      const index: string | undefined = status.targets[0]?.index;
      const refused = await river.failures({ size: -1 }).catch((e) => e instanceof RiverError && e.status);
      const server = await import('grid-river' as string).catch((error) => error.code);
      console.log(JSON.stringify({ result, index, refused, server }));
      // @ts-expect-error The types are real, not "any".
      export const lag: string | undefined = status.rebuild?.targets[0]?.progress?.compared;
      // @ts-expect-error
      export const change: Change = { op: 'upsert', id: 1 };`,
    );
    // Without --skipLibCheck, so a declaration that imports a missing package is an error.
    const flags = '--strict --module nodenext --target es2023 --lib es2023,dom'.split(' ');

    await run(join(CHECKOUT, 'node_modules/.bin/tsc'), [...flags, 'main.mts'], { cwd: bare });
    const printed = await run(process.execPath, ['main.mjs'], { cwd: bare, timeout: 80_000 });

    expect(JSON.parse(printed)).toEqual({
      result: 'flushed',
      index: rig.name,
      refused: 400,
      server: 'ERR_MODULE_NOT_FOUND',
    });
    expect(await rig.indexed()).toEqual(documentsOf([1]));
  });
});

test('installed from a git URL, the command runs a river', { timeout: INSTALL_MS }, async () => {
  await expectTheCommandToRunARiver(await projectThatInstalls(`git+file://${source}`));
});
