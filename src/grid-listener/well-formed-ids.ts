import type { Reading } from '../document/entry.ts';
import type { Grid } from './grid.ts';

// A Java String may hold a lone surrogate, which neither the state store nor the index can represent. Such a key needs
// an id to be listed as failed, in which each lone surrogate is written as U+FFFD, "u" and four hex digits.

const escapeKey = (key: string) =>
  key.isWellFormed()
    ? key
    : key.replace(/\p{Surrogate}/gu, (unit) => `\uFFFDu${unit.charCodeAt(0).toString(16)}`);

/** Returns the ill-formed key whose id is `id`, if there could be one. */
function findIllFormedKey(id: string): string | undefined {
  if (!id.includes('\uFFFDu')) return undefined;
  const key = id.replace(/\uFFFDu(d[89a-f][\da-f]{2})/g, (_, hex) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
  return key !== id && escapeKey(key) === id ? key : undefined;
}

/** Returns the failures of those `ids` that stand for an existing ill-formed key. */
async function readIllFormedKeys(grid: Grid, ids: string[]): Promise<Reading[]> {
  const keys = ids.flatMap((id) => findIllFormedKey(id) ?? []);
  const failures: Reading[] = [];
  for await (const readings of keys.length > 0 ? grid.read(keys) : []) {
    for (const { id: key, state } of readings) {
      if (state === 'absent') continue;
      const reason = `The key ${JSON.stringify(key)} has a lone surrogate, so it cannot be a document id. Rename or remove the entry`;
      failures.push({ id: escapeKey(key), state: 'unreadable', reason });
    }
  }
  return failures;
}

/** Returns a grid whose ids are all well-formed Unicode. An entry whose key is not reads as unreadable. */
export function escapeIllFormedKeys(grid: Grid): Grid {
  return {
    reservesChunks: grid.reservesChunks,
    subscribe: (handler) =>
      grid.subscribe({ ...handler, changed: (key, op) => handler.changed(escapeKey(key), op) }),
    async *scan(cursor) {
      for await (const keys of grid.scan(cursor)) yield keys.map(escapeKey);
    },
    async *read(ids, budget) {
      const failures = await readIllFormedKeys(grid, ids);
      if (failures.length === 0) return yield* grid.read(ids, budget);
      yield failures;
      const failedIds = new Set(failures.map(({ id }) => id));
      const otherIds = ids.filter((id) => !failedIds.has(id));
      if (otherIds.length > 0) yield* grid.read(otherIds, budget);
    },
    readRelated: grid.readRelated?.bind(grid),
    covers: (id) => grid.covers(id),
    close: () => grid.close(),
  };
}
