import type { Partitions } from '../../../change-map/partitions.ts';
import type { PushedRequest } from '../../../change-map/pushed-requests.ts';
import type { Reading } from '../../../document/entry.ts';
import type { ReadRelated } from '../../../document/lookup/related-key.ts';
import type { Feed, FeedHandler, Grid } from '../../../grid-listener/grid.ts';
import type { ReconcilerSource } from '../../../reconcile/reconciler.ts';
import { Refusal } from '../../../support/refusal.ts';
import type { WriterSource } from '../../../writer/decision.ts';
import type { Revisable } from '../../definition/revision.ts';

/** One line of `_changes`. */
export interface SubmittedRequest extends PushedRequest {
  op: 'add' | 'delete';
}

export interface Resolved {
  key: string | undefined;
  /** The names that lookups know it by. */
  related: string[];
}

export interface TargetMaps {
  name: string;
  partitions: Partitions;
}

/** Where a river's entries come from: a grid (GridSource), or the application's requests (PushSource). */
export interface Source extends WriterSource, ReconcilerSource, Revisable {
  /** For the features that read all entries back. See `requireGrid`. */
  readonly grid: Grid | undefined;
  /** Stored in the index's stamp, to notice when a river is pointed at other entries. */
  fingerprint(generation: string): string;
  readonly readRelated: ReadRelated;
  /** What a caller means by this text: an entry, by its key or its document's id, or a related key, or both. */
  resolve(text: string): Resolved;
  subscribe(handler: FeedHandler): Promise<Feed>;
  /** What to store of a request's `doc`. Throws if an add needs another. */
  documentOf(doc: unknown): string | undefined;
  /** Stores requests in these targets' maps. The counts are those of the first target. */
  accept(
    requests: SubmittedRequest[],
    targets: TargetMaps[],
  ): Promise<{ superseded: number; coalesced: number }>;
  /** One id as a writer would read it now, or the reason why there is nothing to read. */
  readOne(id: string, partitions: Partitions): Promise<{ reading?: Reading; whyNone: string }>;
  /** Refuses to remove targets whose pending requests exist nowhere else. `targets` throws if the river is not running. */
  checkRemoval(targets: () => TargetMaps[]): Promise<void>;
  close(): Promise<void>;
}

/** Refuses the feature `what` for a source that has no grid. */
export function requireGrid({ grid }: Source, what: string): Grid {
  if (grid) return grid;
  throw new Refusal(
    400,
    'not_applicable',
    `${what} does not apply to a push river: it has no grid to read the entries from. Push the documents again instead.`,
  );
}
