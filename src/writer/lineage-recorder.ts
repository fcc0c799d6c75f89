import type { ChangeMap } from '../change-map/change-map.ts';
import type { Claim } from '../change-map/claims.ts';
import type { Outcome } from '../document/entry.ts';
import { recordedNames } from '../document/lookup/relations.ts';
import { fingerprintOf } from '../search-index/fingerprints.ts';
import { isEmpty, type LineageIndex, type LineageRecord } from '../search-index/lineage-index.ts';
import type { RoutedDocuments } from '../search-index/routed-documents.ts';
import { basisIn } from '../search-index/write-identity.ts';
import type { Decision } from './decision.ts';

export interface Recorded {
  /** The ids that a later claim has recorded, with its version. This claim must not write them. */
  overtaken: Map<string, number>;
  /** In a routed index, where else each id may have a copy. */
  staleRoutings: Map<string, string[]>;
}

type Wanted = Omit<LineageRecord, 'version'>;

function recordFor(outcome: Outcome, basis: string | undefined): Wanted {
  const { source, routing } =
    outcome.action === 'index' ? outcome : { source: undefined, routing: undefined };
  return {
    related: recordedNames(outcome),
    routings: routing === undefined ? [] : [routing],
    results: outcome.results,
    fingerprint: basis && source && fingerprintOf(basis, source),
  };
}

/** A writer's side of the lineage index. */
export class LineageRecorder {
  private readonly lineage: Pick<LineageIndex, 'update'>;
  private readonly map: ChangeMap;
  /** Only for a routed index. */
  private readonly routed: Pick<RoutedDocuments, 'routingsOf'> | undefined;
  /** Whether the target needs records even without fingerprints. */
  private readonly isRequired: boolean;

  constructor(
    lineage: Pick<LineageIndex, 'update'>,
    map: ChangeMap,
    routed: Pick<RoutedDocuments, 'routingsOf'> | undefined,
    isRequired: boolean,
  ) {
    this.lineage = lineage;
    this.map = map;
    this.routed = routed;
    this.isRequired = isRequired;
  }

  appliesTo(claim: Claim): boolean {
    return this.isRequired || basisIn(claim.index) !== undefined;
  }

  /** Before their documents are sent, and also where there is none to send. Each id must fit an index. */
  async record(claim: Claim, decisions: Decision[]): Promise<Recorded> {
    const recorded: Recorded = { overtaken: new Map(), staleRoutings: new Map() };
    const wanted = new Map<string, Wanted>();
    const basis = basisIn(claim.index);
    for (const decision of decisions) {
      if (decision.action === 'leave' || decision.action === 'postpone') continue;
      const record = recordFor(decision as Outcome, basis);
      // Or each reconcile would write a record for every entry that the query leaves out.
      if (!isEmpty(record) || !claim.isLoad(decision.id)) wanted.set(decision.id, record);
    }
    const ids = [...wanted.keys()];
    const mayBeIndexed = ids.filter((id) => !claim.isLoad(id));
    // The copies of an adopted index, those that someone else wrote, and all if the lineage was lost.
    const found = await this.routed?.routingsOf(mayBeIndexed);
    const { version } = claim;
    await this.lineage.update(
      ids,
      (id, old) => {
        if (old && old.version > version) return void recorded.overtaken.set(id, old.version);
        const record = { version, ...(wanted.get(id) as Wanted) };
        if (!found) return record;
        const stale = [...new Set([...(old?.routings ?? []), ...(found.get(id) ?? [])])].filter(
          (each) => !record.routings.includes(each),
        );
        recorded.staleRoutings.set(id, stale);
        return { ...record, routings: [...stale, ...record.routings] };
      },
      mayBeIndexed.length === 0,
    );
    return recorded;
  }

  /** For routings whose deletes the index has confirmed. One stays while a late request may put a copy back. */
  async forget(claim: Claim, deleted: Map<string, string[]>): Promise<void> {
    // An id of a direct claim may be in an earlier batch too, whose fate is open.
    if (claim.direct || deleted.size === 0) return;
    const known = await this.map.lookUp([...deleted.keys()]);
    await this.lineage.update(
      known.filter(({ awaitsRecheck }) => !awaitsRecheck).map(({ id }) => id),
      (id, record) =>
        record?.version === claim.version
          ? { ...record, routings: record.routings.filter((each) => !deleted.get(id)?.includes(each)) }
          : undefined,
    );
  }
}
