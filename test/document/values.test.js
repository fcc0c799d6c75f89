import { encode } from '@msgpack/msgpack';
import { describe, expect, test } from 'vitest';
import { MAX_HASH_FIELDS, MAX_VALUE_BYTES } from '../../src/document/entry.ts';
import { hash, present, rendered, renderOf, show } from './rendering.js';

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const nested = (depth) => `{"a":${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}}`;

describe('JSON', () => {
  test('is sent as the very bytes that were stored', async () => {
    const reading = present('p:1', '{"serial": 18014398509481985, "weight": 2.0, "note": "\\u00e9 \uFFFD"}');
    const [outcome] = await renderOf({ query: 'weight = 2' })([reading]);
    expect(outcome.source).toBe(reading.value.bytes);
  });

  test('loses its byte order mark, outer space and line breaks, and the stored bytes are left alone', async () => {
    const stored = '\uFEFF \t{\r\n"poem": "one\\ntwo"\n}\r\n';
    const reading = present('p:1', stored);
    expect((await renderOf()([reading])).map(show)).toEqual(['{  "poem": "one\\ntwo" }']);
    expect(reading.value.bytes.toString()).toBe(stored);
  });

  test.each([
    ['a second line that is a bulk action', '{"n":1}\n{"delete":{"_id":"p:7"}}', /JSON.*line 2, column 1/],
    ['a value that was cut off', '{"name":"La', /JSON.*column 12/],
    ['a comment', '{"n":1 /* old */}', /JSON/],
    ['plain text', 'good morning', /"format"/],
    ['nothing', '', /JSON/],
    ['a serialized Java string', hex('aced0005 74 0002 6869'), /not UTF-8.*"format"/],
    ['a pickle', hex('8002 7d 7100 2e'), /"format"/],
    ['Latin-1', Buffer.from('{"city":"Malmö"}', 'latin1'), /not UTF-8/],
    ['a list', '[{"n":1}]', /a list, not a JSON object/],
    ['a counter', '42', /42, not a JSON object.*"format"/],
    ['JSON encoded twice', '"{\\"n\\":1}"', /a string, not a JSON object/],
    ['null', 'null', /null, not a JSON object/],
    ['a metadata field', '{"n":1,"_routing":"x"}', /"_routing".*rename/],
    ['an escaped metadata field', '{"\\u005fid":7}', /"_id".*rename/],
    ['501 levels', nested(501), /500 levels/],
    ['a million open brackets', '['.repeat(1e6), /500 levels/],
    ['too many bytes', Buffer.alloc(MAX_VALUE_BYTES + 1, ' '), /size limit of 16 MiB/],
  ])('%s fails alone', async (_, value, reason) => {
    const outcomes = await renderOf()([present('p:1', value), present('p:2', '{"n":2}')]);
    expect(outcomes[0].reason).toMatch(reason);
    expect(show(outcomes[1])).toBe('{"n":2}');
  });

  test.each([
    ['500 levels', nested(500)],
    ['brackets in text', `{"a":"\\\\","b":"\\"${'['.repeat(600)}"}`],
    ['a metadata name further down', '{"owner":{"_id":7},"_class":"x"}'],
    ['a number of a million digits', `{"a":${'7'.repeat(1e6)}}`],
  ])('%s passes, with and without a pipeline', async (_, value) => {
    expect(await rendered(value)).toBe(value);
    expect(await rendered(value, { pipeline: [{ exclude: ['x'] }] })).toBe(value);
  });

  test('that a grid made is JSON whatever the format', async () => {
    expect(await rendered({ kind: 'json', bytes: Buffer.from('{"n":1}') }, { format: 'text' })).toBe(
      '{"n":1}',
    );
  });
});

test('NaN, as Python writes it, fails unless a step takes it away', async () => {
  const value = '{"a":1.50,"text":":NaN","ratio":NaN,"most":[-Infinity]}';
  expect(await rendered(value)).toMatch(/^fail.*JSON has no NaN/);
  expect(await rendered(value, { pipeline: [{ exclude: 'most' }] })).toMatch(/^fail.*"ratio" holds NaN/);
  const pipeline = [{ exclude: 'most' }, { cast: { ratio: 'double' }, nulls: 'NaN' }];
  expect(await rendered(value, { pipeline })).toBe('{"a":1.50,"text":":NaN","ratio":null}');
});

test('a name that is empty or ends in a dot can be renamed or excluded', async () => {
  const pipeline = [{ rename: { '': 'row', 'No.': 'number' } }, { exclude: 'a.' }];
  expect(await rendered('{"":1,"No.":2,"a":{"":3}}', { pipeline })).toBe('{"a":{},"row":1,"number":2}');
});

test('a cast takes the listed words for no value, and a failed one points to them', async () => {
  const [cast, nulls] = [{ hp: 'integer', at: 'date', tags: 'string' }, ['None', '0000-00-00 00:00:00', -1]];
  const read = (fields, step = { cast, nulls }) => rendered(hash(fields), { pipeline: [step] });
  expect(await read({ hp: ' None', at: nulls[1], tags: 'None' })).toBe('{"at":null,"hp":null,"tags":null}');
  expect(await read({ hp: '-1', at: '2024-03-31 12:00:00 UTC' })).toBe(
    '{"at":"2024-03-31T12:00:00Z","hp":null}',
  );
  expect(await read({ hp: 'None' }, { cast })).toMatch(/^fail.*"None".*"nulls"/);
  expect(() => renderOf({ pipeline: [{ exclude: 'a', nulls }] })).toThrow('only beside');
});

