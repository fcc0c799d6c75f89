import { beforeAll, expect, test } from 'vitest';
import { rendered } from '../document/rendering.js';
import { fromPhp } from '../servers/serializers.js';
import { fuzz } from './fuzz.js';
import { expectTreesBack, TREES } from './trees.js';

let values;
beforeAll(async () => {
  values = await fromPhp(TREES);
});

const read = (name, pipeline) => rendered(values.get(`php ${name}`), { format: 'php', pipeline });

test.each([
  ['invoice', '{"id":-9223372036854775808,"kind":"é😀\\";","state":"Paid","weight":2.0,"parent":null}'],
  ['arrays', '{"list":["a","b"],"gaps":{"0":"a","7":"b"},"empty":[],"wrapped":{"a":1},"floats":[0.1,1e+25]}'],
  ['shared', '{"a":["a"],"b":["a"],"c":{"n":1},"d":{"n":1},"e":"Paid","f":"Paid","g":{},"h":{}}'],
  [
    'times',
    '{"zone":"2024-07-01T10:00:00.250+02:00","offset":"2024-07-01T10:00:00-03:30",' +
      '"utc":"2024-07-01T10:00:00.000001Z","epoch":"1970-01-01T00:00:00Z"}',
  ],
])("PHP's %s", async (name, document) => expect(await read(name)).toBe(document));

test('a cycle, or a class that writes its own form, is named, and can be excluded', async () => {
  expect(await read('cycle')).toMatch(/^fail.*"parent" holds a cycle/);
  expect(await read('own form')).toMatch(/^fail.*"a" holds a Shop\\OwnForm/);
  expect(await read('own form', [{ exclude: 'a' }])).toBe('{"n":1}');
  expect(await rendered('a:1:{s:1:"a";C:3:"Old":2:{}}}}', { format: 'php' })).toMatch(/^fail.*holds a Old/);
});

test('it is named when the river has not declared it', async () => {
  expect(await rendered(values.get('php invoice'))).toMatch(/set "format" to "php"/);
});

test('random documents come back as they were', () => expectTreesBack(values, 'php', 'php'));
test('damaged values only decode or fail', () => fuzz({ format: 'php' }, [...values.values()].slice(0, 30)));
