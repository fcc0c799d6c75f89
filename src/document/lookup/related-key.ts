import type { Reading } from '../entry.ts';

export const MAX_RELATED_KEY_BYTES = 1024;
/** For one document, in all its lookups together. */
export const MAX_RELATED_KEYS = 1000;

/** A key that a lookup reads. */
export interface RelatedKey {
  /** The id of its reading. Without a member, it is the key. */
  id: string;
  key: string;
  member: string | undefined;
}

/** One reading for each, from the river's own cache or that of `from`. It rejects only for an outage. */
export type ReadRelated = (wanted: RelatedKey[], from: string | undefined) => AsyncIterable<Reading[]>;

/** How lineage and change maps name a related key. Two that share a name only cost each other a write. */
export const relatedName = (key: string, from: string | undefined) =>
  from === undefined ? key : `${from}/${key}`;
