import { expect, test } from 'vitest';
import { Pace } from '../../src/writer/pace.ts';

const limits = { bulkSize: 1000, bulkBytes: 2 ** 22, bulkThreadLimit: 4 };
const sizesOf = ({ actions, bytes, requests }) => [actions, bytes, requests];

test('the pace halves on a refusal or a slow reply, never stops, and grows back to the limits and no further', () => {
  const pace = new Pace(limits);
  pace.struggled();
  pace.answered(10_000);
  expect(sizesOf(pace)).toEqual([250, 2 ** 20, 2]);
  for (let times = 0; times < 50; times++) pace.struggled();
  expect(sizesOf(pace)).toEqual([16, 2 ** 16, 1]);
  for (let times = 0; times < 50; times++) pace.answered(10);
  expect(sizesOf(pace)).toEqual([1000, 2 ** 22, 4]);
});

test('a size that was too large is not tried again', () => {
  const pace = new Pace(limits);
  pace.tooLarge(2_000_000);
  pace.answered(10);
  expect(pace.bytes).toBe(1_000_000);
});
