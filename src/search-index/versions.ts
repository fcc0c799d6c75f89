import { IndexRefused } from './index-spec.ts';
import { ownOf, type StoredDocuments } from './stored-documents.ts';

/** The version counter is never raised to this or higher, since Redis scripts count in doubles. */
export const VERSION_LIMIT = 2 ** 53 - 2 ** 40;

/** OpenSearch cannot sort or filter by `_version`, so the check reads a sample of the documents. */
const SAMPLE_SIZE = 2000;
const MAX_SCANNED_DOCUMENTS = 100_000;

/**
 * Throws IndexRefused if a sample of the documents within `keys` has a version that no write of the river can
 * exceed. Monstache leaves versions near 7e18. `documents` must have been refreshed.
 */
export async function checkVersions(
  index: string,
  documents: StoredDocuments,
  keys: { covers(id: string): boolean },
): Promise<void> {
  let [sampledCount, scannedCount] = [0, 0];
  for await (const page of documents.walk(false, undefined, true)) {
    const sample = ownOf(page, keys);
    const unwritable = sample.find(({ version = 0 }) => version >= VERSION_LIMIT);
    if (unwritable) {
      throw new IndexRefused(
        `The document ${JSON.stringify(unwritable.id)} of "${index}" has a version near ${unwritable.version?.toExponential(1)}, as Monstache and other writers with external versions leave them. The river's versions stay below ${VERSION_LIMIT.toExponential(1)}, so each of its writes would conflict`,
        `Name a new index, which the river creates and loads. Or copy "${index}" with the search server's POST /_reindex, which resets the versions, and adopt the copy.`,
      );
    }
    sampledCount += sample.length;
    scannedCount += page.length;
    if (sampledCount >= SAMPLE_SIZE || scannedCount >= MAX_SCANNED_DOCUMENTS) return;
  }
}
