import { expect, onTestFinished, test, vi } from 'vitest';
import { computeProcessLimit, ProcessPool } from '../../src/sandbox/process-pool.ts';
import { DEFAULT_LIMITS } from '../../src/sandbox/protocol.ts';

const GIBIBYTE = 2 ** 30;

test.for([
  [0, 8],
  [2 ** 64, 8],
  [4 * GIBIBYTE, 7],
  [GIBIBYTE, 1],
  [GIBIBYTE / 4, 1],
])('a container limit of %d bytes allows %d processes', ([containerBytes, expectedCount]) => {
  expect(computeProcessLimit(DEFAULT_LIMITS, containerBytes)).toBe(expectedCount);
});

test('in a container with memory for one process, concurrent steps share it', async () => {
  using _limit = vi.spyOn(process, 'constrainedMemory').mockReturnValue(GIBIBYTE);
  const pool = new ProcessPool(DEFAULT_LIMITS);
  onTestFinished(() => pool.close());

  const processes = await Promise.all([1, 2, 3].map(() => pool.use(undefined, async (process) => process)));

  expect(new Set(processes).size).toBe(1);
});
