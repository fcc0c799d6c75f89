import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { runReduceTask } from '../../src/jobs/map-reduce/reduce-task.ts';
import { ShuffleBuffer } from '../../src/jobs/map-reduce/shuffle-buffer.ts';

function memoryHost() {
  const chunks = [];
  return {
    stage: async (bytes) => String(chunks.push(Buffer.from(bytes)) - 1),
    read: async (ranges) =>
      Buffer.concat(ranges.map(({ chunk, start, end }) => chunks[chunk].subarray(start, end))),
  };
}

const key = fc.oneof(fc.constantFrom('a', 'b', '\t', '\n'), fc.string({ unit: 'binary', maxLength: 3 }));
const value = fc.oneof(
  { weight: 20, arbitrary: fc.string({ unit: 'binary' }) },
  { weight: 1, arbitrary: fc.nat(300_000).map((length) => 'é'.repeat(length)) },
);
const spills = fc.array(fc.array(fc.tuple(key, value)), { maxLength: 30 });

test('the shuffle brings all values of a key to one reducer, with keys in order', async () => {
  const property = fc.asyncProperty(spills, fc.integer({ min: 1, max: 3 }), async (writes, partitions) => {
    const host = memoryHost();
    const shuffle = new ShuffleBuffer(host, {}, undefined, partitions);
    const expected = new Map();
    for (const spill of writes) {
      for (const [name, text] of spill) {
        shuffle.add(name, JSON.stringify(text));
        expected.set(name, [...(expected.get(name) ?? []), text]);
      }
      await shuffle.stage();
    }

    const reduced = new Map();
    for (let partition = 0; partition < partitions; partition++) {
      const runs = shuffle.spills
        .map(({ chunk, offsets }) => ({ chunk, start: offsets[partition], end: offsets[partition + 1] }))
        .filter(({ start, end }) => start < end);
      const order = [];
      const reduce = async (name, values) => {
        order.push(name);
        reduced.set(name, []);
        for await (const text of values) reduced.get(name).push(text);
      };
      await runReduceTask({ reduce }, runs, host);
      expect(order).toEqual([...new Set(order)].sort());
    }
    expect(reduced).toEqual(expected);
  });
  await fc.assert(property, { seed: 7, numRuns: 40 });
});
