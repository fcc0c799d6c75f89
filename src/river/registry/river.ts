import { crc32 } from 'node:zlib';
import { Counters } from '../../counters/counters.ts';
import { History } from '../../history/history.ts';
import { ResultIndex } from '../../search-index/result-index.ts';
import { type Problem, ProblemError, problemOf } from '../../support/problem.ts';
import { StoredResults } from '../../writer/stored-results.ts';
import { Generation } from '../sync/generation.ts';
import type { RebuildDuties } from '../sync/leader-duties.ts';
import type { ParentRiver } from '../sync/parent-river.ts';
import type { Services } from '../sync/services.ts';
import {
  after,
  checkFormat,
  definitionOf,
  type GenerationRecord,
  type RecordChange,
  type RiverRecord,
} from './record.ts';

/** Not one for each node id, as those change with every rollout. */
const COUNTER_SHARDS = 8;

/** What a river uses of the Registry. */
export interface RiverRecords {
  find(name: string, options: { orLastKnown: boolean }): Promise<unknown>;
  refreshIfPossible(name: string): Promise<void>;
  update(name: string, change: RecordChange): Promise<void>;
}

export type RebuildDutiesOf = (river: River, generation: Generation) => RebuildDuties;

/** A registered river on this sidecar. It runs the generations that its record names. */
export class River implements ParentRiver {
  readonly counters: Counters;
  readonly results: StoredResults;
  history: History;
  /** Why its record cannot be run here. */
  problem: Problem | undefined;
  private generations: Generation[] = [];
  private retiring: Promise<unknown> = Promise.resolve();
  readonly name: string;
  record: RiverRecord;
  private readonly services: Services;
  private readonly registry: RiverRecords;
  private readonly rebuildDutiesOf: RebuildDutiesOf;

  constructor(
    name: string,
    record: RiverRecord,
    services: Services,
    registry: RiverRecords,
    rebuildDutiesOf: RebuildDutiesOf,
  ) {
    this.name = name;
    this.record = record;
    this.services = services;
    this.registry = registry;
    this.rebuildDutiesOf = rebuildDutiesOf;
    this.counters = new Counters(services.store, name, String(crc32(services.group.nodeId) % COUNTER_SHARDS));
    this.results = new StoredResults(
      new ResultIndex(services.search, { namespace: services.store.namespace, river: name }),
    );
    this.history = this.openHistory(record);
  }

  get current(): Generation {
    const generation = this.generationOf(this.record.current);
    if (generation) return generation;
    const { cause, fix } = this.problem ?? {
      cause: `The river "${this.name}" has stopped`,
      fix: 'Register it again.',
    };
    throw new ProblemError(cause, fix);
  }

  get rebuild(): Generation | undefined {
    return this.generationOf(this.record.rebuild);
  }

  get running(): [Generation, ...Generation[]] {
    return this.rebuild ? [this.current, this.rebuild] : [this.current];
  }

  refreshIfPossible(): Promise<void> {
    return this.registry.refreshIfPossible(this.name);
  }

  async refresh(): Promise<void> {
    await this.registry.find(this.name, { orLastKnown: false });
  }

  /** The registry went back, as after a restore from a snapshot: a new revision takes it past the maps again. */
  advanceRevision(updated: number): Promise<void> {
    const revised = <T extends GenerationRecord>(each: T) => ({ ...each, revision: after(each.revision) });
    return this.registry.update(this.name, (record) =>
      record?.updated === updated
        ? { ...record, current: revised(record.current), rebuild: record.rebuild && revised(record.rebuild) }
        : record,
    );
  }

  apply(record: RiverRecord): void {
    // It was deleted and registered again before this sidecar looked.
    if (record.registered !== this.record.registered) {
      void this.history.remove();
      this.history = this.openHistory(record);
    }
    this.record = record;
    const before = this.generations;
    try {
      checkFormat(this.name, record);
      const wanted = record.rebuild ? [record.current, record.rebuild] : [record.current];
      this.generations = wanted.map(
        (generation) => this.generationOf(generation) ?? this.newGeneration(generation),
      );
      this.problem = undefined;
    } catch (error) {
      this.generations = [];
      this.problem = problemOf(
        error,
        'The stored river document cannot be used',
        'Send a corrected one to _meta, or upgrade this sidecar.',
      );
      this.services.log.error({ river: this.name, fix: this.problem.fix }, this.problem.cause);
    }
    for (const generation of this.generations) {
      if (this.services.runsRivers && !before.includes(generation))
        generation.start(this.rebuildDutiesOf(this, generation));
    }
    this.openMaps();
    // State that this sidecar cannot read may be in use by a newer one.
    this.retire(before, !this.problem);
  }

  /** Also after each reconnect, as a pause may have been missed or rolled back. */
  openMaps(): void {
    for (const generation of this.generations) void generation.keepMapsOpen();
  }

  /** With `removeState` for a river that was deleted. */
  async stop(removeState: boolean): Promise<void> {
    this.retire(this.generations.splice(0), removeState);
    await this.retiring;
    if (!removeState) await this.results.settled();
    await Promise.allSettled(
      removeState
        ? [this.counters.remove(), this.history.remove()]
        : [this.counters.write(), this.history.write()],
    );
  }

  private openHistory({ registered }: RiverRecord): History {
    const { store, group } = this.services;
    return new History(store, this.name, group.nodeId, registered);
  }

  private newGeneration(record: GenerationRecord): Generation {
    return new Generation(record.id, record.revision, definitionOf(this.name, record), this, this.services);
  }

  private generationOf(wanted: GenerationRecord | undefined): Generation | undefined {
    return this.generations.find(({ id, revision }) => id === wanted?.id && revision === wanted.revision);
  }

  /** Every sidecar removes a retired map after its own last use of it, so none is left behind. */
  private retire(candidates: Generation[], removeState: boolean): void {
    const retirements = candidates
      .filter((generation) => !this.generations.includes(generation))
      .map(async (generation) => {
        await generation.stop();
        const inUse = new Set(
          this.generations.flatMap(({ maps }) => maps.all.map(({ scripts }) => scripts.leaseKey)),
        );
        const unused = generation.maps.all.filter(
          ({ scripts }) => removeState && !inUse.has(scripts.leaseKey),
        );
        await Promise.allSettled(unused.map(({ scripts }) => scripts.remove()));
      });
    this.retiring = Promise.all([this.retiring, ...retirements]).then(() => {});
  }
}
