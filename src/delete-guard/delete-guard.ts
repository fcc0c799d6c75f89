import type { DeleteRight } from '../change-map/change-map.ts';
import { isPastEmptying, type MapState } from '../change-map/map-state.ts';
import type { Partitions } from '../change-map/partitions.ts';
import type { Barriers } from '../grid-listener/barriers.ts';
import type { StoredDocuments } from '../search-index/stored-documents.ts';
import { shareRuns } from '../support/waiting.ts';
import { needsOwnEvent, type PlannedDelete } from './planned-delete.ts';

const WITHOUT_LISTENER = 'a delete cannot be distinguished from a source clear';

export interface DeleteGuardDependencies {
  partitions: Partitions;
  documents: StoredDocuments;
  barriers: Pick<Barriers, 'passInTime'>;
  /** Whether the feed reports source clears. This sidecar's feed is of the same kind as the listener's. */
  detectsClears(): boolean;
  /** Returns whether a new sample of the index is clearly below `reconcile.maxDeleteShare`. */
  checkSample(): Promise<boolean>;
}

type InspectedDelete = PlannedDelete & DeleteRight;

async function inspectDeletes(partitions: Partitions, deletes: PlannedDelete[]) {
  const [state, rights] = await Promise.all([
    partitions.inspectFirst(),
    partitions.readDeleteRights(deletes.map(({ id }) => id)),
  ]);
  const unauthorized = deletes
    .map((planned): InspectedDelete => ({ ...planned, ...(rights.get(planned.id) as DeleteRight) }))
    .filter(({ right }) => right !== 'authorized');
  return { state, unauthorized };
}

/**
 * From a source clear, a feed outage or a new revision until a reconcile has counted its effect and holds nothing,
 * the documents that were written before it are protected. `version` is undefined if it has not been read.
 */
const isProtected = (state: MapState, { protectedVersion }: DeleteRight, version?: number) =>
  !isPastEmptying(state) && (version ?? 0) <= protectedVersion;

/**
 * Decides which deletes a writer may send, whatever their reason and however their ids came to be read:
 *
 * 1. One that a reconcile has authorized is sent, and so is one for an id without a document.
 * 2. One that a live change explains is sent, unless its document is protected.
 * 3. Any other is sent if nothing is held and a sample of the index is clearly below the limit.
 * 4. The rest are deferred until a reconcile has counted them.
 */
export class DeleteGuard {
  readonly #dependencies: DeleteGuardDependencies;
  readonly #checkSample: () => Promise<boolean>;
  #lastCheck: { period: string; isBelowLimit: boolean } | undefined;

  constructor(dependencies: DeleteGuardDependencies) {
    this.#dependencies = dependencies;
    this.#checkSample = shareRuns(() => dependencies.checkSample());
  }

  /** Returns the ids whose documents must stay. Call it after the entries were read. */
  async selectDeferred(deletes: PlannedDelete[]): Promise<string[]> {
    const { partitions, documents, barriers } = this.#dependencies;
    await barriers.passInTime('emptyings', WITHOUT_LISTENER);
    let { state, unauthorized } = await inspectDeletes(partitions, deletes);
    // A required key may be in another cache, whose clear is reported only after the second barrier.
    const candidates = unauthorized.filter(
      (planned) => planned.why === 'unjoined' || !this.#isExplained(planned) || isProtected(state, planned),
    );
    // The delete of an id without a document only leaves a tombstone, which stops a late write.
    const stored = await documents.get(
      candidates.map(({ id }) => id),
      false,
    );
    if (stored.size === 0) return [];

    await barriers.passInTime('changes', WITHOUT_LISTENER);
    ({ state, unauthorized } = await inspectDeletes(
      partitions,
      candidates.filter(({ id }) => stored.has(id)),
    ));
    const blocked = unauthorized.filter(
      (planned) =>
        !this.#isExplained(planned) || isProtected(state, planned, stored.get(planned.id)?.version),
    );
    if (blocked.length > 0 && state.heldDeletes === 0 && (await this.#isBelowLimit(state, blocked)))
      return [];
    return blocked.map(({ id }) => id);
  }

  /** The delete of an entry that exists also requires a feed that cannot miss a source clear. */
  #isExplained(planned: InspectedDelete): boolean {
    if (needsOwnEvent(planned) && planned.right !== 'announced') return false;
    return planned.why === 'absent' || this.#dependencies.detectsClears();
  }

  /** An unexplained delete may be the first sign of a clear, so a sample from before its read cannot permit it. */
  async #isBelowLimit(
    { epoch, emptiedAt, reconciledAt }: MapState,
    blocked: InspectedDelete[],
  ): Promise<boolean> {
    const period = `${epoch} ${emptiedAt} ${reconciledAt}`;
    const last = this.#lastCheck?.period === period ? this.#lastCheck : undefined;
    if (last && (!last.isBelowLimit || blocked.every((planned) => this.#isExplained(planned))))
      return last.isBelowLimit;
    const isBelowLimit = await this.#checkSample();
    this.#lastCheck = { period, isBelowLimit };
    return isBelowLimit;
  }
}

/**
 * Returns the ids that a reconcile must count among the deletes that it found: those that have a document, unless a
 * pending change is about to delete it.
 */
export async function selectOrphans(
  { partitions, documents }: Pick<DeleteGuardDependencies, 'partitions' | 'documents'>,
  deletes: PlannedDelete[],
): Promise<string[]> {
  if (deletes.length === 0) return [];
  const { state, unauthorized } = await inspectDeletes(partitions, deletes);
  const stored = await documents.get(
    unauthorized.map(({ id }) => id),
    false,
  );
  const isPending = (planned: InspectedDelete) =>
    needsOwnEvent(planned) ? planned.right === 'announced' : planned.right !== 'none';
  return unauthorized
    .filter((planned) => {
      const document = stored.get(planned.id);
      return document && (!isPending(planned) || isProtected(state, planned, document.version));
    })
    .map(({ id }) => id);
}
