import type { Outcome, Render } from '../document/entry.ts';
import { currentOutcomes } from '../grid-listener/current-outcomes.ts';
import type { Grid } from '../grid-listener/grid.ts';
import type { OwnedIndex } from '../search-index/owned-index.ts';
import { ownOf } from '../search-index/stored-documents.ts';
import { exceedsShare } from './hold-rule.ts';

const MIN_SAMPLE_SIZE = 200;
const MAX_SAMPLE_SIZE = 2000;
/** A smaller `maxDeleteShare` needs a larger sample: one that would have this many deletes at that share. */
const DELETES_AT_LIMIT = 30;
/** A share at the limit is taken for one below it in about 3 of 100,000 samples. */
const Z_SCORE = 4;

export interface DeleteSample {
  /** The sample is the whole index. */
  isComplete: boolean;
  /** The sampled documents within the river's keys. */
  documentCount: number;
  /** Those of them that a reconcile would or might delete. */
  deleteCount: number;
}

export interface SampleDependencies {
  grid: Grid;
  render: Render;
  index: Pick<OwnedIndex, 'documents' | 'describe'>;
  refresh(): Promise<void>;
  /** Identifies the source that the river document names now. */
  fingerprint: string;
  maxDeleteShare: number;
}

/** A render stops at a cached module that has no result yet, and the writer's run of that module may drop the entry. */
const mayBeDeleted = ({ action, lacksResult }: Outcome) =>
  action === 'delete' || (action === 'fail' && lacksResult);

/** Returns the upper end of the Wilson score interval for a proportion. */
function computeUpperBound(successCount: number, trialCount: number): number {
  if (trialCount === 0) return 1;
  const zSquared = Z_SCORE ** 2;
  const margin = Z_SCORE * Math.sqrt(successCount * (1 - successCount / trialCount) + zSquared / 4);
  return (successCount + zSquared / 2 + margin) / (trialCount + zSquared);
}

/** Whether a full count would almost certainly not hold the deletes. See `shouldHold` for `sourceIsNew`. */
export function isClearlyBelowLimit(
  sample: DeleteSample,
  maxDeleteShare: number,
  sourceIsNew: boolean,
): boolean {
  const { isComplete, documentCount, deleteCount } = sample;
  if (sourceIsNew && deleteCount === documentCount) return false;
  if (isComplete) return !exceedsShare(deleteCount, documentCount, maxDeleteShare);
  return computeUpperBound(deleteCount, documentCount) <= maxDeleteShare;
}

/** Renders a random sample of the index's documents from the grid, and returns whether few enough would be deleted. */
export async function checkSample(dependencies: SampleDependencies): Promise<boolean> {
  const { grid, render, index, fingerprint, maxDeleteShare } = dependencies;
  const [metadata] = await Promise.all([index.describe(), dependencies.refresh()]);
  // The index records a hold that the change map has lost.
  if (!metadata || metadata.stamp?.holding) return false;
  const size = Math.min(
    MAX_SAMPLE_SIZE,
    Math.max(MIN_SAMPLE_SIZE, Math.ceil(DELETES_AT_LIMIT / maxDeleteShare)),
  );
  const documents = await index.documents.sampleDocuments(size + 1);
  const ids = [...new Set(ownOf(documents, grid).map(({ id }) => id))];
  let deleteCount = 0;
  for await (const outcomes of currentOutcomes(grid, render, ids))
    deleteCount += outcomes.filter(mayBeDeleted).length;
  const sample = { isComplete: documents.length <= size, documentCount: ids.length, deleteCount };
  return isClearlyBelowLimit(sample, maxDeleteShare, metadata.stamp?.source !== fingerprint);
}
