import type { StoredDocuments } from '../search-index/stored-documents.ts';

/** How far a walk of the index has come. Plain data, for a checkpoint. */
export interface WalkState {
  /** The index's documents when it began, and how many have since proved to lie outside the river's keys. */
  total: number;
  foreign: number;
  /** The sequence numbers that are left are those below `end`. No `end`: the index is one range. */
  end?: number;
  width: number;
  done: boolean;
}

/** Follows a refresh. */
export async function beginWalk(documents: StoredDocuments): Promise<WalkState> {
  const { rangeDocuments } = documents;
  const total = await documents.count();
  // An index without sequence numbers is one range, whatever its size.
  const lastSeqNo = total > rangeDocuments ? await documents.lastSeqNo() : undefined;
  const end = lastSeqNo === undefined ? undefined : lastSeqNo + 1;
  return { total, foreign: 0, end, width: rangeDocuments, done: false };
}

/** Not a count of those that the walk met, since one that is written meanwhile may be met twice or never. */
export const ownDocuments = ({ total, foreign }: WalkState) => total - foreign;

/**
 * Gives a query for each range that is left, and moves `walk` on when the caller asks for the next.
 *
 * A scroll cannot be handed over, since a page that was fetched is gone. A range of `_seq_no` can be read again, on
 * both search servers and without an index of the ids. A document leaves its range only by being written, and a
 * writer that does so has read its entry since the walk began. The walk goes downwards, so that a document that it
 * rewrites lands in a range that is done, also in a shard whose numbers lag behind the others'.
 */
export async function* rangesOf(
  documents: StoredDocuments,
  walk: WalkState,
  moved: () => Promise<void>,
): AsyncGenerator<object | undefined> {
  const { rangeDocuments } = documents;
  if (walk.end === undefined && !walk.done) yield undefined;
  while (walk.end) {
    const from = Math.max(0, walk.end - walk.width);
    const query = { range: { _seq_no: { gte: from, lt: walk.end } } };
    // Each shard counts for itself, and keys that change often leave long stretches unused.
    const count = await documents.count(query);
    if (count > rangeDocuments && walk.width > 1) {
      walk.width = Math.ceil(walk.width / 2);
      continue;
    }
    if (count > 0) yield query;
    walk.end = from;
    if (count <= rangeDocuments / 2) walk.width *= 2;
    if (count > 0) await moved();
  }
  walk.done = true;
}
