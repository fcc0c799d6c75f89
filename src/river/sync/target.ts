import type { ChangeMap } from '../../change-map/change-map.ts';
import type { Partitions } from '../../change-map/partitions.ts';
import { sharedRefresh } from '../../change-map/shared-refresh.ts';
import type { Render } from '../../document/entry.ts';
import { allWatches, type FieldWatch } from '../../search-index/field-watch.ts';
import { chosenFields, NumericTextWatch } from '../../search-index/numeric-text-watch.ts';
import type { IndexRole, OwnedIndex } from '../../search-index/owned-index.ts';
import { readTargetHistories } from '../../search-index/shard-history.ts';
import { TruncationWatch } from '../../search-index/truncation-watch.ts';
import { identityFor } from '../../search-index/write-identity.ts';
import type { MemoryAccount } from '../../support/memory-budget.ts';
import { shareRuns } from '../../support/waiting.ts';
import { LocalWriters } from '../../writer/local-writers.ts';
import type { TargetDefinition } from '../definition/definition.ts';

/** One index with its pipeline, and a change map for each partition. */
export class Target {
  readonly name: string;
  readonly writers: LocalWriters;
  /** For `_flush` and the reconciles that it starts, since callers must not set the index's refresh rate. */
  readonly refresh: () => Promise<void>;
  readonly definition: TargetDefinition;
  readonly index: OwnedIndex;
  /** It asks no model and runs no cached module, so comparing costs nothing. */
  readonly render: Render;
  /** For a writer's term. It makes and stores the results that are missing. */
  readonly renderToWrite: (term: AbortSignal) => Render;
  readonly partitions: Partitions;
  /** It changes when a rebuild is swapped in. */
  readonly indexRole: () => IndexRole;
  readonly memory: MemoryAccount;

  constructor(
    definition: TargetDefinition,
    index: OwnedIndex,
    render: Render,
    renderToWrite: (term: AbortSignal) => Render,
    partitions: Partitions,
    indexRole: () => IndexRole,
    memory: MemoryAccount,
  ) {
    this.definition = definition;
    this.index = index;
    this.render = render;
    this.renderToWrite = renderToWrite;
    this.partitions = partitions;
    this.indexRole = indexRole;
    this.memory = memory;
    this.name = definition.index.index;
    this.writers = new LocalWriters(partitions);
    this.refresh = sharedRefresh(partitions.maps[0] as ChangeMap, () => index.documents.refresh());
  }

  /** Makes sure that the index exists, and throws if it is closed or red. Another index or shard history is a gap. */
  readonly ensureIndex = shareRuns(async () => {
    const facts = await this.index.ensure(this.indexRole());
    const histories = await readTargetHistories(this.index.client, this.index.writeAlias, facts);
    await this.partitions.noteIndex(
      identityFor(facts),
      facts.recheckMs,
      Object.values(histories.historyDigests),
    );
    return { ...facts, ...histories };
  });

  /** A new one for each term, since what an earlier one reported may have been lost with the map. */
  watchFields(): FieldWatch {
    const mappings = async () => (await this.index.describe())?.mappings;
    const map = this.partitions.maps[0] as ChangeMap;
    return allWatches(
      new TruncationWatch(mappings, (fields) => map.noteTruncated(fields)),
      new NumericTextWatch(chosenFields(this.definition.index), mappings, (fields) =>
        map.noteNumericTexts(fields),
      ),
    );
  }
}
