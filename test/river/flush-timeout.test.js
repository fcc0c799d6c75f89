import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Flusher } from '../../src/river/sync/flusher.ts';

test('a flush timeout beyond 2^31 ms, as in a rebuild that is 9 days old, does not expire at once', async () => {
  const flusher = new Flusher({});
  let isAborted;
  flusher.flush = async (signal) => {
    // An overflowed timer has a delay of 1 ms, and so runs before this one.
    await sleep(2);
    isAborted = signal.aborted;
  };
  await flusher.flushWithin(3 * 9 * 86_400_000, new AbortController().signal);
  expect(isAborted).toBe(false);
});
