import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../servers/process.js';
import { until } from '../support/until.js';

/** Source of a function that uses each restricted API on the test's own files and server, and reports the outcomes. */
const PROBE = `async ({ directory, port }) => {
  const load = process.getBuiltinModule;
  const operations = {
    read: () => load('fs').readFileSync(directory + '/secret.txt'),
    write: () => load('fs').writeFileSync(directory + '/output.txt', ''),
    connect: () => load('events').once(load('net').connect(port, '127.0.0.1').unref(), 'connect'),
    spawn: () => load('child_process').execFileSync(process.execPath, ['--version']),
    thread: () => new (load('worker_threads').Worker)('', { eval: true }),
    evaluate: () => new Function(''),
  };
  const report = { secret: process.env.GRID_RIVER_SECRET_TEST ?? null };
  for (const [name, operation] of Object.entries(operations))
    report[name] = await Promise.try(operation).then(() => 'allowed', (error) => error.code ?? error.name);
  return report;
}`;

/** Expressions cannot call Node's APIs, so the tests append this to their copy of jsonata to add functions that do. */
const JSONATA_PATCH = `
const compile = module.exports;
module.exports = (source) => {
  const expression = compile(source);
  expression.registerFunction('probe', ${PROBE});
  expression.registerFunction('allocate', () => {
    for (const buffers = []; buffers.length < 100; ) buffers.push(Buffer.alloc(2 ** 22, 1));
    for (;;);
  });
  expression.registerFunction('block', () => {
    process.stderr.write(String(process.pid));
    for (;;);
  });
  return expression;
};`;

const DRIVER = `const [entryPoint, step, json] = process.argv.slice(2);
const { UserCode } = await import(entryPoint);
const userCode = new UserCode({ modulesDirectory: '.', limits: { memoryMb: 300, documentMs: 60_000 } });
const [result] = await userCode.runnerFor(JSON.parse(step))([{ id: '1', json }]);
console.log(typeof result === 'string' ? result : JSON.stringify(result));
await userCode.close();`;

const SOURCE_LAYOUT = { build: 'src', packagePath: '.', jsonataPath: 'node_modules/jsonata', links: {} };
const LAYOUTS = {
  'the source': SOURCE_LAYOUT,
  'a symlinked node_modules': {
    ...SOURCE_LAYOUT,
    jsonataPath: 'store/jsonata',
    links: { node_modules: 'store' },
  },
  'a hoisted installation': { ...SOURCE_LAYOUT, build: 'dist', packagePath: 'node_modules/grid-river' },
  'a symlinked package': {
    build: 'dist',
    packagePath: 'store/river/node_modules/grid-river',
    jsonataPath: 'store/jsonata 2/node_modules/jsonata',
    links: { 'store/river/node_modules/jsonata': 'store/jsonata 2/node_modules/jsonata' },
  },
};

const server = createServer((socket) => socket.on('error', () => {}).end());
beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => server.close());

/** Installs the sandbox in a temporary directory, and starts a process that runs `step` on one document. */
function startDriver(step, { build, packagePath, jsonataPath, links } = SOURCE_LAYOUT) {
  const directory = temporaryDirectory('permissions');
  const files = {
    [join(packagePath, 'package.json')]: '{"type":"module"}',
    [join(jsonataPath, 'package.json')]: readFileSync('node_modules/jsonata/package.json'),
    [join(jsonataPath, 'jsonata.js')]: readFileSync('node_modules/jsonata/jsonata.js') + JSONATA_PATCH,
    'driver.mjs': DRIVER,
    'probe.mjs': `export default ${PROBE}`,
    'secret.txt': 'secret',
  };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  for (const name of ['sandbox', 'document', 'support'])
    cpSync(join(build, name), join(directory, packagePath, build, name), { recursive: true });
  for (const [path, target] of Object.entries(links))
    symlinkSync(join(directory, target), join(directory, path));
  mkdirSync(join(directory, 'node_modules'), { recursive: true });
  for (const name of ['lossless-json', 'p-queue', 'zod'])
    symlinkSync(resolve('node_modules', name), join(directory, 'node_modules', name));

  const entryPoint = join(
    directory,
    packagePath,
    build,
    `sandbox/user-code.${build === 'src' ? 'ts' : 'js'}`,
  );
  const document = { directory, port: server.address().port };
  const driver = spawn(
    process.execPath,
    ['driver.mjs', entryPoint, JSON.stringify(step), JSON.stringify(document)],
    {
      cwd: directory,
      env: { ...process.env, GRID_RIVER_SECRET_TEST: 'secret', TZ: 'Asia/Tokyo' },
    },
  );
  onTestFinished(() => driver.kill('SIGKILL'));
  return driver;
}

/** Returns the result of `step`, and asserts that no process printed a warning. */
async function runStep(step, layout) {
  const driver = startDriver(step, layout);
  const [stdout, stderr] = await Promise.all([text(driver.stdout), text(driver.stderr)]);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

const buildReport = (outcome) =>
  Object.fromEntries(['read', 'write', 'connect', 'spawn', 'thread'].map((name) => [name, outcome]));

test.each(Object.keys(LAYOUTS))('the JSONata process is restricted when it runs from %s', async (name) => {
  expect(await runStep({ jsonata: '$probe($)' }, LAYOUTS[name])).toEqual({
    ...buildReport('ERR_ACCESS_DENIED'),
    evaluate: 'EvalError',
    secret: null,
  });
});

test("a module has the sidecar's permissions and environment", async () => {
  expect(await runStep({ module: 'probe' })).toEqual({
    ...buildReport('allowed'),
    evaluate: 'allowed',
    secret: 'secret',
  });
});

test("JSONata reads a time without an offset in the sidecar's time zone", async () => {
  expect(await runStep({ jsonata: '{"epochMs": $toMillis("1970-01-01T09:00:00")}' })).toEqual({ epochMs: 0 });
});

test('the watchdog enforces the memory limit outside the heap', async () => {
  expect(await runStep({ jsonata: '$allocate()' })).toEqual({
    error: expect.stringContaining('memory limit of 300 MB'),
  });
});

test('a blocked JSONata process exits when its parent is killed', async () => {
  const driver = startDriver({ jsonata: '$block()' });
  const pid = Number(await once(driver.stderr, 'data'));
  expect(pid).toBeGreaterThan(1);
  // The JSONata process inherits the driver's stderr, so the pipe closes only when both have exited.
  onTestFinished(() => driver.stderr.closed || process.kill(pid, 'SIGKILL'));
  driver.kill('SIGKILL');
  await until(() => driver.stderr.closed);
});
