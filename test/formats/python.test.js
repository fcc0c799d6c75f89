import { beforeAll, describe, expect, test } from 'vitest';
import { unpackLz4 } from '../../src/document/formats/lz4.ts';
import { renderInParts } from '../../src/document/render.ts';
import { present, rendered, renderOf } from '../document/rendering.js';
import { fromPython } from '../servers/serializers.js';
import { fuzz } from './fuzz.js';
import { expectTreesBack, TREES } from './trees.js';

let values;
beforeAll(async () => {
  values = await fromPython(TREES);
});

const named = (pattern) => [...values].filter(([name]) => pattern.test(name)).map(([, bytes]) => bytes);

describe.each([0, 1, 2, 3, 4, 5])('a pickle of protocol %i', (protocol) => {
  const read = (name, pipeline) =>
    rendered(values.get(`pickle ${protocol} ${name}`), { format: 'pickle', pipeline });
  const parsed = async (name) => JSON.parse(await read(name));

  test('keeps its numbers exact', async () => {
    expect(await read('numbers')).toBe(
      '{"ints":[0,-1,255,65536,-9223372036854775808,1000000000000000000000000000000],"floats":[2.0,1e-7],' +
        '"bool":true,"none":null,"decimals":[12.50,-1E+3]}',
    );
  });

  test('has its times as ISO 8601', async () => {
    expect(await parsed('times')).toEqual({
      date: '2024-02-29',
      naive: '2024-02-29T10:00:00.000250',
      time: '10:15:00',
      utc: '2024-02-29T00:00:00Z',
      west: '2024-02-29T00:00:00-03:30',
      zone: '2024-07-01T10:00:00+02:00',
      pytz: ['2024-07-01T10:00:00+02:00', '2024-07-01T00:00:00Z'],
      duration: 'PT86400.500S',
    });
  });

  test('has its collections as lists and objects', async () => {
    expect(await parsed('collections')).toEqual({
      lists: Array(4).fill(['a']),
      point: [1, 2],
      maps: Array(3).fill({ a: 1 }),
      keys: { 7: 'a', '2024-01-01': 'b' },
      text: ['é😀\n\\u0041', 'é', 'b', ''],
    });
  });

  test('has its objects as their attributes', async () => {
    expect(await parsed('objects')).toEqual({
      shared: Array(2).fill({ sku: 's', count: 1 }),
      slotted: { n: 1 },
      state: 'paid',
      film: { id: 3, title: 'Up' },
      made: { x: 5, y: 2 },
      address: '200.0.0.1',
      films: [{ id: 4, title: 'It' }],
      uuid: 'f23e4567-e89b-12d3-a456-426614174000',
    });
  });

  test('fails by name for a cycle or a call, unless that is excluded', async () => {
    expect(await read('cycle')).toMatch(/^fail.*"a" holds a cycle/);
    expect(await read('command')).toMatch(/^fail.*"a" holds a posix.system/);
    for (const name of ['cycle', 'command']) expect(await read(name, [{ exclude: 'a' }])).toBe('{"n":1}');
  });

  test('is named when the river has not declared it', async () => {
    expect(await rendered(values.get(`pickle ${protocol} numbers`))).toMatch(/set "format" to "pickle"/);
  });

  test('of a random document comes back as that', () =>
    expectTreesBack(values, `pickle ${protocol}`, 'pickle'));
});

test('the hour that a zone repeats has the offset that was meant', async () => {
  expect(await rendered(values.get('pickle later'), { format: 'pickle' })).toBe(
    '{"at":["2024-10-27T02:30:00+02:00","2024-10-27T02:30:00+01:00"]}',
  );
});

test('damaged pickles only decode or fail', () =>
  fuzz({ format: 'pickle' }, named(/^pickle \d ([a-z]+|\d)$/)));

describe.each(['gzip', 'zlib', 'zstd', 'lz4'])('%s', (compression) => {
  const read = (bytes) => rendered(bytes, { compression });

  test('is unpacked, and a value without its magic is read as it is', async () => {
    for (const bytes of named(new RegExp(`^${compression} (long|checksums|unlinked|two frames|streamed)$`)))
      expect((await read(bytes)) === values.get('plain long').toString()).toBe(true);
    expect(await read('{"n":1}')).toBe('{"n":1}');
  });

  test('fails past 16 MiB, when it is cut off, and when the river has not declared it', async () => {
    expect((await read(values.get(`${compression} full`))).length).toBe(2 ** 24);
    expect(await read(values.get(`${compression} bomb`))).toMatch(/^fail.*16 MiB/);
    const long = values.get(`${compression} long`);
    expect(await read(long.subarray(0, -9))).toMatch(`fail: The value cannot be unpacked as ${compression}`);
    for (const format of ['json', 'text', 'pickle'])
      expect(await rendered(long, { format })).toMatch(`set "compression" to "${compression}"`);
  });
});

test('values that unpack to much are rendered a few at a time', async () => {
  const readings = [1, 2, 3, 4].map((n) => present(`p:${n}`, values.get('zstd full')));
  const sizes = [];
  for await (const outcomes of renderInParts(renderOf({ compression: 'zstd' }), readings))
    sizes.push(outcomes.length);
  expect(sizes).toEqual([1, 1, 1, 1]);
});

test('random LZ4 frames come back as they were', () => {
  for (const [number, tree] of TREES.entries())
    expect(String(unpackLz4(values.get(`lz4 ${number}`), 2 ** 24))).toBe(
      `${JSON.stringify(tree)}\n`.repeat((number % 5) + 1),
    );
});

test('damaged LZ4 frames only unpack or fail', () =>
  fuzz({ compression: 'lz4', format: 'text' }, named(/^lz4 \d+$/)));
