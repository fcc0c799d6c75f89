import { removeMap } from '../../change-map/map-scripts.ts';
import { OwnedIndex } from '../../search-index/owned-index.ts';
import type { Services } from '../sync/services.ts';
import { mapTagsOf, scopeOf } from '../sync/state-names.ts';
import { definitionIfValid, type GenerationRecord, type Leftover, type RiverRecord } from './record.ts';

const runningIn = (record?: RiverRecord) =>
  [record?.current, record?.rebuild].filter((each) => each !== undefined);
const keptIn = (record?: RiverRecord) => [...runningIn(record), ...(record?.previous ?? [])];

export function targetsOf(
  river: string,
  generation: GenerationRecord,
  action: Leftover['action'],
): Leftover[] {
  return (definitionIfValid(river, generation)?.targets ?? []).map(
    ({ index: { index, partitions, hasLineage } }) => ({
      generation: generation.id,
      index,
      partitions,
      ...(hasLineage && { hasLineage }),
      action,
    }),
  );
}

const findAmong = (river: string, generations: GenerationRecord[], { generation, index }: Leftover) =>
  generations
    .filter(({ id }) => id === generation)
    .flatMap((each) => targetsOf(river, each, 'keep'))
    .find((target) => target.index === index);

const losesLineage = (leftover: Leftover, kept: Leftover | undefined) =>
  leftover.hasLineage && !kept?.hasLineage;

/** What a change of the record puts out of use. Only an unfinished `_reindex` and a pruned generation lose their indices. */
export function leftoversOf(
  river: string,
  before: RiverRecord | undefined,
  after: RiverRecord | undefined,
): Leftover[] {
  return keptIn(before).flatMap((generation) => {
    const ran = runningIn(before).includes(generation);
    const isUnwanted = ran
      ? generation === before?.rebuild && before.rebuild.kind === 'reindex'
      : after !== undefined;
    return targetsOf(river, generation, isUnwanted ? 'drop' : 'release').flatMap((target): Leftover[] => {
      const kept = findAmong(river, keptIn(after), target);
      if (!kept) return [target];
      const stops = ran && !findAmong(river, runningIn(after), target);
      return stops || losesLineage(target, kept) ? [{ ...target, action: 'keep' }] : [];
    });
  });
}

/** Spares what the river, as `record` has it now, uses again. Safe to repeat. */
export async function removeLeftover(
  { search, store }: Pick<Services, 'search' | 'store'>,
  river: string,
  record: RiverRecord | undefined,
  leftover: Leftover,
): Promise<void> {
  const { generation, index, action } = leftover;
  const owned = new OwnedIndex(
    search,
    { index, adopt: false },
    { namespace: store.namespace, river, generation },
  );
  const kept = findAmong(river, keptIn(record), leftover);
  if (action !== 'keep' && !kept) await owned[action]();
  // The document does not tell whether there are fingerprints, or results from an earlier one.
  if (!kept || losesLineage(leftover, kept)) await owned.auxiliaries.lineageSetup.drop();
  if (!record) await owned.auxiliaries.resultSetup.drop();
  if (findAmong(river, runningIn(record), leftover)) return;
  const { entries, related } = mapTagsOf(scopeOf(river, generation), leftover);
  for (const tag of [...entries, related]) await removeMap(store, tag);
}
