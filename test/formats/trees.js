import * as fc from 'fast-check';
import { expect } from 'vitest';
import { rendered } from '../document/rendering.js';

const text = fc.string({ unit: 'binary', maxLength: 12 });
/** PHP reserves names that start with a NUL, and Jackson those that start with @. */
const name = fc.stringMatching(/^[a-zé][\w é]{0,6}$/);
const double = fc.double({ noNaN: true, min: -1e15, max: 1e15 }).map((number) => number + 0.5);
const { object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    text,
    fc.maxSafeInteger(),
    double,
    fc.boolean(),
    fc.constant(null),
    tie('list'),
    tie('object'),
  ),
  list: fc.array(tie('value'), { maxLength: 5 }),
  object: fc.dictionary(name, tie('value'), { maxKeys: 5, noNullPrototype: true }),
}));

/** Random documents, for a real serializer to write. */
export const TREES = await fc.sample(object, { seed: Number(process.env.FORMAT_SEED ?? 16), numRuns: 200 });

/** `values` has what a serializer made of each tree, under `prefix` and the tree's number. */
export async function expectTreesBack(values, prefix, format) {
  for (const [number, tree] of TREES.entries())
    expect(
      JSON.parse(await rendered(values.get(`${prefix} ${number}`), { format })),
      `tree ${number}`,
    ).toEqual(tree);
}
