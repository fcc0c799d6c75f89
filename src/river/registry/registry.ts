import { isDeepStrictEqual } from 'node:util';
import { RecordIndex } from '../../search-index/record-index.ts';
import { type Problem, problemOf } from '../../support/problem.ts';
import { ProblemTracker } from '../../support/problem-tracker.ts';
import { Refusal } from '../../support/refusal.ts';
import { timings } from '../../support/timings.ts';
import { pause, shareRuns, untilNextBeat } from '../../support/waiting.ts';
import type { Services } from '../sync/services.ts';
import { leftoversOf, removeLeftover } from './leftovers.ts';
import {
  after,
  checkFormat,
  type DeletedRecord,
  type Leftover,
  RECORD_FORMAT,
  type RecordChange,
  type RiverRecord,
} from './record.ts';
import { type RebuildDutiesOf, River } from './river.ts';

export const MAX_RIVERS = 1000;
/** A request that can be answered from memory does not wait longer than this for the search server. */
const READ_TIMEOUT_MS = 1500;
const NOT_READ_YET: Problem = {
  cause: 'The rivers have not been read from Elasticsearch yet',
  fix: 'Wait a moment.',
};

export const noSuchRiver = (name: string) =>
  new Refusal(
    404,
    'river_not_found',
    `There is no river named ${JSON.stringify(name.slice(0, 120))}. GET /_river lists the rivers.`,
  );

const unlessDeleted = (record?: RiverRecord | DeletedRecord) =>
  record && 'deleted' in record ? undefined : record;

const withLeftovers = (record: RiverRecord | undefined, leftovers: Leftover[]) => ({
  ...(record ?? { format: RECORD_FORMAT, deleted: leftovers.length === 0 }),
  leftovers: leftovers.length > 0 ? leftovers : undefined,
});

/** The rivers of a namespace: stored in the search server, and running on this sidecar as stored. */
export class Registry {
  private readonly rivers = new Map<string, River>();
  private readonly records: RecordIndex<RiverRecord | DeletedRecord>;
  private readonly problems: ProblemTracker;
  /** One at a time for each river, so that an older answer never follows a newer one. */
  private readonly turns = new Map<string, { follow(): Promise<void>; callers: number }>();
  /** When each river with leftovers was first seen with them. */
  private readonly leftoversSince = new Map<string, number>();
  private readonly leftoverProblems: ProblemTracker;
  private hasRead = false;
  private stopped = false;
  private readonly services: Services;
  private readonly rebuildDutiesOf: RebuildDutiesOf;

  constructor(services: Services, rebuildDutiesOf: RebuildDutiesOf) {
    this.services = services;
    this.rebuildDutiesOf = rebuildDutiesOf;
    this.records = new RecordIndex(services.search, services.store.namespace, MAX_RIVERS);
    this.problems = new ProblemTracker(services.log);
    this.leftoverProblems = new ProblemTracker(services.log);
  }

  get problem(): Problem | undefined {
    return this.problems.current ?? (this.hasRead ? undefined : NOT_READ_YET);
  }

  get isReachable(): boolean {
    return !this.problems.current;
  }

