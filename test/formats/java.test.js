import { beforeAll, describe, expect, test } from 'vitest';
import { javaKeys } from '../../src/grid-listener/java-keys.ts';
import { rendered } from '../document/rendering.js';
import { fromJava } from '../servers/serializers.js';
import { fuzz } from './fuzz.js';
import { expectTreesBack, TREES } from './trees.js';

let values;
beforeAll(async () => {
  values = await fromJava(TREES);
});

const named = (prefix) => [...values].filter(([name]) => name.startsWith(prefix)).map(([, bytes]) => bytes);
const INVOICE = [
  '"id":9007199254740993',
  '"total":12.50',
  '"state":"PAID"',
  '"weight":2.0',
  '"sizes":[1,2]',
  '"pair":["java.util.ArrayList","x"]',
];
const TIMES = {
  instant: '1969-12-31T23:59:58.000000007Z',
  date: '2024-02-29',
  local: '2024-02-29T10:00:00',
  time: '10:15:30.250',
  offset: '2024-02-29T10:15:00-03:30',
  zoned: '2024-07-01T10:15:30+02:00',
  duration: 'PT90.500S',
  old: '1970-01-01T00:00:01.500Z',
};

function expectInvoice(text) {
  for (const part of INVOICE) expect(text).toContain(part);
  const { lines, notes, ...rest } = JSON.parse(text);
  expect([lines, notes]).toEqual([[{ sku: 'é😀\0', count: 2 }], { at: TIMES.old, big: 7, state: 'OPEN' }]);
  expect(Object.keys(rest)).toHaveLength(INVOICE.length);
}

describe('Java serialization', () => {
  const read = (name, pipeline) => rendered(values.get(`java ${name}`), { format: 'java', pipeline });
  const parsed = async (name) => JSON.parse(await read(name));

  test('an object is its fields, inherited ones too', async () => expectInvoice(await read('invoice')));

  test("each of the JDK's collections is a list or an object", async () => {
    expect((await parsed('lists')).all).toEqual(Array(32).fill(['a']));
    expect((await parsed('maps')).all).toEqual(Array(13).fill({ a: 1 }));
  });

  test('times are ISO 8601', async () => expect(await parsed('times')).toEqual(TIMES));

  test('numbers keep their digits, and other values of the JDK are as people write them', async () => {
    expect(await read('scalars')).toBe(
      '{"long":-9223372036854775808,"huge":-123456789012345678901234567890,"decimals":[-0.050,1E3,0],"float":0.1,' +
        '"short":-2,"byte":-1,"char":"é","bytes":"AQI=","chars":"hi","uuid":"f23e4567-e89b-12d3-a456-426614174000",' +
        '"shared":[{"count":1,"sku":"s"},{"count":1,"sku":"s"}],"enums":["PAID"],"byEnum":{"OPEN":1},' +
        '"byNumber":{"7":true},"empty":[[],[],{},{}],"null":null,"stamp":"2024-01-01T00:00:01.123456Z",' +
        '"calendar":"1970-01-01T00:00:00Z","more":["2024","2024-02","--02-29","P0Y0M3D","Asia/Tokyo","10:15:00Z",' +
        '"urn:a","fr-CA","EUR","b","c",3,true,"java.lang.String","https://a/b?c#d","Asia/Tokyo",{"key":1,"value":2}]}',
    );
    expect((await parsed('long text')).a).toBe('é'.repeat(40_000));
  });

  test('a cycle, or a class that writes its own form, is named, and can be excluded', async () => {
    expect(await read('cycle')).toMatch(/^fail.*"children.parent" holds a cycle.*itself/);
    expect(await read('cycle', [{ exclude: 'children.parent' }])).toBe('{"children":[{"age":1}],"name":"p"}');
    expect(await read('own form')).toMatch(/^fail.*"a" holds a shop.Model\$OwnForm/);
    expect(await read('own form', [{ exclude: 'a' }])).toBe('{"b":1}');
    expect(await read('view')).toMatch(/^fail.*java.util.TreeMap\$AscendingSubMap/);
    expect(await read('external')).toMatch(/^fail.*shop.Model\$External/);
  });

  test('a stream that is cut off, or goes on, fails', async () => {
    const whole = values.get('java invoice');
    for (let length = 0; length < whole.length; length += 7)
      expect(await rendered(whole.subarray(0, length), { format: 'java' })).toMatch(
        /^fail.*Java serialization/,
      );
    expect(await rendered(Buffer.concat([whole, whole]), { format: 'java' })).toMatch(
      /goes on after its end/,
    );
  });

  test.each([
    ['text key', 'string', 'é😀'],
    ['int key', 'int', '-7'],
    ['long key', 'long', '-7'],
  ])('a %s is written and read as Java does', (name, type, text) => {
    expect(javaKeys.encode({ type, text })).toEqual([values.get(`java ${name}`)]);
    expect(javaKeys.decode(values.get(`java ${name}`))).toEqual({ type, text });
  });

  test('random documents come back as they were', () => expectTreesBack(values, 'java', 'java'));
  test('damaged values only decode or fail', () => fuzz({ format: 'java' }, named('java ').slice(0, 30)));
});

describe("Jackson's type names", () => {
  const read = (name) => rendered(values.get(`jackson ${name}`), { format: 'jackson' });
  const WAYS = ['PROPERTY', 'WRAPPER_ARRAY', 'WRAPPER_OBJECT'];

  test.each(['spring', 'redisson', ...WAYS])('go from what %s writes', async (way) =>
    expectInvoice(await read(way)),
  );

  test.each(WAYS)('as %s tell which numbers are times', async (way) => {
    const asInstants = { offset: '2024-02-29T13:45:00Z', zoned: '2024-07-01T08:15:30Z' };
    expect(JSON.parse(await read(`times ${way}`))).toEqual({ ...TIMES, ...asInstants });
  });

  test('are told from two texts that only look like one', async () => {
    expect(await read('files')).toBe('{"names":["report.PDF","photo.JPG"],"people":["john.Smith","Ann"]}');
  });

  test('go where an annotation put them', async () => {
    expect(await read('annotated')).toBe('{"a":[{"n":1},{"n":1}],"b":{"line":{"sku":"a","count":1}}}');
  });

  test.each(WAYS)('as %s go from random documents', (way) =>
    expectTreesBack(values, `jackson ${way}`, 'jackson'),
  );
  test('damaged values only decode or fail', () =>
    fuzz({ format: 'jackson' }, named('jackson ').slice(0, 30)));
});
