import type { Reading } from '../document/entry.ts';
import { compileGlob } from '../support/glob.ts';
import type { Grid } from './grid.ts';

/**
 * Returns a grid that also covers the keys of `removedGlobs`, which earlier revisions of the river named, and reads
 * them as absent. Their documents are therefore orphans, unless `grid` itself still covers the key.
 */
export function coverRemovedKeys(grid: Grid, removedGlobs: string[]): Grid {
  if (removedGlobs.length === 0) return grid;
  const matchers = removedGlobs.map(compileGlob);
  return {
    subscribe: (handler) => grid.subscribe(handler),
    scan: (cursor) => grid.scan(cursor),
    reservesChunks: grid.reservesChunks,
    async *read(ids, budget) {
      const { current, removed } = Object.groupBy(ids, (id) => (grid.covers(id) ? 'current' : 'removed'));
      if (removed) yield removed.map((id): Reading => ({ id, state: 'absent' }));
      if (current) yield* grid.read(current, budget);
    },
    readRelated: grid.readRelated?.bind(grid),
    covers: (id) => grid.covers(id) || matchers.some((matches) => matches(id)),
    close: () => grid.close(),
  };
}
