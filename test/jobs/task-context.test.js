import { expect, test } from 'vitest';
import { TaskContexts } from '../../src/jobs/map-reduce/task-context.ts';

function written(value) {
  const texts = [];
  new TaskContexts().writingTo({ add: (_key, json) => texts.push(json) }).write('key', value);
  return texts[0];
}

test.each([
  ['a Set', new Set([1])],
  ['a Map', new Map([[1, 2]])],
  ['a promise', Promise.resolve(1)],
  ['NaN', Number.NaN],
  ['Infinity', Number.POSITIVE_INFINITY],
])('writing %s is refused at any depth', (name, value) => {
  for (const whole of [value, [value], { a: [{ value }] }]) expect(() => written(whole)).toThrow(name);
});

test('what JSON can hold is written', () => {
  expect(written({ at: new Date(0), list: [null, 1.5, 2n ** 60n] })).toBe(
    '{"at":"1970-01-01T00:00:00.000Z","list":[null,1.5,1152921504606846976]}',
  );
});