  /** As last read, by name. */
  get known(): River[] {
    return [...this.rivers.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Whether `name` was registered at the last read. */
  has(name: string): boolean {
    return this.rivers.has(name);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { store, log } = this.services;
    store.bus.on('river', (name) => this.refreshIfPossible(name), signal);
    store.on('up', () => {
      for (const river of this.rivers.values()) river.openMaps();
    });
    while (!signal.aborted) {
      try {
        await this.refreshAll();
        if (!this.hasRead) log.info({ rivers: this.rivers.size }, 'connected to Elasticsearch');
        this.hasRead = true;
        this.problems.clear();
        this.removeOverdueLeftovers();
      } catch (error) {
        if (!signal.aborted)
          this.problems.set(problemOf(error, 'The rivers cannot be read', 'Look at the search server.'));
      }
      await pause(untilNextBeat(timings.registryPollMs), signal);
    }
  }

  async list(): Promise<River[]> {
    if (!this.hasRead) await this.refreshAll();
    else if (!this.problem)
      await Promise.race([
        this.refreshAll().catch(() => {}),
        pause(READ_TIMEOUT_MS, undefined, { ref: false }),
      ]);
    return this.known;
  }

  /** As stored now. `orLastKnown` accepts what is in memory while the search server is away. */
  async find(name: string, { orLastKnown = true } = {}): Promise<River> {
    await (orLastKnown && this.rivers.has(name) ? this.refreshIfPossible(name) : this.refresh(name));
    const river = this.rivers.get(name);
    if (!river) throw noSuchRiver(name);
    return river;
  }

  async refreshIfPossible(name: string): Promise<void> {
    const refreshed = this.refresh(name).catch(() => {});
    if (!this.problems.current)
      await Promise.race([refreshed, pause(READ_TIMEOUT_MS, undefined, { ref: false })]);
  }

  /** Throws a Refusal if the namespace cannot hold another river. */
  checkCapacity(): void {
    if (this.rivers.size < MAX_RIVERS) return;
    throw new Refusal(
      400,
      'too_many_rivers',
      `A namespace holds at most ${MAX_RIVERS} rivers. Delete one, or use another --namespace.`,
    );
  }

  /** By compare-and-set. */
  async update(name: string, change: RecordChange): Promise<void> {
    for (let stored = false; !stored;) {
      const found = await this.read(name);
      const record = unlessDeleted(found?.record);
      if (record) checkFormat(name, record);
      const next = await change(record);
      if (next === record) break;
      const leftovers = [
        ...(next?.leftovers ?? found?.record.leftovers ?? []),
        ...leftoversOf(name, record, next),
      ];
      const updated = after(found?.record.updated);
      stored = await this.records.put(name, { ...withLeftovers(next, leftovers), updated }, found?.version);
    }
    await this.refresh(name);
    this.services.store.bus.send('river', name);
  }

  /** Removes the indices and maps that changes have put out of use. What it cannot remove is tried again later. */
  async removeLeftovers(name: string): Promise<void> {
    try {
      const removed: Leftover[] = [];
      for (let stored = false; !stored;) {
        const found = await this.records.get(name);
        if (!found?.record.leftovers) break;
        const record = unlessDeleted(found.record);
        if (record) checkFormat(name, record);
        for (const leftover of found.record.leftovers) {
          if (removed.some((each) => isDeepStrictEqual(each, leftover))) continue;
          await removeLeftover(this.services, name, record, leftover);
          removed.push(leftover);
        }
        const updated = after(found.record.updated);
        stored = await this.records.put(name, { ...withLeftovers(record, []), updated }, found.version);
      }
      this.leftoversSince.delete(name);
      this.leftoverProblems.clear();
    } catch (error) {
      const problem = problemOf(error, 'It failed', 'It is tried again.');
      this.leftoverProblems.set({
        ...problem,
        cause: `The unused indices and maps of "${name}" cannot be removed. ${problem.cause}`,
      });
    }
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all(this.known.map((river) => river.stop(false)));
  }

  private removeOverdueLeftovers(): void {
    if (!this.services.runsRivers || this.services.store.problem) return;
    for (const [name, since] of this.leftoversSince) {
      if (performance.now() - since < timings.cleanupDelayMs) continue;
      this.leftoversSince.set(name, performance.now());
      void this.removeLeftovers(name);
    }
  }

  private async refreshAll(): Promise<void> {
    const stored = await this.records.list();
    for (const name of new Set([...stored.keys(), ...this.rivers.keys()])) {
      if (stored.get(name) !== this.rivers.get(name)?.record.updated) await this.refresh(name);
    }
  }

  /** A river that was deleted leaves a marker, so one that is simply not there was lost, and is stored again. */
  private async read(name: string) {
    const found = await this.records.get(name);
    const known = this.rivers.get(name);
    if (found || !known) return found;
    this.services.log.warn({ river: name }, 'the stored river document was lost; storing it again');
    await this.records.put(name, known.record);
    return this.records.get(name);
  }

  private async refresh(name: string): Promise<void> {
    const turn = this.turns.getOrInsertComputed(name, () => ({
      follow: shareRuns(() => this.follow(name)),
      callers: 0,
    }));
    turn.callers++;
    await turn.follow().finally(() => --turn.callers === 0 && this.turns.delete(name));
  }

  private async follow(name: string): Promise<void> {
    const stored = (await this.read(name))?.record;
    if (!stored?.leftovers) this.leftoversSince.delete(name);
    else this.leftoversSince.getOrInsert(name, performance.now());
    const record = unlessDeleted(stored);
    const known = this.rivers.get(name);
    if (this.stopped || record?.updated === known?.record.updated) return;
    if (record) {
      const river = known ?? new River(name, record, this.services, this, this.rebuildDutiesOf);
      this.rivers.set(name, river);
      river.apply(record);
    } else {
      this.rivers.delete(name);
      await known?.stop(true);
    }
  }
}
