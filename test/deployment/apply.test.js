import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { findRiverFiles } from '../../src/cli/find-river-files.ts';
import {
  deleteIndicesNamed,
  directoryWith,
  gridRiver,
  indicesNamed,
  readySidecar,
} from '../observability/stage.js';
import { startRedis } from '../servers/redis.js';
import { uniqueName } from '../support/names.js';

const namespace = uniqueName('apply');
const river = (index, more) => ({ type: 'push', index: { index: `${namespace}-${index}`, ...more } });
const gridRiverOf = (index, more) => ({ ...river(index, more), type: 'redis', redis: { keys: 'p:*' } });
const FILES = {
  'a.json': `\ufeff${JSON.stringify(gridRiverOf('a'))}\r\n`,
  'b.yaml': `# A comment\ntype: push\nindex:\n  index: ${namespace}-b\n`,
  'river.schema.json': {},
  '.hidden.json': {},
  'README.md': 'Our rivers',
};

let redis;
let sidecar;

const apply = (files, ...flags) => gridRiver('apply', '--url', sidecar.url, directoryWith(files), ...flags);
const registered = async () => (await sidecar.request('GET', '/_river')).body.rivers.map(({ name }) => name);

beforeAll(async () => {
  redis = await startRedis();
  sidecar = await readySidecar({ redis, namespace });
});

afterAll(async () => {
  await sidecar.stop();
  await Promise.all([redis.stop(), deleteIndicesNamed(namespace)]);
});

test('a dry run changes nothing, and then the files are applied', async () => {
  expect(await apply(FILES, '--dry-run')).toMatchObject({
    code: 0,
    stdout: 'a: would be created\nb: would be created\n',
  });
  expect(await indicesNamed(namespace)).toEqual([]);

  expect(await apply(FILES)).toMatchObject({ code: 0, stdout: 'a: created\nb: created\n' });
  const { stdout } = await apply({ ...FILES, 'a.json': gridRiverOf('a', { bulkSize: 7 }) }, '--json');
  expect(JSON.parse(stdout).rivers).toMatchObject([{ result: 'updated' }, { result: 'unchanged' }]);
  expect((await sidecar.request('GET', '/_river/a/_meta')).body.index.bulkSize).toBe(7);
});

test('every bad file is named, and then nothing is changed', async () => {
  const files = {
    'a.json': gridRiverOf('a', { partitions: 2 }),
    'c.json': river('c'),
    'd.json': river('c'),
    'e.yml': 'type: push\ntype: push\n',
    'f.json': '',
  };
  const { code, stderr } = await apply(files, '--delete-unlisted');

  expect(stderr.trim().split('\n')).toEqual([
    'grid-river: Nothing was changed.',
    expect.stringMatching(/a.json: index.partitions cannot change.* Run "grid-river reindex a \S+a.json"/),
    expect.stringMatching(/d.json: index.index is .*, as in \S+c.json/),
    expect.stringMatching(/e.yml, line 2/),
    expect.stringMatching(/f.json: The river document must be a JSON object/),
  ]);
  expect(code).toBe(2);
  expect(await registered()).toEqual(['a', 'b']);
});

test('a refusal that only creating the index shows stops it before any delete', async () => {
  const mappings = { properties: { n: { type: 'no-such-type' } } };
  const files = { 'c.json': river('c'), 'd.json': river('d', { mappings }) };
  const { code, stderr } = await apply(files, '--delete-unlisted');

  expect(stderr).toMatch(/Stopped at d: .*no-such-type.*\nBefore it, c was created\./);
  expect(code).toBe(2);
  expect(await registered()).toEqual(['a', 'b', 'c']);
});

test('a river without a file is deleted only on request, and its index stays', async () => {
  expect((await apply(FILES)).stdout).toContain('c: has no file, and is kept; --delete-unlisted');
  expect((await apply(FILES, '--delete-unlisted', '--dry-run')).stdout).toContain('c: would be deleted');
  expect(await registered()).toEqual(['a', 'b', 'c']);

  expect((await apply(FILES, '--delete-unlisted')).stdout).toContain('c: deleted');
  expect(await registered()).toEqual(['a', 'b']);
  expect(await indicesNamed(`${namespace}-c`)).toHaveLength(1);
});

test('a wrong path is refused, not read as an empty list', () => {
  const directory = directoryWith({ 'a.json': {}, 'a.yaml': '', 'notes.txt': '' });
  const file = join(directory, 'a.json');

  expect(() => findRiverFiles([directoryWith({})])).toThrow('holds no .json');
  expect(() => findRiverFiles([join(directory, 'gone')])).toThrow('does not exist');
  expect(() => findRiverFiles([join(directory, 'notes.txt')])).toThrow('must end in');
  expect(() => findRiverFiles([directory])).toThrow('both name the river "a"');
  expect(findRiverFiles([file, file])).toEqual([{ name: 'a', path: file }]);
});
