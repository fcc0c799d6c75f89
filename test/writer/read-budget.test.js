import { expect, test } from 'vitest';
import { currentOutcomes } from '../../src/grid-listener/current-outcomes.ts';
import { MEBIBYTE } from '../../src/support/memory-budget.ts';
import { MemoryPool, Reservation } from '../../src/support/memory-pool.ts';
import { ReadBudget } from '../../src/support/read-budget.ts';

const IDS = ['a', 'b', 'c', 'd'];
const LARGE_VALUE = { kind: 'bytes', bytes: Buffer.alloc(MEBIBYTE) };
const createReading = (id) => ({ id, state: 'present', value: LARGE_VALUE });

/** Returns a grid that learns sizes only with the values, and yields one value in each chunk. */
function createEstimatedGrid(yieldedChunks = []) {
  return {
    async *read(ids) {
      for (const id of ids) {
        yieldedChunks.push([createReading(id)]);
        yield yieldedChunks.at(-1);
      }
    },
  };
}

const render = async (readings) => readings.map(({ id }) => ({ id, action: 'index' }));
const createBudget = (pool = new MemoryPool(96 * MEBIBYTE, () => 1)) =>
  new ReadBudget(new Reservation(pool, 'index'));

test('values that exceed their estimate are not retained after their chunk', async () => {
  const chunks = [];
  using budget = createBudget();
  for await (const _ of currentOutcomes(createEstimatedGrid(chunks), render, IDS, budget))
    expect(chunks.flat()).toHaveLength(1);
  expect(chunks).toHaveLength(IDS.length);
});

test('the parts of a chunk that is rendered in parts are not retained', async () => {
  const grid = {
    reservesChunks: true,
    async *read(ids) {
      yield ids.map(createReading);
    },
  };
  const renderSingly = Object.assign((readings) => render(readings), { mostAtOnce: 1 });
  const parts = [];
  using budget = createBudget();
  for await (const outcomes of currentOutcomes(grid, renderSingly, IDS, budget)) {
    parts.push(outcomes);
    expect(parts.flat()).toHaveLength(1);
  }
  expect(parts).toHaveLength(IDS.length);
});

test('after one chunk that exceeds its estimate, each further chunk is reserved', async () => {
  const pool = new MemoryPool(96 * MEBIBYTE, () => 1);
  const reservedBytes = [];
  using budget = createBudget(pool);
  for await (const _ of currentOutcomes(createEstimatedGrid(), render, IDS, budget))
    reservedBytes.push(pool.usedBytes);
  expect(Math.min(...reservedBytes.slice(1))).toBeGreaterThan(MEBIBYTE);
});
