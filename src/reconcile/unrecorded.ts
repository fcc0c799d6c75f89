import { isDeepStrictEqual } from 'node:util';
import type { Outcome } from '../document/entry.ts';
import { recordedNames } from '../document/lookup/relations.ts';
import type { LineageIndex } from '../search-index/lineage-index.ts';

/** The ids whose lineage records would let a later change miss their documents, or a sweep take their results, however right those are now. */
export async function unrecordedAmong(lineage: LineageIndex, outcomes: Outcome[]): Promise<string[]> {
  // To mark one that lacks a required key would delete it before the orphans are counted.
  const kept = outcomes.filter((each) => each.action === 'index');
  const records = await lineage.get(kept.map(({ id }) => id));
  const differs = (outcome: (typeof kept)[number]) => {
    const { related = [], routings = [], results } = records.get(outcome.id) ?? {};
    const { routing } = outcome;
    return (
      !isDeepStrictEqual(related, recordedNames(outcome)) ||
      !isDeepStrictEqual(results, outcome.results) ||
      (routing !== undefined && !routings.includes(routing))
    );
  };
  return kept.filter(differs).map(({ id }) => id);
}
