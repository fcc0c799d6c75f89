import type { Outcome, Render } from '../document/entry.ts';
import { currentOutcomes } from '../grid-listener/current-outcomes.ts';
import type { Grid, ScanCursor } from '../grid-listener/grid.ts';
import type { SourceFidelity } from '../search-index/index-facts.ts';
import { ReplyTooLarge } from '../search-index/search-client.ts';
import { mergeCopies, ownOf, type StoredDocuments } from '../search-index/stored-documents.ts';
import { chunks } from '../support/batches.ts';
import type { MemoryAccount } from '../support/memory-budget.ts';
import { MAX_CHUNK_BYTES, ReadBudget } from '../support/read-budget.ts';
import { type Judged, judge, type Verdict } from './verdict.ts';

/** An index this small is remembered whole, which spares a new one all look-ups. */
const REMEMBERED_IDS = 10_000;
/** The grid's pages are gathered whole until they hold this many, so that its cursor fits. */
const IDS_PER_LOOK_UP = 4000;
const MOST_IDS_PER_QUERY = 5000;
/** Where few keys match, so that the scan's progress is still seen. */
const PAGES_PER_LOOK_UP = 100;
/** A walk holds the page that it compares, and the next one. */
const PAGES_IN_MEMORY = 2;

export interface Sides {
  grid: Grid;
  render: Render;
  documents: StoredDocuments;
  /** Absent for `_verify`, whose memory is bounded by its limit on concurrent calls. */
  memory?: MemoryAccount;
}

/** Judges each outcome by its document as it is now, holding only a bounded part of the sources at a time. */
async function* judgeNow(
  documents: StoredDocuments,
  outcomes: Outcome[],
  fidelity: SourceFidelity,
): AsyncGenerator<Judged[]> {
  const unpaired = new Map(outcomes.map((outcome) => [outcome.id, outcome]));
  for await (const part of documents.getInParts([...unpaired.keys()], !fidelity.presenceOnly)) {
    const stored = new Map(part.map((document) => [document.id, document]));
    const paired = part.map(({ id }) => unpaired.get(id) as Outcome);
    for (const { id } of part) unpaired.delete(id);
    yield judge(paired, (id) => stored.get(id), fidelity);
  }
  yield judge([...unpaired.values()], () => undefined, fidelity);
}

/** Looks some ids up on both sides, as they are now, and judges each. */
export async function* judgeIds({ grid, render, documents }: Sides, ids: string[], fidelity: SourceFidelity) {
  for await (const outcomes of currentOutcomes(grid, render, ids))
    for await (const part of judgeNow(documents, outcomes, fidelity)) yield* part;
}

/** The ids, within the river's keys, of the documents that a routing has put out of the river's reach. */
export async function* routedIds({ grid, documents }: Sides): AsyncGenerator<string[]> {
  for await (const page of documents.unreachable()) yield ownOf(page, grid).map(({ id }) => id);
}

/** One look at both sides, a page at a time: first each document of the index, then each key of the grid. */
export class Comparison {
  /** Documents walked so far that are outside the river's keys. */
  foreign = 0;
  private remembered: Set<string> | undefined;
  private readonly sides: Sides;
  private readonly fidelity: SourceFidelity;
  private readonly looksSourcesUp: boolean;

  private constructor(sides: Sides, fidelity: SourceFidelity, looksSourcesUp: boolean) {
    this.sides = sides;
    this.fidelity = fidelity;
    this.looksSourcesUp = looksSourcesUp;
  }

  /**
   * Sources come quickest with the walk's pages. If a page proves too large, `use` runs once more, on a
   * comparison that looks them up in parts.
   */
  static run<T>(
    sides: Sides,
    fidelity: SourceFidelity,
    use: (comparison: Comparison) => Promise<T>,
  ): Promise<T> {
    return use(new Comparison(sides, fidelity, false)).catch((error) =>
      error instanceof ReplyTooLarge ? use(new Comparison(sides, fidelity, true)) : Promise.reject(error),
    );
  }

  /**
   * All of it, or the documents that `range` finds. `onRight` sees the source of each document that is right, and
   * `onOutcomes` all that the entries make.
   */
  async *walkIndex(
    range?: object,
    onRight?: (source: Buffer) => void,
    onOutcomes?: (outcomes: Outcome[]) => Promise<void>,
  ): AsyncGenerator<Record<Verdict, string[]>> {
    const { sides, fidelity } = this;
    const { grid, render, documents, memory } = sides;
    using pages = memory?.createReservation('pages');
    using budget = memory && new ReadBudget(memory.createReservation('batches'));
    // A blocked index keeps its pages for as long as it is blocked, so no walk waits for that pool. Without a
    // reservation, the pages hold only ids, and the sources are looked up for one chunk of values at a time.
    const looksSourcesUp =
      this.looksSourcesUp ||
      (pages !== undefined && !fidelity.presenceOnly && !pages.tryGrow(PAGES_IN_MEMORY * MAX_CHUNK_BYTES));
    this.remembered = range ? undefined : new Set();
    const withSource = !fidelity.presenceOnly && !looksSourcesUp;
    for await (const page of documents.walk(withSource, range, fidelity.fingerprints !== undefined)) {
      pages?.resize(PAGES_IN_MEMORY * page.reduce((sum, { source }) => sum + (source?.length ?? 0), 0));
      const own = ownOf(page, grid);
      const walked = mergeCopies(own);
      this.foreign += page.length - own.length;
      for (const id of walked.keys()) this.remembered?.add(id);
      if (this.remembered && this.remembered.size > REMEMBERED_IDS) this.remembered = undefined;
      const found: Record<Verdict, string[]> = {
        right: [],
        present: [],
        missing: [],
        stale: [],
        unwanted: [],
        orphaned: [],
        failed: [],
      };
      const sort = ({ outcome, verdict }: Judged) => {
        found[verdict].push(outcome.id);
        if (verdict === 'right' && outcome.action === 'index') onRight?.(outcome.source);
      };
      for await (const outcomes of currentOutcomes(grid, render, [...walked.keys()], budget)) {
        if (looksSourcesUp)
          for await (const part of judgeNow(documents, outcomes, fidelity)) part.forEach(sort);
        else (await judge(outcomes, (id) => walked.get(id), fidelity)).forEach(sort);
        await onOutcomes?.(outcomes);
      }
      yield found;
    }
  }

  /** The keys that have no document, whether or not they should. At each yield, `cursor` is past those scanned. */
  async *scanGrid(cursor?: ScanCursor): AsyncGenerator<{ scanned: number; lacking: string[] }> {
    let [ids, pages]: [string[], number] = [[], 0];
    for await (const page of this.sides.grid.scan(cursor)) {
      for (const id of page) ids.push(id);
      if (ids.length < IDS_PER_LOOK_UP && ++pages < PAGES_PER_LOOK_UP) continue;
      yield await this.lookUp(ids);
      [ids, pages] = [[], 0];
    }
    if (ids.length > 0) yield await this.lookUp(ids);
  }

  private async lookUp(ids: string[]) {
    const { remembered, sides } = this;
    if (remembered) return { scanned: ids.length, lacking: ids.filter((id) => !remembered.has(id)) };
    const lacking: string[][] = [];
    for (const chunk of chunks(ids, MOST_IDS_PER_QUERY)) lacking.push(await sides.documents.lacking(chunk));
    return { scanned: ids.length, lacking: lacking.flat() };
  }
}
