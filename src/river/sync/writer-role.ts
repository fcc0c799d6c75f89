import type { Logger } from 'pino';
import type { ChangeMap } from '../../change-map/change-map.ts';
import { Claims } from '../../change-map/claims.ts';
import { Fenced } from '../../change-map/map-scripts.ts';
import type { Counters } from '../../counters/counters.ts';
import { DeleteGuard } from '../../delete-guard/delete-guard.ts';
import { checkSample } from '../../delete-guard/sample.ts';
import type { Barriers } from '../../grid-listener/barriers.ts';
import type { NewEvent } from '../../history/event.ts';
import { problemRecorder } from '../../history/recorded-problems.ts';
import { bulkTarget } from '../../search-index/bulk.ts';
import type { LineageIndex } from '../../search-index/lineage-index.ts';
import { RoutedDocuments } from '../../search-index/routed-documents.ts';
import { type Problem, problemOf } from '../../support/problem.ts';
import { ProblemTracker } from '../../support/problem-tracker.ts';
import { pause } from '../../support/waiting.ts';
import { Expander } from '../../writer/expander.ts';
import { LineageRecorder } from '../../writer/lineage-recorder.ts';
import { Writer } from '../../writer/writer.ts';
import { Candidate, type Holder, type Role } from '../../writer-election/candidate.ts';
import type { Group } from '../../writer-election/group.ts';
import type { Term } from '../../writer-election/term.ts';
import type { ListenerRole } from './listener-role.ts';
import { requireGrid, type Source } from './source/source.ts';
import type { Target } from './target.ts';

const FAILED_TERMS_BEFORE_REPORTING = 3;
const SHORT_TERM_MS = 10_000;
const REPORT_MS = 2000;

export interface WriterRoleParts {
  group: Group;
  listening: Pick<ListenerRole, 'leader' | 'isFit' | 'isUnfit' | 'hearsEmptyings'>;
  source: Source;
  barriers: Barriers;
  counters: Counters;
  record(event: NewEvent): void;
  observeBulk(ms: number): void;
  log: Logger;
  /** Aborts when the generation stops. */
  signal: AbortSignal;
}

export interface WriterReport {
  fit: boolean;
  problem: Problem | undefined;
}

/** This sidecar's candidacy to work one change map: to write a partition, or to expand the related keys. */
export class WriterRole implements Role<WriterReport> {
  readonly candidate: Candidate<WriterReport>;
  private readonly partition: number;
  private readonly problems: ProblemTracker;
  private noteProblem: ReturnType<typeof problemRecorder> | undefined;
  private failedTerms = 0;
  private readonly target: Target;
  private readonly map: ChangeMap;
  private readonly parts: WriterRoleParts;

  constructor(target: Target, map: ChangeMap, parts: WriterRoleParts) {
    this.target = target;
    this.map = map;
    this.parts = parts;
    // The related keys go with the first partition.
    this.partition = Math.max(0, target.partitions.entryMaps.indexOf(map));
    this.candidate = new Candidate(parts.group, this.map.scripts.leaseKey, this);
    this.problems = new ProblemTracker(parts.log.child({ index: target.name }), () => {
      this.noteProblem?.(this.problems.current);
      this.candidate.term?.announce();
    });
  }

  /** The first partition goes with the listener, whose reconcile can then hand it ids directly. */
  wantsLease(holder: Holder<WriterReport> | undefined): boolean {
    const { group, listening } = this.parts;
    if (!listening.isFit) return false;
    if (holder?.report.fit === false) return true;
    // Two processes with one node id would take it from each other without end.
    if (holder?.node === group.nodeId) return false;
    const { leader } = listening;
    return leader !== undefined && group.nodeFor(this.partition, leader) === group.nodeId;
  }

  rank(): number {
    return this.wantsLease(undefined) ? 0 : 1;
  }

  report(): WriterReport {
    return { fit: !this.parts.listening.isUnfit, problem: this.problems.current };
  }

  async serve(term: Term): Promise<void> {
    const { partitions, name: index } = this.target;
    this.noteProblem = problemRecorder((event) => this.parts.record({ ...event, index }), term.signal);
    const began = performance.now();
    const working = this.map === partitions.relatedMap ? this.expand(term) : this.write(term);
    const error = await working.catch((cause: unknown) => cause);
    const failedAtOnce =
      error && !(error instanceof Fenced) && term.valid && performance.now() - began < SHORT_TERM_MS;
    this.failedTerms = failedAtOnce ? this.failedTerms + 1 : 0;
    if (this.failedTerms >= FAILED_TERMS_BEFORE_REPORTING) await this.reportRefusals(error);
    this.problems.current = undefined;
    if (error) throw error;
  }

  private expand(term: Term): Promise<void> {
    const { definition, index, partitions, ensureIndex } = this.target;
    return new Expander({
      claims: new Claims(this.map, term.token),
      term,
      partitions,
      lineage: index.lineage as LineageIndex,
      ensureIndex,
      restMs: definition.index.bulkFlushInterval * 1000,
      problems: this.problems,
    }).run();
  }

  private write(term: Term): Promise<void> {
    const { writers } = this.target;
    const writer = this.writerFor(term);
    writers.add(this.map, writer);
    return writer.run().finally(() => writers.remove(this.map));
  }

  private writerFor(term: Term): Writer {
    const { source, counters, observeBulk } = this.parts;
    const { definition, index, partitions } = this.target;
    const render = this.target.renderToWrite(term.signal);
    const settings = definition.index;
    const { documents, lineage } = index;
    const routed = documents instanceof RoutedDocuments ? documents : undefined;
    return new Writer({
      claims: new Claims(this.map, term.token),
      term,
      source,
      render,
      deleteGuard: this.createDeleteGuard(),
      lineage: new LineageRecorder(index.auxiliaries.lineage, this.map, routed, lineage !== undefined),
      gaps: partitions.gaps,
      fieldWatch: this.target.watchFields(),
      bulk: bulkTarget(index.client, index.writeAlias, settings),
      limits: {
        ...settings,
        // A live change must not wait behind thousands of texts.
        bulkSize: Math.min(settings.bulkSize, render.mostAtOnce ?? Infinity),
        restMs: settings.bulkFlushInterval * 1000,
        docsPerSecond: (settings.maxDocsPerSecond ?? Infinity) / settings.partitions,
      },
      counters,
      problems: this.problems,
      memory: this.target.memory,
      observeBulk,
    });
  }

  private createDeleteGuard(): DeleteGuard {
    const { source, barriers, listening } = this.parts;
    const { index, partitions, render, refresh } = this.target;
    const fingerprint = source.fingerprint(index.owner.generation);
    const { maxDeleteShare } = source.definition.reconcile;
    return new DeleteGuard({
      partitions,
      documents: index.documents,
      barriers,
      detectsClears: () => listening.hearsEmptyings,
      checkSample: () =>
        checkSample({
          grid: requireGrid(source, 'The delete guard'),
          render,
          index,
          refresh,
          fingerprint,
          maxDeleteShare,
        }),
    });
  }

  /** The report lives in the lease, so that is kept for a while. */
  private async reportRefusals(error: unknown): Promise<void> {
    this.problems.set(problemOf(error, 'The change map cannot be worked', 'Check the state store.'));
    await pause(REPORT_MS, this.parts.signal);
  }
}
