/** A takeover scans a window again, and its ids are in memory. */
const WINDOW_KEYS = 20_000;
/** A slow or throttled scan must not keep the writers waiting. */
const WINDOW_MS = 500;
/** Smaller documents gain less at the search server than the sorting costs here. */
const LEAST_DOCUMENT_BYTES = 400;

type Pages = AsyncIterable<{ scanned: number; lacking: string[] }> | never[];

/**
 * Gathers the ids that a scan finds lacking into sorted windows. Keys that are neighbours tend to have similar values,
 * which the search server indexes faster. The first page goes alone, so that the server maps its fields meanwhile.
 */
export async function* inKeyOrder(
  pages: Pages,
  afterPage: (scanned: number) => Promise<void>,
  /** As far as that is known. */
  documentBytes: () => number | undefined,
): AsyncGenerator<string[]> {
  let window: string[] = [];
  let endsAt = 0;
  for await (const { scanned, lacking } of pages) {
    await afterPage(scanned);
    window = window.concat(lacking);
    // Where the index has most documents, there is little to sort.
    const pays = lacking.length > scanned / 2 && (documentBytes() ?? Infinity) >= LEAST_DOCUMENT_BYTES;
    if (pays && window.length < WINDOW_KEYS && performance.now() < endsAt) continue;
    yield pays ? window.sort() : window;
    [window, endsAt] = [[], performance.now() + WINDOW_MS];
  }
  if (window.length > 0) yield window.sort();
}