test('readings keep their order, and only absence or a filter deletes', async () => {
  const outcomes = await renderOf({ pipeline: [{ filter: 'n > 0' }] })([
    { id: 'x'.repeat(600), state: 'absent' },
    present('a "quoted"/ké\\y?#', '{"n":1}'),
    { id: 'set', state: 'absent', skipped: true },
    { id: 'odd', state: 'unreadable', reason: 'two keys spell it' },
    present('zero', '{"n":0}'),
  ]);
  expect(outcomes[1].id).toBe('a "quoted"/ké\\y?#');
  expect(outcomes.map(show)).toEqual([
    'delete: absent',
    '{"n":1}',
    'delete: skipped',
    'fail: two keys spell it',
    'delete: filtered',
  ]);
});

test('an id has 1 to 512 bytes', async () => {
  const outcomes = await renderOf()(['é'.repeat(256), '€'.repeat(171), ''].map((id) => present(id, '{}')));
  expect(outcomes.map(show)).toEqual([
    '{}',
    expect.stringMatching(/513 bytes.*512/),
    expect.stringMatching(/empty/),
  ]);
});

test('text becomes the field "value", even when it looks like JSON', async () => {
  expect(await rendered('\uFEFF{"a"}\n', { format: 'text' })).toBe('{"value":"{\\"a\\"}\\n"}');
  expect(await rendered(hex('ff'), { format: 'text' })).toMatch(/^fail.*not UTF-8/);
});

describe('MessagePack', () => {
  const unpacked = (value, pipeline) => rendered(Buffer.from(value), { format: 'msgpack', pipeline });

  test('keeps 64-bit integers, text, timestamps and nesting', async () => {
    const value = { big: 2n ** 64n - 1n, small: 5n, list: ['é', null, { at: new Date(0) }] };
    expect(await unpacked(encode(value, { useBigInt64: true }))).toBe(
      '{"big":18446744073709551615,"small":5,"list":["é",null,{"at":"1970-01-01T00:00:00.000Z"}]}',
    );
  });

  test('keeps a whole float a float, and reads an integer key', async () => {
    expect(await unpacked(hex('82 07 cb4000000000000000 a161 ca40400000'))).toBe('{"7":2.0,"a":3.0}');
  });

  test.each([
    ['JSON', Buffer.from('{"n":1}'), /MessagePack.*"format"/],
    ['a list', encode([1]), /not a map/],
    ['a length that it does not have', hex('dd 01000000'), /ends too early/],
    ['a map length that it does not have', hex('df 01000000'), /ends too early/],
    ['endless nesting', Buffer.alloc(10_000, 0x91), /500 levels/],
    ['NaN', encode({ a: { b: Number.NaN } }), /"a.b" holds NaN/],
    ['a string that is not UTF-8', hex('81 a161 a2fffe'), /"a".*not UTF-8/],
    ['an unknown extension', hex('81 a161 d40501'), /"a".*extension type 5/],
  ])('%s fails, and leaves nothing behind for the next value', async (_, value, reason) => {
    expect(await unpacked(value)).toMatch(reason);
    expect(await unpacked(encode({ n: 1 }))).toBe('{"n":1}');
  });
});

describe('a hash', () => {
  test('is text, in the same order however Redis lists it', async () => {
    const document = '{"__proto__":"x","cost":"3.10","postcode":"00100"}';
    expect(await rendered(hash({ postcode: '00100', cost: '3.10', ['__proto__']: 'x' }))).toBe(document);
    expect(await rendered(hash({ ['__proto__']: 'x', cost: '3.10', postcode: '00100' }))).toBe(document);
  });

  test('with a binary field fails until the field is excluded', async () => {
    const value = hash({ name: 'Kettle', vector: hex('0000803f') });
    expect(await rendered(value)).toMatch(/^fail.*"vector".*exclude/);
    expect(await rendered(value, { pipeline: [{ exclude: ['vector'] }] })).toBe('{"name":"Kettle"}');
  });

  test('is refused past the limits', async () => {
    const fields = Array(2 * MAX_HASH_FIELDS + 2).fill(Buffer.from('x'));
    expect(await rendered({ kind: 'hash', fields })).toMatch(/100001 fields/);
    expect(await rendered(hash({ a: Buffer.alloc(MAX_VALUE_BYTES) }))).toMatch(/16 MiB/);
  });
});

describe('the spring-data preset', () => {
  const entity = async (fields) => JSON.parse(await rendered(hash(fields), { preset: 'spring-data' }));

  test('nests objects, lists and maps, and drops type hints at every depth', async () => {
    const fields = {
      _class: 'library.Book',
      'authors.[1].name': 'Bo',
      'authors.[0].name': 'Al',
      'authors.[0]._class': 'library.Editor',
      'links.[example.org].title': 'Home',
      'sales.[2023]': '12',
      'extra.[a[1]]': 'x',
      'extra.[a[1]]._class': 'java.lang.String',
      'shelf.room': 'East',
    };
    expect(await entity(fields)).toEqual({
      authors: [{ name: 'Al' }, { name: 'Bo' }],
      links: { 'example.org': { title: 'Home' } },
      sales: { 2023: '12' },
      extra: { 'a[1]': 'x' },
      shelf: { room: 'East' },
    });
  });

  test('orders a list by number, and makes no list of a huge index', async () => {
    const pages = Array.from({ length: 12 }, (_, index) => String(index));
    expect(await entity(Object.fromEntries(pages.map((page) => [`pages.[${page}]`, page])))).toEqual({
      pages,
    });
    expect(await entity({ 'pages.[4000000000]': 'x' })).toEqual({ pages: { 4000000000: 'x' } });
  });

  test('names a field that is both a value and an object', async () => {
    expect(await rendered(hash({ a: '1', 'a.b': '2' }), { preset: 'spring-data' })).toMatch(/^fail.*"a.b"/);
  });
});
