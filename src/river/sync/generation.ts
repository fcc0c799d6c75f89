import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { GenerationMaps } from '../../change-map/generation-maps.ts';
import type { LeaderToken } from '../../change-map/leader-token.ts';
import { openPartitions } from '../../change-map/open-partitions.ts';
import { Barriers } from '../../grid-listener/barriers.ts';
import { Listener } from '../../grid-listener/listener.ts';
import type { NewEvent } from '../../history/event.ts';
import { problemRecorder } from '../../history/recorded-problems.ts';
import { type IndexRole, OwnedIndex } from '../../search-index/owned-index.ts';
import { findVectorDimensions } from '../../search-index/vector-fields.ts';
import { Topic } from '../../state-store/topic.ts';
import { keepTrying, shareRuns } from '../../support/waiting.ts';
import { StepResults } from '../../writer/step-results.ts';
import type { Term } from '../../writer-election/term.ts';
import { type Definition, type TargetDefinition, targetNamed } from '../definition/definition.ts';
import { renderFor } from '../definition/render-for.ts';
import { Flusher } from './flusher.ts';
import { LeaderDuties, type RebuildDuties } from './leader-duties.ts';
import { ListenerRole } from './listener-role.ts';
import type { ParentRiver } from './parent-river.ts';
import type { Services } from './services.ts';
import { openSource } from './source/open-source.ts';
import type { Source } from './source/source.ts';
import { mapTagsOf, scopeOf } from './state-names.ts';
import { Target } from './target.ts';
import { WriterRole } from './writer-role.ts';

/**
 * One revision of a river document at work. A rebuild is a second one. It makes the parts and hands each what it
 * uses; none of them refers back to it.
 */
export class Generation {
  readonly source: Source;
  readonly targets: Target[];
  readonly maps: GenerationMaps;
  readonly barriers: Barriers;
  readonly flusher: Flusher;
  readonly listenerLeaseKey: string;
  readonly log: Logger;
  readonly startedAt = performance.now();
  private readonly gaps: Topic;
  private readonly stopping = new AbortController();
  private running: Promise<unknown> | undefined;
  private listening: ListenerRole | undefined;
  readonly id: string;
  readonly revision: number;
  readonly definition: Definition;
  private readonly river: ParentRiver;
  private readonly services: Services;

  constructor(id: string, revision: number, definition: Definition, river: ParentRiver, services: Services) {
    this.id = id;
    this.revision = revision;
    this.definition = definition;
    this.river = river;
    this.services = services;
    const { store } = services;
    const scope = scopeOf(river.name, id);
    this.log = services.log.child({ river: river.name });
    this.listenerLeaseKey = store.key(scope, 'listener');
    this.gaps = new Topic(store.bus, `gap ${scope}`);
    this.barriers = new Barriers(store.bus, { scope, revision }, this.signal);
    this.source = openSource(definition, services.gridContext);
    this.targets = definition.targets.map((target) => this.openTarget(target, scope));
    this.maps = new GenerationMaps(this.targets.map(({ partitions }) => partitions));
    const { barriers, maps, targets } = this;
    this.flusher = new Flusher({ river: river.name, store, barriers, maps, targets });
    setMaxListeners(0, this.signal);
  }

  /** Aborts when the river is deleted or revised, or the sidecar stops. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Whether users search this generation. */
  get isServing(): boolean {
    return this.river.record.current.id === this.id;
  }

  get awaitsProof(): boolean {
    return this.listening?.awaitsProof ?? false;
  }

  /** Listens, and stands for the leases of the listener and of every writer. */
  start(rebuild: RebuildDuties): void {
    const { source, targets, maps, barriers, gaps, log, signal, river, revision, record } = this;
    const { store, group, indexWatch, memory, telemetry } = this.services;
    const { counters } = river;
    store.memoryBudget.registerMaps(maps.all.length, signal);
    memory.registerIndices(targets.length, signal);
    // A rebuild hears the same events again.
    const increment = (name: string, by?: number) => this.isServing && counters.increment(name, by);
    const listener = new Listener({
      source,
      maps,
      store,
      barriers,
      counters: { increment },
      memory: memory.createAccount(),
      log,
    });
    const fingerprint = source.fingerprint(this.id);
    const leaderParts = {
      listener,
      barriers,
      maps,
      gaps,
      source,
      fingerprint,
      revision,
      targets,
      indexWatch,
      rebuild,
      counters,
      record,
      log,
    };
    const dutiesFor = (term: Term, token: LeaderToken) => new LeaderDuties(leaderParts, term, token);
    const leaseKey = this.listenerLeaseKey;
    const listening = new ListenerRole({ group, leaseKey, revision, listener, maps, record, dutiesFor });
    this.listening = listening;
    const observeBulk = (ms: number) => telemetry.emit('bulk', river.name, ms);
    const writerParts = { group, listening, source, barriers, counters, record, observeBulk, log, signal };
    const writers = targets.flatMap((target) =>
      target.partitions.maps.map((map) => new WriterRole(target, map, writerParts).candidate),
    );
    listener.on('changed', () => {
      for (const candidate of writers) candidate.reconsider();
    });
    listener.on('failedOver', () => void this.reconcileAfterFailover());
    this.recordStoreOutages();
    // The feed outlasts the leases, so that a leader marks what it hears until it lets go.
    const released = new AbortController();
    void listener.listen(released.signal);
    const candidacies = [listening.candidate, ...writers].map((candidate) => candidate.run(signal));
    this.running = Promise.all(candidacies).then(() => released.abort());
  }

