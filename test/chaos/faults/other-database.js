import { setTimeout as sleep } from 'node:timers/promises';
import { COLD_KEYS } from '../workload.js';

const FLUSH_INTERVAL_MS = 200;

/** Runs `action` while the other database is flushed every `FLUSH_INTERVAL_MS`. */
export async function whileFlushingOtherDatabase({ source }, action) {
  let isDone = false;
  async function flushRepeatedly() {
    while (!isDone) {
      // Another fault may have stopped Redis.
      await source.otherDatabase.empty().catch(() => {});
      await sleep(FLUSH_INTERVAL_MS);
    }
  }
  const flushing = flushRepeatedly();
  try {
    return await action();
  } finally {
    isDone = true;
    await flushing;
  }
}

export const OTHER_DATABASE_FAULTS = [
  {
    name: 'other database: the same keys set and deleted',
    weight: 4,
    async inject({ stage: { otherWorkload }, linger }) {
      const previousWriteCount = otherWorkload.acknowledged;
      await otherWorkload.set(COLD_KEYS);
      await linger();
      await otherWorkload.remove(COLD_KEYS);
      return otherWorkload.acknowledged > previousWriteCount;
    },
  },
  {
    name: 'other database: repeated FLUSHDB',
    weight: 6,
    inject: ({ stage, linger }) => whileFlushingOtherDatabase(stage, linger),
  },
];
