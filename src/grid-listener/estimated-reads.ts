import type { Reading } from '../document/entry.ts';
import { ENTRY_OVERHEAD_BYTES, MAX_CHUNK_BYTES, type ReadBudget } from '../support/read-budget.ts';
import type { Grid } from './grid.ts';

/** The assumed size of an entry until a grid has returned one. */
const INITIAL_ENTRY_BYTES = 16 * 1024;

const entryBytesByGrid = new WeakMap<Grid, number>();

function computeValueBytes(reading: Reading): number {
  if (reading.state !== 'present') return 0;
  const { value } = reading;
  return value.kind === 'hash'
    ? value.fields.reduce((sum, { length }) => sum + length, 0)
    : value.bytes.length;
}

/**
 * Reads from a grid that learns sizes only with the values. It requests as many ids at a time as fit `budget` at the
 * mean size of the previous ones. If the values are larger, it exceeds the budget by one chunk of the grid, and
 * reserves the size of each chunk before it reads the next one.
 */
export async function* readByEstimate(
  grid: Grid,
  ids: string[],
  budget: ReadBudget,
): AsyncGenerator<Reading[]> {
  for (let offset = 0; offset < ids.length;) {
    const entryBytes = entryBytesByGrid.get(grid) ?? INITIAL_ENTRY_BYTES;
    const maxBytes = Math.min(MAX_CHUNK_BYTES, entryBytes * (ids.length - offset));
    const reservedBytes = await budget.reserveChunk(entryBytes, maxBytes);
    const requestedIds = ids.slice(offset, offset + Math.floor(reservedBytes / entryBytes));
    let [readCount, presentCount, valueBytes] = [0, 0, 0];
    for await (const readings of grid.read(requestedIds)) {
      const chunkBytes = readings.reduce((sum, reading) => sum + computeValueBytes(reading), 0);
      readCount += readings.length;
      presentCount += readings.filter(({ state }) => state === 'present').length;
      valueBytes += chunkBytes;
      if (presentCount > 0)
        entryBytesByGrid.set(grid, Math.ceil(valueBytes / presentCount) + ENTRY_OVERHEAD_BYTES);
      yield readings;
      // As in `clearConsumedChunks`, but before the wait below.
      readings.length = 0;
      if (valueBytes > reservedBytes && readCount < requestedIds.length)
        await budget.reserveChunk(chunkBytes, chunkBytes);
    }
    offset += requestedIds.length;
  }
}