  /** Opens the maps until that succeeds: a pause or resume that Redis refused must not be forgotten. */
  readonly keepMapsOpen = shareRuns(() => keepTrying(() => this.maps.open(this.river.record), this.signal));

  async stop(): Promise<void> {
    this.stopping.abort(new Error('the river was changed, deleted or stopped'));
    await this.running;
    this.source.close().catch(() => {});
  }

  private openTarget(target: TargetDefinition, scope: string): Target {
    const { river, signal } = this;
    const { store, search, userCode, models } = this.services;
    const { index: name, maxPending, partitions } = target.index;
    const tags = mapTagsOf(scope, target.index);
    const mapOwner = {
      revision: this.revision,
      cap: Math.ceil(maxPending / partitions),
      async confirm() {
        signal.throwIfAborted();
        await river.refreshIfPossible();
        signal.throwIfAborted();
        return river.record;
      },
      advanceRevision: (updated: number) => river.advanceRevision(updated),
    };
    const owner = { namespace: store.namespace, river: river.name, generation: this.id };
    const index = new OwnedIndex(search, target.index, owner, models.measure);
    const renderToCompare = renderFor(this.source, target, userCode, {
      forEmbed: () => river.results.lookUp,
      forModule: () => river.results.lookUp,
      embed: (step) => models.embed(step),
    });
    const createWriterRender = (term: AbortSignal) =>
      renderFor(this.source, target, userCode, {
        forEmbed: () => new StepResults(river.results).obtain,
        forModule: () => new StepResults(river.results).obtain,
        embed: (step) => models.embed(step, term),
        readMappedDimensions: async (path) => findVectorDimensions((await index.describe())?.mappings, path),
        count: (counter, by) => river.counters.increment(counter, by),
      });
    return new Target(
      target,
      index,
      renderToCompare,
      createWriterRender,
      openPartitions(store, tags.entries, mapOwner, this.gaps, {
        tag: tags.related,
        dependents: target.relations,
      }),
      () => this.indexRole(name),
      this.services.memory.createAccount(),
    );
  }

  private indexRole(name: string): IndexRole {
    const { river, isServing: serving } = this;
    return {
      serving,
      liveSpec: targetNamed(river.current.definition, name)?.index,
      confirm: async () => {
        await river.refresh();
        this.signal.throwIfAborted();
        if (this.isServing !== serving) throw new Error('the rebuild has been swapped in');
        return { swapping: river.record.rebuild?.swapping ?? false };
      },
      nameRestored: (from) =>
        this.log.warn(
          { index: name, from },
          'the alias was on another generation, and is put back; use _rollback to go back',
        ),
    };
  }

  private readonly record = (event: NewEvent): void =>
    this.river.history.record(
      this.isServing ? event : { ...event, message: `In the rebuild: ${event.message}` },
    );

  /** No lease outlives one, so it is no role's problem. */
  private recordStoreOutages(): void {
    const { store } = this.services;
    const noteProblem = problemRecorder((event) => this.isServing && this.record(event), this.signal);
    const note = () => noteProblem(store.problem);
    store.on('down', note).on('up', note);
    this.signal.addEventListener('abort', () => store.off('down', note).off('up', note), { once: true });
  }

  /** A writer that hears of a failover later than the leader may have undone the leader's reconcile. */
  private async reconcileAfterFailover(): Promise<void> {
    if (!this.targets.some(({ writers }) => writers.hasServed)) return;
    await keepTrying(async () => {
      // The deposed primary may be the state store too, and a gap there counts for nothing.
      await this.services.store.confirm();
      await this.maps.raiseGap('reconnect');
    }, this.signal);
  }
}
