import { expect, test } from 'vitest';
import { isClearlyBelowLimit } from '../../src/delete-guard/sample.ts';

test.each([
  // isComplete, documentCount, deleteCount, maxDeleteShare, sourceIsNew, expected
  [false, 200, 0, 0.5, false, true],
  [false, 200, 60, 0.5, false, true],
  [false, 200, 90, 0.5, false, false],
  [false, 2000, 0, 0.01, false, true],
  [false, 2000, 0, 0, false, false],
  [false, 200, 200, 1, false, true],
  [false, 0, 0, 0.5, false, false],
  [true, 200, 100, 0.5, false, true],
  [true, 200, 101, 0.5, false, false],
  [true, 99, 99, 0.5, false, true],
  [true, 99, 99, 0.5, true, false],
])(
  'sample complete=%s of %i documents with %i deletes, limit %f, new source=%s: %s',
  (isComplete, documentCount, deleteCount, maxDeleteShare, sourceIsNew, expected) => {
    expect(isClearlyBelowLimit({ isComplete, documentCount, deleteCount }, maxDeleteShare, sourceIsNew)).toBe(
      expected,
    );
  },
);
