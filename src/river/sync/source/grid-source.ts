import { createHash } from 'node:crypto';
import { type IdChange, relatedChange } from '../../../change-map/change.ts';
import type { ChangeMap } from '../../../change-map/change-map.ts';
import type { Claim } from '../../../change-map/claims.ts';
import type { Render } from '../../../document/entry.ts';
import type { ReadRelated } from '../../../document/lookup/related-key.ts';
import { currentOutcomes } from '../../../grid-listener/current-outcomes.ts';
import type { Feed, FeedHandler, Grid, GridContext, GridType } from '../../../grid-listener/grid.ts';
import { RelatedKeys } from '../../../grid-listener/related-keys.ts';
import { coverRemovedKeys } from '../../../grid-listener/removed-keys.ts';
import { escapeIllFormedKeys } from '../../../grid-listener/well-formed-ids.ts';
import { Pass, type PassOptions, type PassResult } from '../../../reconcile/pass.ts';
import type { TargetParts } from '../../../reconcile/reconciler.ts';
import { chunks } from '../../../support/batches.ts';
import type { ReadBudget } from '../../../support/read-budget.ts';
import type { Decision } from '../../../writer/decision.ts';
import type { Definition } from '../../definition/definition.ts';
import { withDeleteGrace } from './delete-grace.ts';
import type { Resolved, Source, SubmittedRequest, TargetMaps } from './source.ts';

const IDS_PER_SCRIPT = 500;

/** The grid holds the truth, so an event or a request is only a hint to read an id again. */
export class GridSource implements Source {
  readonly pending = 'ids';
  readonly grid: Grid;
  readonly readRelated: ReadRelated;
  /** `grid` without the key patterns that earlier revisions had. */
  private readonly currentKeys: Grid;
  private readonly related: RelatedKeys;
  private readonly hasLookups: boolean;
  readonly definition: Definition;
  private readonly type: GridType;

  constructor(definition: Definition, type: GridType, context: GridContext) {
    this.definition = definition;
    this.type = type;
    const { source, targets } = definition;
    const patterns = targets.flatMap(({ relations }) => relations.patterns);
    this.hasLookups = patterns.length > 0;
    const relatedKeys = patterns.map(({ glob }) => glob);
    this.currentKeys = escapeIllFormedKeys(type.open(source, { ...context, relatedKeys }));
    this.grid = coverRemovedKeys(this.currentKeys, definition.removedKeys);
    // The river's `keyType` speaks of its own cache.
    const open = (from: string) =>
      escapeIllFormedKeys(
        type.open({ ...source, [type.cacheSetting as string]: from, keyType: 'auto' }, context),
      );
    const caches = [...new Set(patterns.flatMap(({ from }) => from ?? []))];
    this.related = new RelatedKeys(this.grid, new Map(caches.map((from) => [from, open(from)])), (name) =>
      targets.some(({ relations }) => relations.reads(name)),
    );
    this.readRelated = this.related.read;
  }

  fingerprint(): string {
    const identity = [this.definition.type, this.type.identity(this.definition.source)];
    return createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16);
  }

  subscribe(handler: FeedHandler): Promise<Feed> {
    return (this.hasLookups ? this.related : this.grid).subscribe(handler);
  }

  /** A key goes before an id that is spelled the same, and the ids of the main index before those of an output. */
  resolve(text: string): Resolved {
    const related = this.related.namesOf(text);
    if (this.currentKeys.covers(text)) return { key: text, related };
    const keys = related.length > 0 ? [] : this.definition.targets.map(({ index }) => index.ids?.keyOf(text));
    return { key: [...keys, text].find((key) => key !== undefined && this.grid.covers(key)), related };
  }

  documentOf(): undefined {
    return undefined;
  }

  /** A delete counts as announced, like an event of the feed. An overflow is a gap, so no request is lost. */
  async accept(requests: SubmittedRequest[], targets: TargetMaps[]) {
    for (const { partitions } of targets) {
      const states = await partitions.inspect();
      const changesOf = ({ id, op }: SubmittedRequest): IdChange[] => {
        const { key = id, related } = this.resolve(id);
        return [[key, op], ...related.map(relatedChange)];
      };
      for (const chunk of chunks(requests, IDS_PER_SCRIPT))
        await partitions.markLive(chunk.flatMap(changesOf), states);
    }
    return { superseded: 0, coalesced: 0 };
  }

  decide(claim: Claim, map: ChangeMap, render: Render, budget: ReadBudget): AsyncIterable<Decision[]> {
    return this.definition.source.preset === 'spring-data'
      ? withDeleteGrace((ids) => this.decideNow(ids, render, budget), claim, map)
      : this.decideNow(claim.ids, render, budget);
  }

  /** Without events, any entry may have changed since the last pass, as after a gap. */
  reconcile(target: TargetParts, options: PassOptions): Promise<PassResult> {
    const rewrite = options.rewrite || this.definition.source.feed === 'scan';
    return new Pass({ ...target, grid: this.grid }, { ...options, rewrite }).run();
  }

  async readOne(id: string) {
    const whyNone = "the id is outside the river's keys";
    if (this.grid.covers(id))
      for await (const [reading] of this.grid.read([id])) if (reading) return { reading, whyNone };
    return { whyNone };
  }

  howToRebuild(river: string): string {
    return `POST this document to /_river/${river}/_reindex to build a new one`;
  }

  /** A reconcile follows each revision, and brings every target up to it. */
  revisionWarnings(): string[] {
    return [];
  }

  /** The entries stay in the grid, so nothing can be lost. */
  async checkRemoval(): Promise<void> {}

  async close(): Promise<void> {
    await Promise.all([this.grid.close(), this.related.close()]);
  }

  private async *decideNow(ids: string[], render: Render, budget: ReadBudget): AsyncGenerator<Decision[]> {
    const { grid } = this;
    const covered = ids.filter((id) => grid.covers(id));
    if (covered.length < ids.length)
      yield ids.filter((id) => !grid.covers(id)).map((id) => ({ id, action: 'leave' }));
    yield* currentOutcomes(grid, render, covered, budget);
  }
}
