import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseKeepingSpelling } from '../../src/document/json.ts';
import { compileQuery } from '../../src/document/query/compile.ts';
import { present, rendered, renderOf, show } from './rendering.js';

const VALUE = parseKeepingSpelling(`{
  "name": "Tom's Café 🙂", "sku": 9007199254740993, "price": 5.0, "stock": "12", "zip": "007", "live": "1",
  "order": {"in": 1}, "unit price": 2, "größe": 3, "a.b": 4, "lines": [{"sku": "x"}, {"sku": "y"}]
}`);

test.each([
  ['key() BETWEEN 500 And 800', true],
  ["key() = 600 and key() = '600' and key() > 70 and key() < '70'", true],
  ['sku = 9007199254740993', true],
  ['sku = 9007199254740992', false],
  ['sku > 9007199254740992L', true],
  ['price = 5 and 4.5 < price', true],
  ['stock > 9 and live = true', true],
  ['zip = 7', false],
  ["price = '5.0'", false],
  ['name > 1 or name <= 1', false],
  [`name = 'Tom''s Café 🙂' and name like "Tom's%"`, true],
  ["name ilike '%CAFÉ _'", true],
  ['order.in = 1 and `unit price` = 2 and größe = 3 and value().a.b = 4', true],
  ["lines.sku contains all ('x', 'y') and lines.sku contains ('x')", true],
  ['constructor is null and name.length is null', true],
  ['price = 5 or price = 6 and price = 7', true],
  ['not price = 6 and price = 7', false],
  ['\n price=5;\n', true],
])('%s is %s', (condition, result) => {
  expect(compileQuery(condition).matches('600', VALUE)).toBe(result);
});

test('only a key that spells an integer compares as one', () => {
  const { matches } = compileQuery('key() between -5 and 9007199254740992');
  const keys = ['0', '-5', '9007199254740992', '9007199254740993', '007', '1.5', '1e3', 'p:1', ' 1'];
  expect(keys.filter((key) => matches(key, {}))).toEqual(['0', '-5', '9007199254740992']);
});

test.each([
  ['', 1, /expected .*a field/],
  ['price > 5 and', 14, /the end/],
  ['price 5', 7, /between/],
  ['(price > 5', 11, /"\)"/],
  ['colour = red', 10, /quotes/],
  ["colour = 'red", 10, /never closed/],
  ['colour = ‘red’', 10, /typographic/],
  ['price * 2 > 5', 7, /arithmetic/],
  ['name.length() > 5', 12, /method calls/],
  ['price > ?1', 9, /bind variables/],
  ['a = 1 && b = 2', 7, /"and"/],
  ['key().id = 1', 6, /no fields/],
  ['tags[0] = 1', 5, /contains/],
  ["tags contains ('a', 'b')", 19, /contains any/],
  ['select * from products', 1, /only the condition/],
  ["a like 'x' escape '!!'", 19, /one character/],
  ["a like 'x!' escape '!'", 20, /ends in/],
  [`${'('.repeat(5000)}a = 1`, 66, /64 parentheses/],
])('error %# gives its position and cause', (condition, position, cause) => {
  expect(() => compileQuery(condition)).toThrow(`position ${position} `);
  expect(() => compileQuery(condition)).toThrow(cause);
});

test('a condition may be long and deep, up to the limits', () => {
  expect(compileQuery(`${'not ('.repeat(64)}a = 1${')'.repeat(64)}`).matches('k', { a: 1 })).toBe(true);
  expect(compileQuery(`${'a = 0 or '.repeat(7000)}a = 1`).matches('k', { a: 1 })).toBe(true);
  expect(() => compileQuery(`a = '${'x'.repeat(65_536)}'`)).toThrow('at most 65536');
});

test('like agrees with a regular expression, and ends where one would not', async () => {
  const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  await fc.assert(
    fc.property(textOf('a', 'b', '🙂', '%', '_'), textOf('a', 'b', '🙂'), (pattern, a) => {
      const regex = new RegExp(`^${pattern.replaceAll('%', '.*').replaceAll('_', '.')}$`, 'u');
      return compileQuery(`a like '${pattern}'`).matches('k', { a }) === regex.test(a);
    }),
    { seed: 3, numRuns: 3000 },
  );
  expect(compileQuery(`a like '${'%a'.repeat(200)}%b'`).matches('k', { a: 'a'.repeat(100_000) })).toBe(false);
});

test('an entry that its key rules out is not a failure', async () => {
  const outcomes = await renderOf({ query: 'not (key() > 5 or n = 0)' })([
    present('9', 'broken'),
    { id: '8', state: 'unreadable', reason: 'odd' },
    present('1', 'broken'),
    present('2', '{"n":0}'),
    present('3', '{"n":1}'),
  ]);
  const [filtered, failed] = ['delete: filtered', expect.stringMatching(/^fail/)];
  expect(outcomes.map(show)).toEqual([filtered, filtered, failed, filtered, '{"n":1}']);
});

test('the query sees the entry before the pipeline, and value() is a text itself', async () => {
  expect(await rendered('{"a":1}', { query: 'a = 1', pipeline: [{ rename: { a: 'b' } }] })).toBe('{"b":1}');
  expect(await rendered('hi', { format: 'text', query: "value() like 'h%' and value = 'hi'" })).toBe(
    '{"value":"hi"}',
  );
});
