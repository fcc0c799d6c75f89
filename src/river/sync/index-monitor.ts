import { isDeepStrictEqual } from 'node:util';
import type { IndexWatch } from '../../search-index/index-watch.ts';
import type { EnsuredFacts } from '../../search-index/owned-index.ts';
import type { HistoryMetadata } from '../../search-index/shard-history.ts';
import { problemOf } from '../../support/problem.ts';
import type { ProblemTracker } from '../../support/problem-tracker.ts';
import { timings } from '../../support/timings.ts';
import { pause, untilNextBeat } from '../../support/waiting.ts';
import type { Term } from '../../writer-election/term.ts';
import type { Target } from './target.ts';

/** Keeps one target's index and aliases in place, for one term of the listener's lease. */
export class IndexMonitor {
  /** About the index, and about the search nodes that this sidecar excludes. */
  warnings: string[] = [];
  private facts: (EnsuredFacts & HistoryMetadata) | undefined;
  private readonly target: Target;
  private readonly indexWatch: IndexWatch;
  readonly problems: ProblemTracker;
  private readonly term: Pick<Term, 'signal' | 'announce'>;

  constructor(
    target: Target,
    indexWatch: IndexWatch,
    problems: ProblemTracker,
    term: Pick<Term, 'signal' | 'announce'>,
  ) {
    this.target = target;
    this.indexWatch = indexWatch;
    this.problems = problems;
    this.term = term;
  }

  async run(): Promise<void> {
    const { signal } = this.term;
    while (!signal.aborted) {
      try {
        if (!(await this.isUnchanged())) await this.ensureIndex();
      } catch {
        // Reported already.
      }
      this.publishWarnings();
      await pause(untilNextBeat(timings.indexCheckMs), signal);
    }
  }

  async ensureIndex(): Promise<EnsuredFacts> {
    this.facts = undefined;
    try {
      const facts = await this.target.ensureIndex();
      this.problems.clear();
      this.facts = facts;
      this.publishWarnings();
      return facts;
    } catch (error) {
      if (!this.term.signal.aborted)
        this.problems.set(problemOf(error, 'The index cannot be checked', 'Look at the search server.'));
      throw error;
    }
  }

  private publishWarnings(): void {
    const warnings = [
      this.facts?.warning ?? [],
      this.facts?.historyWarning ?? [],
      this.target.index.client.pool.listWarnings(),
    ].flat();
    if (isDeepStrictEqual(warnings, this.warnings)) return;
    this.warnings = warnings;
    this.term.announce();
  }

  private async isUnchanged(): Promise<boolean> {
    const { facts, target, indexWatch } = this;
    if (!facts) return false;
    const { writeAlias } = target.index;
    const answers = await Promise.all([
      indexWatch.isUnchanged(
        facts.uuid,
        target.indexRole().serving ? [writeAlias, target.name] : [writeAlias],
        facts.historyDigests[writeAlias],
      ),
      ...Object.entries(facts.auxiliaryUuids).map(([alias, uuid]) =>
        indexWatch.isUnchanged(uuid, [alias], facts.historyDigests[alias]),
      ),
    ]);
    return answers.every(Boolean);
  }
}
