import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { NumberFinder } from '../../src/document/number-finder.ts';

function kindOf(number) {
  if (!Number.isInteger(number)) return Number.isNaN(number) ? undefined : 'fraction';
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER) return 'beyondDouble';
  return Math.abs(number) > 2 ** 24 ? 'beyondFloat' : undefined;
}

function findingsIn(value, path = []) {
  if (Array.isArray(value)) return value.flatMap((item) => findingsIn(item, path));
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).flatMap(([name, child]) => findingsIn(child, [...path, name]));
  const kind = kindOf(Number(value));
  return kind ? [[path.join('.'), kind].join()] : [];
}

const key = fc.constantFrom('a', 'b', 'ab', 'é', '"', '\\', '15', ':', '{');
const numbers = fc.constantFrom(0.5, -7.25, 1e-9, 1.001, 2 ** 24, 2 ** 24 + 1, -(2 ** 60));
const values = [
  fc.integer(),
  numbers,
  numbers.map(String),
  fc.constantFrom('"a":1.5', '1.5.2', '}', 'e-', '', true, null),
];
const documents = fc.array(fc.object({ key, values, maxDepth: 3 }), { maxLength: 4 });

test('it names each field once for each kind of number that it holds, and no other', async () => {
  await fc.assert(
    fc.property(documents, fc.nat(1), (list, indent) => {
      const finder = new NumberFinder(Infinity);
      const found = list.flatMap((each) =>
        finder.newFindings(Buffer.from(JSON.stringify(each, null, indent))),
      );
      expect(found.map(String).sort()).toEqual([...new Set(list.flatMap((each) => findingsIn(each)))].sort());
    }),
    { seed: 12, numRuns: 2000 },
  );
});

test('a point with only zeros after it is no fraction', () => {
  expect(new NumberFinder(10).newFindings(Buffer.from('{"a":7.00,"b":7.001,"c":-7,"d":1.5E3}'))).toEqual([
    ['b', 'fraction'],
  ]);
});
