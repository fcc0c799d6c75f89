import type { Outcome, Render } from '../document/entry.ts';
import { renderInParts } from '../document/render.ts';
import { clearConsumedChunks, type ReadBudget } from '../support/read-budget.ts';
import { readByEstimate } from './estimated-reads.ts';
import type { Grid } from './grid.ts';

/**
 * Yields the outcomes of the current values of `ids`, in chunks of bounded size. With `budget`, each chunk is reserved
 * there, and the consumer must not keep the array past its next iteration.
 */
export async function* currentOutcomes(
  grid: Grid,
  render: Render,
  ids: string[],
  budget?: ReadBudget,
): AsyncGenerator<Outcome[]> {
  if (ids.length === 0) return;
  if (!budget) {
    for await (const readings of grid.read(ids)) yield* renderInParts(render, readings);
    return;
  }
  const chunks = grid.reservesChunks
    ? clearConsumedChunks(grid.read(ids, budget))
    : readByEstimate(grid, ids, budget);
  try {
    for await (const readings of chunks) yield* clearConsumedChunks(renderInParts(render, readings));
  } finally {
    budget.releaseChunk();
  }
}
