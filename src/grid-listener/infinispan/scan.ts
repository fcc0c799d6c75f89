import { addressText } from '../cluster-link.ts';
import type { ScanCursor } from '../grid.ts';
import { partsIn, RemainingParts } from '../remaining-parts.ts';
import type { Connection } from './connection.ts';
import { endIteration, nextKeys, startIteration } from './requests.ts';

/** Undefined for a cache that is neither distributed nor replicated: its iteration names no finished segments. */
function remainingSegments({ topology }: Connection, cursor: ScanCursor): RemainingParts | undefined {
  if (!topology?.primaries.length) {
    cursor.position = undefined;
    return undefined;
  }
  const members = new Set(topology.primaries.map((primary) => primary && addressText(primary)));
  return new RemainingParts(cursor, topology.primaries.length, ['infinispan', [...members].sort()]);
}

/** Every key of the cache, or those of the segments that the cursor has left. */
export async function* scanKeys(
  connection: Connection,
  mediaTypes: Buffer,
  cursor: ScanCursor = {},
): AsyncGenerator<Buffer[]> {
  const remaining = remainingSegments(connection, cursor);
  if (remaining?.list().length === 0) return;
  // A new scan names no segments, so it is whole even if the connection's topology is out of date.
  const segments = cursor.position === undefined ? undefined : remaining?.bits;
  const iterationId = await connection.send(startIteration(mediaTypes, segments));
  try {
    for (;;) {
      const page = await connection.send(nextKeys(iterationId));
      if (!page) throw new Error('Infinispan dropped a scan that had waited for five minutes');
      if (page.keys.length === 0) break;
      remaining?.finish(partsIn(page.finishedSegments));
      yield page.keys;
    }
    remaining?.finish(remaining.list());
  } finally {
    connection.send(endIteration(iterationId)).catch(() => {});
  }
}
