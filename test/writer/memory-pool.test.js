import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryPool, Reservation } from '../../src/support/memory-pool.ts';
import { ReadBudget } from '../../src/support/read-budget.ts';

/** Each of 10 owners has a guarantee of 60 bytes, and may use 400 of the 600 shared ones. */
const createPool = () => new MemoryPool(1200, () => 10);

test('owners that never release their bytes leave every other owner its guarantee', () => {
  const pool = createPool();
  const grants = [...'abcdefghij'].map((owner) => pool.tryAcquire(owner, 1, Infinity));

  expect(grants).toEqual([460, 260, 60, 60, 60, 60, 60, 60, 60, 60]);
  expect(pool.usedBytes).toBe(pool.capacityBytes);
  expect(pool.tryAcquire('a', 1)).toBeUndefined();
});

test('items larger than the pool are granted one at a time', async () => {
  const pool = createPool();
  await pool.acquire('a', 5000, 5000);
  const second = pool.acquire('b', 5000, 5000);

  expect(pool.waiterCount).toBe(1);
  expect(pool.tryAcquire('c', 60)).toBe(60);
  pool.adjust('a', -5000);
  expect(await second).toBe(5000);
});

test("an owner's small items do not starve its large one", async () => {
  const pool = createPool();
  pool.tryAcquire('a', 100);
  const large = pool.acquire('a', 5000, 5000);

  expect(pool.tryAcquire('a', 100)).toBeUndefined();
  pool.adjust('a', -100);
  expect(await large).toBe(5000);
});

test('an aborted waiter rejects, and no longer delays those behind it', async () => {
  const pool = createPool();
  const controller = new AbortController();
  pool.tryAcquire('a', 100);
  const aborted = pool.acquire('a', 5000, 5000, controller.signal);
  const next = pool.acquire('a', 100, 100);
  controller.abort(new Error('the term ended'));

  await expect(aborted).rejects.toThrow('the term ended');
  expect(await next).toBe(100);
  expect(pool.usedBytes).toBe(200);
});

test('readers that retain chunks all finish, in any order, within the capacity and one item', async () => {
  const maxValueBytes = 1000;
  const reader = fc.record({
    owner: fc.constantFrom(...'abcdefghij'),
    valueSizes: fc.array(fc.integer({ min: 1, max: maxValueBytes }), { maxLength: 8 }),
  });
  await fc.assert(
    fc.asyncProperty(fc.scheduler(), fc.array(reader, { maxLength: 20 }), async (scheduler, readers) => {
      const pool = createPool();
      const readValues = async ({ owner, valueSizes }) => {
        let retainedBytes = 0;
        using budget = new ReadBudget(new Reservation(pool, owner), undefined, async () => {
          await scheduler.schedule(Promise.resolve());
          retainedBytes = 0;
          budget.retain(0);
        });
        for (const bytes of valueSizes) {
          await budget.reserveChunk(bytes, bytes);
          await scheduler.schedule(Promise.resolve());
          retainedBytes += bytes;
          budget.retain(retainedBytes);
          expect(pool.usedBytes).toBeLessThanOrEqual(pool.capacityBytes + 2 * maxValueBytes);
        }
      };
      await scheduler.waitFor(Promise.all(readers.map(readValues)));
      expect(pool.usedBytes).toBe(0);
    }),
  );
});
