import { randomBytes } from 'node:crypto';
import { parseJson } from '../../document/json.ts';
import { ProblemError } from '../../support/problem.ts';
import { type Definition, define } from '../definition/definition.ts';

export const RECORD_FORMAT = 1;

/** A river document with the indices built from it. `_reindex` makes another. */
export interface GenerationRecord {
  /** Names its write aliases and its keys in Redis. */
  id: string;
  /** Rises with each change of the document. */
  revision: number;
  /** JSON text, as the user sent it: the registry's mapping and number handling then cannot touch it. */
  document: string;
  /** The key patterns that earlier revisions had and `document` does not. Absent if there are none. */
  removedKeys?: string[];
}

export interface RebuildRecord extends GenerationRecord {
  kind: 'reindex' | 'rollback';
  /** Swap even if search would lose documents by it. */
  force: boolean;
  /** The aliases may move at any moment, so a `_flush` must cover both generations. */
  swapping: boolean;
  /** How many documents search had when it began. Absent for a rollback, and if the count failed. */
  expected?: number;
}

export interface EndedRebuild {
  kind: RebuildRecord['kind'];
  outcome: 'swapped' | 'cancelled';
  endedAt: number;
}

/** A target that a change of the record has put out of use. It is listed until its index and maps are dealt with. */
export interface Leftover {
  generation: string;
  index: string;
  partitions: number;
  hasLineage?: boolean;
  /** `release` takes the write alias off. `keep` is for a generation that a rollback may want. */
  action: 'drop' | 'release' | 'keep';
}

/** What the registry stores for a river. */
export interface RiverRecord {
  format: number;
  /** Rises with every write. */
  updated: number;
  /** Tells a river from an earlier one of its name. A stored record may have none. */
  registered?: number;
  paused: boolean;
  current: GenerationRecord;
  rebuild?: RebuildRecord;
  lastRebuild?: EndedRebuild;
  /** Kept for a rollback; the latest is last. */
  previous: GenerationRecord[];
  leftovers?: Leftover[];
}

/** Gives the same record for no change, or undefined to delete the river. It may run more than once. */
export type RecordChange = (
  record?: RiverRecord,
) => Promise<RiverRecord | undefined> | RiverRecord | undefined;

/** What is left of a deleted river. It tells a deletion from a loss. */
export interface DeletedRecord {
  format: number;
  updated: number;
  /** False while it has leftovers, so that the registry still lists it. */
  deleted: boolean;
  leftovers?: Leftover[];
}

/** The time, unless the clock is behind: a river that is deleted and registered again never repeats one. */
export const after = (earlier = 0) => Math.max(earlier + 1, Date.now());

export const newGeneration = (document: string): GenerationRecord => ({
  id: randomBytes(4).toString('hex'),
  revision: after(),
  document,
});

/** Returns the next revision of a generation, which remembers the key patterns that `document` no longer has. */
export function reviseGeneration(
  name: string,
  generation: GenerationRecord,
  document: string,
): GenerationRecord {
  const covered = new Set([
    ...(generation.removedKeys ?? []),
    ...(definitionIfValid(name, generation)?.keys ?? []),
  ]);
  const removedKeys = [...covered.difference(new Set(define(name, parseJson(document)).keys))];
  const { id, revision } = generation;
  return { id, revision: after(revision), document, ...(removedKeys.length > 0 && { removedKeys }) };
}

/** Returns the generation of a rebuild, without the fields that describe the rebuild. */
export const extractGeneration = ({
  id,
  revision,
  document,
  removedKeys,
}: RebuildRecord): GenerationRecord => ({
  id,
  revision,
  document,
  ...(removedKeys && { removedKeys }),
});

export const definitionOf = (name: string, { document, removedKeys }: GenerationRecord): Definition =>
  define(name, parseJson(document), removedKeys);

/** Undefined for a stored document that no longer passes, which must not stand in the way of its replacement. */
export function definitionIfValid(name: string, generation: GenerationRecord): Definition | undefined {
  try {
    return definitionOf(name, generation);
  } catch {
    return undefined;
  }
}

export function checkFormat(name: string, record: RiverRecord): void {
  if (record.format === RECORD_FORMAT) return;
  throw new ProblemError(
    `The river "${name}" is stored in format ${record.format}, and this grid-river reads format ${RECORD_FORMAT}`,
    'Upgrade this sidecar.',
  );
}
