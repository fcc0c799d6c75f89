import { expect, onTestFinished, test, vi } from 'vitest';
import { inKeyOrder } from '../../src/reconcile/key-order.ts';
import { LoadShare } from '../../src/writer/load-share.ts';

function stopClock() {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
}

const claim = (count, live = 0) => ({ ids: { length: count }, live });

test("a load's batches follow the server's speed while live changes come, and only then", () => {
  stopClock();
  const share = new LoadShare();
  function settleAt(idsPerMs) {
    for (let round = 0; round < 20; round++) {
      share.claimed(claim(1, 1));
      share.written(claim(1, 1), 0);
      const size = Math.min(5000, share.mostIds);
      share.written(claim(size), size / idsPerMs);
    }
    return share.mostIds;
  }
  expect(share.mostIds).toBe(Infinity);
  expect(settleAt(1000)).toBeGreaterThan(5000);
  expect(settleAt(10)).toBeCloseTo(810, -2);
  share.claimed(claim(3000, 3000));
  expect(share.mostIds).toBe(3000);
  vi.advanceTimersByTime(3000);
  expect(share.mostIds).toBe(Infinity);
});

test('a scan is sorted in windows: its first page, then up to 20,000 ids or half a second', async () => {
  stopClock();
  async function windowsOf(pageMs, bytes) {
    async function* pages() {
      for (let page = 0; page < 8; page++)
        yield { scanned: 4000, lacking: Array.from({ length: 4000 }, (_, at) => `${at}:${page}`) };
    }
    const windows = [];
    for await (const ids of inKeyOrder(
      pages(),
      async () => vi.advanceTimersByTime(pageMs),
      () => bytes,
    )) {
      windows.push(String(ids) === String(ids.toSorted()) ? ids.length : 'unsorted');
    }
    return windows;
  }
  expect(await windowsOf(0)).toEqual([4000, 20_000, 8000]);
  expect(await windowsOf(0, 100)).toEqual(Array(8).fill('unsorted'));
  expect(await windowsOf(200, 2000)).toEqual([4000, 12_000, 12_000, 4000]);
});
