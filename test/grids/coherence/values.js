import { describe, expect, it } from 'vitest';
import { MAX_VALUE_BYTES } from '../../../src/document/entry.ts';
import { java } from '../../servers/coherence.js';
import { until } from '../../support/until.js';
import { readLines } from './open-grid.js';
import { filled, long, unreadable } from './shared-server.js';

describe('values', () => {
  const base64 = (text) => Buffer.from(text).toString('base64');
  const map = (...pairs) => java('map', pairs);
  const cases = {
    object: [
      java('product', 'é語'),
      'json {"maker":{"name":"Acme","plants":{"Graz":9007199254740993}},"name":"é語","price":12345678901234567890.10,' +
        '"ratings":[4,5],"serial":9223372036854775807,"since":{"year":2020,"month":2,"day":29},"size":"LARGE",' +
        '"tags":["new","blue"],"weight":1.5}',
    ],
    maps: [{ z: [{ y: { x: {} } }, null], a: null }, 'json {"a":null,"z":[{"y":{"x":{}}},null]}'],
    mapKeys: [map([2, 'b'], [10, 'a'], ['__proto__', 1]), 'json {"10":"a","2":"b","__proto__":1}'],
    likeWrappers: [
      { '@class': 'x', entries: [{ key: 1, value: 2 }], enum: 'A' },
      'json {"@class":"x","entries":[{"key":1,"value":2}],"enum":"A"}',
    ],
    numbers: [
      {
        a: java('bigint', '123456789012345678901234'),
        b: 1e21,
        c: java('double', 'NaN'),
        d: java('date', 1e12),
      },
      'json {"a":123456789012345678901234,"b":1.0E21,"c":"NaN","d":1000000000000}',
    ],
    string: ['{"a": "é😀\\n"}', 'bytes {"a": "é😀\\n"}'],
    byteArray: [java('bytes', base64('{"b":1}')), 'bytes {"b":1}'],
    nothing: [null, 'json null'],
    clash: [map([1, 'a'], ['1', 'b']), unreadable('both spell "1"')],
    unlisted: [java('unlisted'), unreadable('package-aliases.properties')],
    record: [java('record'), unreadable('Java record')],
  };

  it('arrive as plain JSON or bytes, or fail alone, in a batch as one by one', async () => {
    const { grid } = await filled(Object.entries(cases).map(([id, [value]]) => [id, value]));
    const expected = Object.fromEntries(Object.entries(cases).map(([id, [, line]]) => [id, line]));
    expected.missing = 'absent';
    expect(await readLines(grid, Object.keys(expected))).toEqual(expected);
    for (const [id, line] of Object.entries(expected))
      expect(await readLines(grid, [id])).toEqual({ [id]: line });
  });

  it('of a POF cache arrive too', async () => {
    const entries = [
      [1, java('sku', 'a')],
      [4, { set: java('set', [1]) }],
      [long(2), java('bytes', base64('b'))],
    ];
    const { grid } = await filled(entries, { kind: 'pof' });
    expect(await readLines(grid, ['1', '2', '3', '4'])).toEqual({
      4: 'json {"set":[1]}',
      1: 'json {"code":"a"}',
      2: 'bytes b',
      3: 'absent',
    });
  });

  it('come in small chunks when they are large, and fail alone past the limit', async () => {
    const { cache, grid } = await filled([
      ['text', java('letters', MAX_VALUE_BYTES + 5000)],
      ['bytes', java('zeros', MAX_VALUE_BYTES + 1)],
      ...Array.from({ length: 10 }, (_, n) => [n, java('letters', 2_000_000)]),
    ]);
    const sizes = [];
    for await (const chunk of grid.read([...'0123456789']))
      sizes.push(chunk.map(({ value }) => value.bytes.length));
    expect(sizes).toEqual(Array(10).fill([2_000_000]));
    expect(await readLines(grid, ['text', 'bytes'])).toEqual({
      text: unreadable('over the limit'),
      bytes: unreadable('over the limit'),
    });
    await cache.clear();
  });

  it('are not kept alive by reads under sliding expiry', async () => {
    const { grid } = await filled([[1, 'a']], { kind: 'sliding' });
    await until(async () => (await readLines(grid, ['1']))[1] === 'absent');
  });

  it('are never loaded from a cache store', async () => {
    const { cache, grid } = await filled([[1, java('bytes', base64('b'))]], { kind: 'loading' });
    expect(await readLines(grid, ['2'])).toEqual({ 2: 'absent' });
    expect(await readLines(grid, ['1', '2'])).toEqual({ 1: 'bytes b', 2: 'absent' });
    expect(await cache.size()).toBe(1);
  });
});
