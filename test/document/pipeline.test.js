import { expect, test } from 'vitest';
import { hash, present, rendered, renderOf, show } from './rendering.js';

const ORDER = '{"no":1,"to":{"city":"Turku","zip":"20100"},"lines":[{"sku":"a","n":"2"},{"sku":"b"}]}';

test.each([
  [{ include: ['to.city', 'lines.n', 'missing'] }, '{"to":{"city":"Turku"},"lines":[{"n":"2"}]}'],
  [{ include: ['to', 'to.city'] }, '{"to":{"city":"Turku","zip":"20100"}}'],
  [{ include: ['*o.z*', 'no.deeper'] }, '{"to":{"zip":"20100"}}'],
  [{ include: 'constructor' }, '{}'],
  [{ exclude: ['to', 'lines.sku'] }, '{"no":1,"lines":[{"n":"2"},{}]}'],
  [{ exclude: ['l*', 'to.*'] }, '{"no":1,"to":{}}'],
  [
    { rename: { no: 'lines', lines: 'no', to: 'a.b' } },
    '{"no":[{"sku":"a","n":"2"},{"sku":"b"}],"lines":1,"a":{"b":{"city":"Turku","zip":"20100"}}}',
  ],
  [
    { rename: { 'lines.sku': 'lines.code', to: 'no' } },
    '{"no":{"city":"Turku","zip":"20100"},"lines":[{"n":"2","code":"a"},{"code":"b"}]}',
  ],
  [
    { rename: { 'lines.sku': 'skus', 'to.zip': 'no' } },
    '{"no":"20100","to":{"city":"Turku"},"lines":[{"n":"2"},{}],"skus":["a","b"]}',
  ],
  [{ rename: { missing: 'no', toString: 'x' } }, ORDER],
  [{ cast: { 'lines.n': 'integer', missing: 'number' } }, ORDER.replace('"2"', '2')],
  [
    { set: { to: null, 'lines.n': 2n ** 60n } },
    '{"no":1,"to":null,"lines":[{"sku":"a","n":1152921504606846976},{"sku":"b","n":1152921504606846976}]}',
  ],
  [{ filter: "to.city = 'Turku' and key() = 'p:1'" }, ORDER],
  [{ filter: 'no > 1' }, 'delete: filtered'],
])('%o', async (step, document) => {
  expect(await rendered(ORDER, { pipeline: [step] })).toBe(document);
});

test('a path also names a field with dots in its name', async () => {
  const pipeline = [{ cast: { 'size.cm': 'number' } }, { exclude: ['cost.*'] }, { set: { 'made.in': 'FI' } }];
  const value = hash({ 'size.cm': '4', 'cost.net': '1', 'made.in': '?' });
  expect(await rendered(value, { pipeline })).toBe('{"made.in":"FI","size.cm":4}');
});

test('numbers that no step touches keep their spelling', async () => {
  const numbers = '[18014398509481985,3.0,1.10,1e400,-0,0.1234567890123456789012,1E5,0.00000001]';
  expect(await rendered(`{"a":${numbers}}`, { pipeline: [{ rename: { a: 'b' } }] })).toBe(`{"b":${numbers}}`);
});

test('a rename mends a reserved field, and can also cause one', async () => {
  expect(await rendered('{"_id":7}', { pipeline: [{ rename: { _id: 'mongo' } }] })).toBe('{"mongo":7}');
  expect(await rendered('{"n":7}', { pipeline: [{ rename: { n: '_version' } }] })).toMatch(
    /^fail.*"_version"/,
  );
});

test('documents do not share what set gave them', async () => {
  const render = renderOf({
    pipeline: [{ set: { shop: { name: 'x' } } }, { rename: { 'shop.name': 'name' } }],
  });
  const outcomes = await render([present('1', '{}'), present('2', '{}')]);
  expect(outcomes.map(show)).toEqual(Array(2).fill('{"shop":{},"name":"x"}'));
});

test('no step reaches a prototype', async () => {
  const pipeline = [{ set: { '__proto__.a': 1, 'constructor.prototype.b': 2 } }];
  expect(await rendered('{}', { pipeline })).toBe(
    '{"__proto__":{"a":1},"constructor":{"prototype":{"b":2}}}',
  );
  expect(Object.keys(Object.prototype)).toEqual([]);
});

test('a step that cannot be applied fails that document alone, and is named', async () => {
  const render = renderOf({ pipeline: [{ exclude: ['x'] }, { set: { 'to.zip': '1' } }] });
  expect((await render([present('1', '{"to":"Turku"}'), present('2', '{}')])).map(show)).toEqual([
    'fail: Pipeline step 2 (set) failed: "Turku" cannot hold the field "zip"',
    '{"to":{"zip":"1"}}',
  ]);
});

const cast = (type, value) => rendered(`{"f":${value}}`, { pipeline: [{ cast: { f: type } }] });

test.each([
  [
    'number',
    '["3.10"," +007 ",".5","20.00","-1e3","18014398509481985","",null,2.50]',
    '[3.1,7,0.5,20.0,-1e3,18014398509481985,null,null,2.5]',
  ],
  ['integer', '["42","42.00",7.0,"1e3","-9223372036854775808"]', '[42,42,7,1000,-9223372036854775808]'],
  ['float', '["20",3,"0.25"]', '[20.0,3.0,0.25]'],
  ['boolean', '["True","FALSE","1",0,"yes",true]', '[true,false,true,false,true,true]'],
  ['string', '[18014398509481985,1.10,false," a ",""]', '["18014398509481985","1.10","false"," a ",""]'],
  ['date', '["2024-02-29","2024-02-29 13:05:00.5 +02:00"]', '["2024-02-29","2024-02-29T13:05:00.5+02:00"]'],
  ['date', '"2024/03/01"', '"2024-03-01"'],
  ['epoch_millis', '"86400001"', '"1970-01-02T00:00:00.001Z"'],
  ['epoch_second', '86400.5', '"1970-01-02T00:00:00.500Z"'],
  ['json', '"{\\"a\\":[1.0]}"', '{"a":[1.0]}'],
])('cast to %s', async (type, value, result) => {
  expect(await cast(type, value)).toBe(`{"f":${result}}`);
});

test.each([
  ['number', '"3,10"'],
  ['number', '"1 200"'],
  ['number', '"0x1F"'],
  ['number', '"NaN"'],
  ['number', '"1e999"'],
  ['number', 'true'],
  ['integer', '"1.5"'],
  ['integer', '"1.00000000000000000001"'],
  ['boolean', '"maybe"'],
  ['date', '"01/02/2024"'],
  ['date', '"2023-02-29"'],
  ['epoch_second', '1711843200000'],
  ['json', '"{"'],
])('cast to %s refuses %s, naming the field and the value', async (type, value) => {
  expect(await cast(type, value)).toContain(
    `fail: Pipeline step 1 (cast) failed: the field "f" holds ${value}`,
  );
});
