import { afterAll, expect, onTestFinished, test } from 'vitest';
import { UserCode } from '../../src/sandbox/user-code.ts';
import { present, rendered, renderOf, show } from '../document/rendering.js';

const userCode = new UserCode();
afterAll(() => userCode.close());

const ITEM = '{"sku":9007199254740993,"price":20.0,"lines":[{"n":2},{"n":3}]}';

test.each([
  ['{"id": $key, "total": $sum(lines.n), "each": lines.n}', '{"id":"p:1","total":5,"each":[2,3]}'],
  ['{"code": sku, "cost": price}', '{"code":9007199254740993,"cost":20.0}'],
  ['$ ~> |$|{"new": true}, ["lines"]|', '{"sku":9007199254740993,"price":20.0,"new":true}'],
  [
    '{"a": $string(sku), "b": "#" & sku & missing, "c": lines.$string()}',
    '{"a":"9007199254740993","b":"#9007199254740993","c":["{\\"n\\":2}","{\\"n\\":3}"]}',
  ],
  [
    '{"same": sku = 9007199254740993, "near": sku = 9007199254740992, "n": -9007199254740995}',
    '{"same":true,"near":false,"n":-9007199254740995}',
  ],
  ['{"each": $map(lines.n, $string)}', '{"each":["2","3"]}'],
  ['price > 50 ? $', 'delete: filtered'],
  ['null', 'delete: filtered'],
])('%s', async (jsonata, result) => {
  expect(await rendered(ITEM, { pipeline: [{ jsonata }] }, userCode)).toBe(result);
});

// The two neighbours round to the same double.
const [LOW, HIGH] = ['9007199254740992', '9007199254740993'];
const PAIR = `{"sku":${HIGH},"all":[{"id":${HIGH}},{"id":5},{"id":${LOW}}]}`;

test.each([
  [
    `[$number("${HIGH}"), $number("-0${HIGH}"), $number(sku), $number("1.5")]`,
    `[${HIGH},-${HIGH},${HIGH},1.5]`,
  ],
  ['[sku ? 1 : 0, [sku] ? 1 : 0, sku ?: 0, 0 ?: 2]', `[1,1,${HIGH},2]`],
  ['sku ? $', PAIR],
  ['[$boolean(sku), $not(sku), sku and true, false or sku, sku and 0]', '[true,false,true,true,false]'],
  ['[$type(sku), $type([sku]), $count(sku)]', '["number","array",1]'],
  [
    `[sku > 5, sku > ${LOW}, sku <= ${LOW}, sku >= sku, sku < sku, sku < 1e30]`,
    '[true,true,false,true,false,true]',
  ],
  ['["a" < "b", 2 <= 1, missing < 1]', '[true,false]'],
  [`[all[id > ${LOW}].id, all[id and id < 6].id, all[-1].id, all[${HIGH}]]`, `[${HIGH},5,${LOW}]`],
  ['all.id[%.id > 5]', `[${HIGH},${LOW}]`],
  ['$filter(all.id, function($id, $at) { $at = 0 ? $id })', HIGH],
  ['$map(sku, function($id) { $id })', HIGH],
  ['[all^(id).id, all^(>id).id]', `[5,${LOW},${HIGH},${HIGH},${LOW},5]`],
  ['[$sort(all.id), $sort(["b", "a"])]', `[5,${LOW},${HIGH},"a","b"]`],
  ['[$max(all.id), $min(all.id), $max(sku), $min(3), $max(missing)]', `[${HIGH},5,${HIGH},3]`],
  ['$string($)', JSON.stringify(PAIR)],
  ['"" & all[0]', JSON.stringify(`{"id":${HIGH}}`)],
  ['«#{sku}»', `"#${HIGH}"`],
])('%s is exact', async (expression, result) => {
  const pipeline = [{ jsonata: `{"is": ${expression}}` }];
  expect(await rendered(PAIR, { pipeline }, userCode)).toBe(`{"is":${result}}`);
});

test.each([
  ['price', /gave 20.0; it must give an object/],
  ['$error("out of stock")', /out of stock/],
  ...['sku + 1', '-sku', '$sum(sku)', '$sum([1, sku])', 'sku.$round()', '$length(sku)'].map((use) => [
    `{"n": ${use}}`,
    /cannot take the integer 9007199254740993, which is beyond 2\^53/,
  ]),
  ['{"n": $parseInteger("9007199254740993", "0")}', /would round/],
  ['{"n": sku > "5"}', /compares two numbers or two strings/],
])('%s fails the document and names the step', async (jsonata, reason) => {
  const outcome = await rendered(ITEM, { pipeline: [{ exclude: ['x'] }, { jsonata }] }, userCode);
  expect(outcome).toMatch(/^fail: Pipeline step 2 \(jsonata\)/);
  expect(outcome).toMatch(reason);
});

test('later steps see its result, over more documents than one request holds', async () => {
  const pipeline = [{ filter: 'n != 7' }, { jsonata: '{"twice": n * 2}' }, { rename: { twice: 'm' } }];
  const numbers = Array.from({ length: 2500 }, (_, n) => n);
  const outcomes = await renderOf(
    { pipeline },
    userCode,
  )(numbers.map((n) => present(`p:${n}`, `{"n":${n}}`)));
  expect(outcomes.map(show)).toEqual(numbers.map((n) => (n === 7 ? 'delete: filtered' : `{"m":${n * 2}}`)));
});

test('endless recursion fails its document alone', async () => {
  const hurried = new UserCode({ limits: { documentMs: 2000 } });
  onTestFinished(() => hurried.close());
  const pipeline = [{ jsonata: '($spin := function() { $spin() }; bad ? $spin() : $)' }];
  const outcomes = await renderOf(
    { pipeline },
    hurried,
  )([present('1', '{"bad":true}'), present('2', '{"n":2}')]);
  expect(outcomes.map(show)).toEqual([expect.stringMatching(/^fail.*time limit/), '{"n":2}']);
});
