import { describe, expect, it } from 'vitest';
import { java } from '../../servers/coherence.js';
import { until } from '../../support/until.js';
import { readAll, scanAll } from '../conformance.js';
import { listen, problemOf, readLines } from './open-grid.js';
import { filled, long, unreadable } from './shared-server.js';

const uuid = (n) => java('uuid', `550e8400-e29b-41d4-a716-${String(n).padStart(12, '0')}`);

describe('keys', () => {
  const numbers = [0, -1, 63, 64, -65, 2 ** 31 - 1, -(2 ** 31)];
  const longs = ['1', '-2', '8192', '2147483648', '-2147483649', '9007199254740993', '-9223372036854775807'];
  const strings = [
    '007',
    '-0',
    '5',
    '9223372036854775808',
    'é語😀',
    'a"\\/<&\u2028\n\0\x1f\x7f',
    '__proto__',
    'é',
  ];
  const keys = [...numbers, ...longs.map(long), ...strings];
  const ids = [...numbers.map(String), ...longs, ...strings];

  it.each(['java', 'pof', 'json', 'near'])('are heard, listed and read in a %s cache', async (kind) => {
    const { cache, grid } = await filled([], { kind });
    const heard = await listen(grid);
    await cache.putEach(keys.map((key, n) => [key, { n, list: [long('9007199254740993'), { a: 1 }] }]));
    await until(() => heard.ids.size === ids.length);
    expect(heard.ids).toEqual(new Set(ids));
    expect(await scanAll(grid)).toEqual(new Set(ids));
    expect(await readLines(grid, ids)).toEqual(
      Object.fromEntries(ids.map((id, n) => [id, `json {"list":[9007199254740993,{"a":1}],"n":${n}}`])),
    );
    expect(await readLines(grid, ['2', 'other'])).toEqual({ 2: 'absent', other: 'absent' });
  });

  it('include the least Long, which the proxy misreads in JSON', async () => {
    const least = '-9223372036854775808';
    const { grid } = await filled([[long(least), 'a']]);
    expect(await readLines(grid, [...(await scanAll(grid))])).toEqual({ [least]: 'bytes a' });
  });

  it('that spell one id are a failure until one is left', async () => {
    const { cache, grid } = await filled([
      [7, { same: 1 }],
      [long(7), { same: 1 }],
      [8, { a: 1 }],
      ['8', 'text'],
      ['bad', java('unlisted')],
    ]);
    const several = { 7: unreadable('Several keys'), 8: unreadable('Several keys') };
    expect(await readLines(grid, ['7', '8'])).toEqual(several);
    expect(await readLines(grid, ['7', '8', 'bad'])).toMatchObject(several);
    await cache.remove(7);
    expect(await readLines(grid, ['7'])).toEqual({ 7: 'json {"same":1}' });
  });

  it('of another type than keyType are failures', async () => {
    const { open } = await filled([
      [7, 'int'],
      [long(7), 'long'],
      ['7', 'string'],
    ]);
    for (const keyType of ['int', 'long', 'string']) {
      const grid = open({ keyType });
      const { 7: seven, ...others } = await readLines(grid, [...(await scanAll(grid))]);
      expect(seven).toBe(`bytes ${keyType}`);
      expect(Object.values(others)).toEqual(Array(2).fill(unreadable(`7, but keyType is "${keyType}"`)));
    }
    expect(await readLines(open({ keyType: 'int' }), ['word'])).toEqual({ word: 'absent' });
  });

  it('of an unsupported type are failures on any sidecar while they exist', async () => {
    const { cache, grid, open } = await filled([]);
    const heard = await listen(grid);
    const odd = [uuid(1), java('short', '3'), 1.5, java('unlisted')];
    await cache.put(odd.map((key) => [key, { a: 1 }]));
    await until(() => heard.ids.size === odd.length);
    expect(await scanAll(grid)).toEqual(heard.ids);
    const ids = [...heard.ids].sort();
    const failures = ['Double', 'Short', 'java.util.UUID', 'unlisted.Invoice'].map((type) =>
      unreadable(`of type ${type}\\.`),
    );
    for (const reader of [grid, open()])
      expect(Object.values(await readLines(reader, ids))).toEqual(failures);
    await cache.clear();
    for (const reader of [grid, open()])
      expect(Object.values(await readLines(reader, ids))).toEqual(Array(4).fill('absent'));
  });

  it('of an unsupported type are never absent when there are too many to remember', async () => {
    const { grid, open } = await filled(Array.from({ length: 11_000 }, (_, n) => [uuid(n), 'a']));
    const ids = [...(await scanAll(grid))];
    expect(ids).toHaveLength(11_000);
    const readings = await readAll(open(), [...ids.slice(0, 50), ...ids.slice(-50)]);
    expect(readings.map(({ state }) => state)).toEqual(Array(100).fill('unreadable'));
  });

  it('that the proxy cannot send stop the scan with that cause', async () => {
    const { grid } = await filled([[java('sku', 'a'), 'a']], { kind: 'pof' });
    expect((await problemOf(scanAll(grid))).fix).toMatch(/cannot send some key/);
  });

  it('are all scanned across the pages of the proxy, in short lists', async () => {
    const { grid } = await filled(Array.from({ length: 6000 }, (_, n) => [`${'k'.repeat(300)}${n}`, 'a']));
    const pages = [];
    for await (const page of grid.scan()) pages.push(page);
    expect(new Set(pages.flat()).size).toBe(6000);
    expect(Math.max(...pages.map((page) => page.length))).toBeLessThanOrEqual(1000);
  });
});
