import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, parseKeepingSpelling, stringifyJson } from '../../src/document/json.ts';
import { prettyJson } from '../../src/document/pretty-json.ts';

test('integers beyond 2^53 are bigints, and all other numbers are numbers', () => {
  const text = '[9007199254740991, 9007199254740993,\n-9223372036854775808, 1.50, "9007199254740993"]';
  expect(parseJson(text)).toEqual([
    9007199254740991,
    9007199254740993n,
    -(2n ** 63n),
    1.5,
    '9007199254740993',
  ]);
  expect(parseJson('9007199254740993')).toBe(9007199254740993n);
});

test.each([
  '{"__proto__":{"admin":true}}',
  '{"__proto__":{"admin":9007199254740993}}',
  '{"__proto__":9007199254740993}',
  '{"__proto__":{"admin":true},"note":"[9007199254740993]"}',
])('__proto__ is an ordinary field in %s', (text) => {
  const value = parseJson(text);
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
  expect(stringifyJson(value)).toBe(text);
});

test.each([
  ['{"a":1,\n "b":}', 'line 2, column 6'],
  ['{"a":1,}', 'line 1, column 8'],
  ['{"a":', 'line 1, column 6'],
  ["{'a':1}", 'line 1, column 2'],
  ['{"a":9007199254740993} x', 'line 1, column 24'],
  ['{"a":\u00a09007199254740993}', 'line 1, column 6'],
  ['', 'line 1, column 1'],
])('the error in %j is placed', (text, place) => {
  expect(() => parseJson(text)).toThrow(place);
});

test.each([
  ['{"a": NaN}', 'no NaN'],
  ['{"a": -Infinity}', 'no Infinity'],
  ['{"a": None}', 'no None'],
  ['// saved\n{}', 'no comments'],
  ["{'a': 1}", 'double quotes'],
  ['{"a": [1,\n]}', 'trailing comma'],
  ['{"a": 1, }', 'trailing comma'],
])('the error in %j names the habit behind it', (text, cause) => {
  expect(() => parseJson(text)).toThrow(cause);
});

test('an error does not quote the text', () => {
  expect(() => parseJson('{"password":hunter2}')).toThrow(/^(?!.*hunter2).*column 13/);
});

test('writing follows JSON.stringify beside a bigint', () => {
  const value = { id: 2n ** 63n, at: new Date(0), gone: undefined, list: [undefined, 1n] };
  expect(stringifyJson(value)).toBe(
    '{"id":9223372036854775808,"at":"1970-01-01T00:00:00.000Z","list":[null,1]}',
  );
});

test('indented JSON keeps the text of every number', () => {
  const value = parseKeepingSpelling('{"id":9007199254740993,"list":[20.0,1e400,3]}');
  expect(prettyJson(value)).toBe(
    '{\n  "id": 9007199254740993,\n  "list": [\n    20.0,\n    1e400,\n    3\n  ]\n}',
  );
});

const number = fc.oneof(
  fc.stringMatching(/^-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][+-]?[0-9]{1,3})?$/),
  fc.stringMatching(/^-?(0|[1-9][019]{0,9})(\.[001]{1,9})?$/),
);
const text = fc
  .array(fc.oneof(number, fc.constantFrom(':', ',', '[', ']', '}', '"', '\\', '\0', 'é')))
  .map((parts) => JSON.stringify(parts.join('')));
const { json } = fc.letrec((tie) => ({
  json: fc.oneof({ maxDepth: 3 }, number, number, text, tie('list'), tie('object')),
  list: fc.array(tie('json'), { maxLength: 4 }).map((items) => `[${items}]`),
  object: fc
    .array(tie('json'), { maxLength: 4 })
    .map((items) => `{${items.map((item, at) => `"k${at}":${item}`)}}`),
}));

test('any JSON is written back as it was spelled', async () => {
  await fc.assert(
    fc.property(json, (source) => stringifyJson(parseKeepingSpelling(source)) === source),
    { seed: 1, numRuns: 3000 },
  );
});

test('the exact parser accepts just what JSON.parse accepts', async () => {
  const accepts = (parse, source) => {
    try {
      parse(source);
      return true;
    } catch {
      return false;
    }
  };
  const damaged = fc
    .tuple(json, fc.nat(), fc.constantFrom('', '"', ',', ':', '0', '\\', '\u00a0', '\n'))
    .map(
      ([source, at, put]) =>
        source.slice(0, at % source.length) + put + source.slice((at % source.length) + 1),
    );
  await fc.assert(
    fc.property(damaged, (source) => accepts(parseKeepingSpelling, source) === accepts(JSON.parse, source)),
    { seed: 2, numRuns: 3000 },
  );
});
