import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { modulePath } from '../../src/sandbox/module-path.ts';
import { UserCode } from '../../src/sandbox/user-code.ts';
import { ProblemError } from '../../src/support/problem.ts';
import { present, rendered, renderOf, show } from '../document/rendering.js';

const modulesDirectory = fileURLToPath(new URL('modules', import.meta.url));
const settings = { pipeline: [{ module: 'obedient' }] };
const userCode = new UserCode({ modulesDirectory, limits: { memoryMb: 160 } });
afterAll(() => userCode.close());

function ownUserCode(options) {
  const own = new UserCode(options);
  onTestFinished(() => own.close());
  return own;
}

const asking = (action, more) => JSON.stringify({ do: action, ...more });
const run = async (values, code = userCode) =>
  (await renderOf(settings, code)(values.map((value, at) => present(`p:${at}`, value)))).map(show);

async function expectToFailAlone(action, reason, code) {
  const values = Array.from({ length: 200 }, (_, n) => asking(n === 100 ? action : 'keep', { n }));
  const outcomes = await run(values, code);
  expect(outcomes[100]).toMatch(/^fail: Pipeline step 1 \(module obedient\) failed/);
  expect(outcomes[100]).toMatch(reason);
  expect(outcomes.toSpliced(100, 1)).toEqual(values.toSpliced(100, 1));
}

test('a module gets the id and exact integers, and may drop a document', async () => {
  const untouched = '{"do":"keep","price":20.0,"count":20,"long":0.1234567890123456789012,"huge":[1e400]}';
  expect(await run(['{"do":"rich","serial":9007199254740993}', asking('drop'), untouched])).toEqual([
    '{"id":"p:0","next":9007199254740994,"at":"1970-01-01T00:00:00.000Z","tags":["a"]}',
    'delete: filtered',
    untouched,
  ]);
});

test.each([
  ['throw', /no such supplier/],
  ['forget', /gave undefined.*null to drop/],
  ['list', /gave a list/],
  ['cycle', /refers to itself/],
  ['divide', /"ratio" holds NaN/],
  ['exit', /exit code 3/],
  ['grow', /memory limit of 160 MB/],
  ['buffers', /memory limit of 160 MB/],
])('a document that makes it %s fails alone', (action, reason) => expectToFailAlone(action, reason));

test.each(['loop', 'hang'])('a document that makes it %s runs out of time alone', (action) =>
  expectToFailAlone(
    action,
    /time limit of 2 s/,
    ownUserCode({ modulesDirectory, limits: { documentMs: 2000 } }),
  ),
);

test('a stray rejection fails no document', async () => {
  const values = [asking('stray'), asking('wait', { ms: 20 })];
  expect(await run(values)).toEqual([values[0], '{"together":1}']);
});

test('16 documents wait at once', async () => {
  const outcomes = await run(Array(48).fill(asking('wait', { ms: 200 })));
  expect(Math.max(...outcomes.map((outcome) => JSON.parse(outcome).together))).toBe(16);
});

test('slow steps that hold every process still let another through, and closing ends them', async () => {
  const own = ownUserCode({ modulesDirectory });
  let settled = 0;
  const slow = Array.from({ length: 8 }, () =>
    run(Array(20_000).fill(asking('wait', { ms: 500 })), own)
      .catch((error) => error)
      .finally(() => settled++),
  );
  const { pid } = JSON.parse((await run([asking('pid')], own))[0]);
  expect(settled).toBe(0);
  await own.close();
  for (const error of await Promise.all(slow)) expect(error).toBeInstanceOf(ProblemError);
  expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});

test('a module that is missing or broken is refused, and is an outage until it is mended', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'modules-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const own = ownUserCode({ modulesDirectory: directory });
  for (const [code, reason] of [
    [undefined, /no readable obedient.mjs, obedient.js, obedient.mts, or obedient.ts/],
    ['export default (', /cannot be loaded: Unexpected end/],
    ['export const step = 1', /default export must be a function/],
  ]) {
    if (code) writeFileSync(join(directory, 'obedient.mjs'), code);
    const message = expect.stringMatching(reason);
    await expect(own.checkModule('obedient')).rejects.toMatchObject({ status: 400, message });
    await expect(rendered('{}', settings, own)).rejects.toMatchObject({ problem: { cause: message } });
  }
  for (const version of [1, 2]) {
    writeFileSync(join(directory, 'obedient.mjs'), `export default () => ({ version: ${version} })`);
    await own.checkModule('obedient');
    expect(await rendered('{}', settings, own)).toBe(`{"version":${version}}`);
  }
});

test('only a bare name in the directory is a module', () => {
  const file = join(modulesDirectory, 'obedient.js');
  expect(['obedient', 'obedient.js'].map((name) => modulePath(modulesDirectory, name))).toEqual([file, file]);
  for (const name of ['../module.test.js', file, 'node:fs', '..', ''])
    expect(() => modulePath(modulesDirectory, name)).toThrow('bare name');
  expect(() => modulePath(undefined, 'obedient')).toThrow('without --modules');
});
