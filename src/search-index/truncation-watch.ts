import { NumberFinder, type NumberKind } from '../document/number-finder.ts';
import { TimeSlice } from '../support/time-slice.ts';
import { leavesOf, type Mapping } from './mappings.ts';

/** Each kind, in as many fields as the server allows by default. */
const MOST_FINDINGS = 3000;
/** So many bytes take longer to read than the mapping takes to fetch. */
const WORTH_ASKING_BYTES = 256 * 1024;
const MOST_UNREAD_BYTES = 16 * 1024 * 1024;
const TYPES_THAT_ALTER: Record<NumberKind, string[]> = {
  fraction: ['long', 'integer', 'short', 'byte'],
  beyondFloat: ['float'],
  beyondDouble: ['float', 'double'],
};

const mayAlter = ({ type = '' }: Mapping) =>
  Object.values(TYPES_THAT_ALTER).some((types) => types.includes(type));

/**
 * Notices numbers that their field cannot hold, such as 7.5 in a `long`. The server takes them without a word, keeps
 * them in the source, and searches them cut short. Dynamic mapping picks the type by a field's first value.
 */
export class TruncationWatch {
  private readonly finder = new NumberFinder(MOST_FINDINGS);
  private unread = { sources: [] as Buffer[], bytes: 0 };
  private hasFieldAtRisk = false;
  private unchecked: [path: string, NumberKind][] = [];
  private readonly mappings: () => Promise<Mapping | undefined>;
  /** Gets the type of each such field. */
  private readonly report: (fields: Record<string, string>) => Promise<void>;

  constructor(
    mappings: () => Promise<Mapping | undefined>,
    report: (fields: Record<string, string>) => Promise<void>,
  ) {
    this.mappings = mappings;
    this.report = report;
  }

  /** For a document that the index holds, so that its fields are mapped by now. */
  readonly observe = (source: Buffer): void => {
    if (this.hasFieldAtRisk || this.unread.bytes > MOST_UNREAD_BYTES) this.read(source);
    else {
      this.unread.sources.push(source);
      this.unread.bytes += source.length;
    }
  };

  /**
   * Costs a request after a field's first such number, or in place of reading many bytes. What it cannot check is left
   * to the next call.
   */
  async check(): Promise<void> {
    await this.readUnlessNoFieldIsAtRisk();
    const findings = this.unchecked.splice(0);
    if (findings.length === 0) return;
    try {
      const fields = leavesOf((await this.mappings()) ?? {}).filter(([path, { type = '' }]) =>
        findings.some(([found, kind]) => found === path && TYPES_THAT_ALTER[kind].includes(type)),
      );
      if (fields.length > 0)
        await this.report(Object.fromEntries(fields.map(([path, { type }]) => [path, String(type)])));
    } catch {
      this.unchecked.push(...findings);
    }
  }

  private async readUnlessNoFieldIsAtRisk(): Promise<void> {
    const { sources, bytes } = this.unread;
    this.unread = { sources: [], bytes: 0 };
    const mappings = bytes >= WORTH_ASKING_BYTES && (await this.mappings().catch(() => undefined));
    if (mappings) this.hasFieldAtRisk ||= leavesOf(mappings).some(([, field]) => mayAlter(field));
    if (!mappings || this.hasFieldAtRisk) await new TimeSlice().map(sources, this.read);
  }

  private readonly read = (source: Buffer): void => {
    for (const finding of this.finder.newFindings(source)) this.unchecked.push(finding);
  };
}
