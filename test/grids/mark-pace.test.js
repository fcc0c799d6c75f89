import { expect, onTestFinished, test, vi } from 'vitest';
import { MarkPace } from '../../src/grid-listener/mark-pace.ts';

test.each([
  [1, 1e6, 0],
  [100, 0, 10],
  [100, 20_000, 400],
  [100, 1e6, 2000],
])('after a mark of %i ids behind %i others, the next waits %i ms', async (ids, backlog, ms) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const began = Date.now();
  const rested = Object.assign(new MarkPace(), { backlog }).rest(ids);
  await vi.runAllTimersAsync();
  await rested;
  expect(Date.now() - began).toBe(ms);
});
