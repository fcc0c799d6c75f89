import { EventEmitter, setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { Models } from './embedding/models.ts';
import { JobSystem } from './jobs/job-system.ts';
import { Verification } from './river/inspect/verification.ts';
import { RebuildDriver } from './river/rebuild/rebuild-driver.ts';
import { Registry } from './river/registry/registry.ts';
import { type Change, submit } from './river/sync/changes.ts';
import type { Services } from './river/sync/services.ts';
import { UserCode } from './sandbox/user-code.ts';
import { IndexWatch } from './search-index/index-watch.ts';
import { SearchClient } from './search-index/search-client.ts';
import type { Settings } from './settings.ts';
import { StateStore } from './state-store/state-store.ts';
import { CallLimit } from './support/call-limit.ts';
import { MemoryBudget } from './support/memory-budget.ts';
import type { Problem } from './support/problem.ts';
import { secretReader } from './support/secrets.ts';
import { Shared } from './support/shared.ts';
import { pause } from './support/waiting.ts';
import { Group } from './writer-election/group.ts';

/** With the state store away, leases cannot be released, and waiting for that helps nobody. */
const SHUTDOWN_MS = 2000;

/** All of a sidecar but its REST API. It starts at once, and connects to its servers when they answer. */
export class Sidecar {
  readonly services: Services;
  readonly registry: Registry;
  readonly verification: Verification;
  readonly jobs: JobSystem;
  readonly previews = new CallLimit('_preview');
  private readonly stopping = new AbortController();
  private hasBeenReady = false;
  private readonly membership: Promise<void> | undefined;
  readonly settings: Settings;

  constructor(settings: Settings, log: Logger, { runsRivers = true, jobConcurrency = 1 } = {}) {
    this.settings = settings;
    const { namespace, redis } = settings;
    const store = new StateStore(redis, namespace, log);
    const search = new SearchClient(settings.search);
    const reveal = secretReader(settings.secrets);
    this.services = {
      store,
      search,
      group: new Group(store, settings.nodeId, () => this.registry.isReachable, log),
      indexWatch: new IndexWatch(search),
      userCode: new UserCode({ modulesDirectory: settings.modules }),
      models: new Models(reveal, settings.models),
      memory: new MemoryBudget(),
      gridContext: { reveal, defaultRedis: redis, namespace, connections: new Shared() },
      telemetry: new EventEmitter(),
      log,
      runsRivers,
    };
    this.registry = new Registry(
      this.services,
      (river, generation) => new RebuildDriver(this.registry, river, generation),
    );
    this.verification = new Verification(this.registry);
    this.jobs = new JobSystem({
      store,
      gridContext: this.services.gridContext,
      modulesDirectory: settings.modules,
      nodeId: settings.nodeId,
      log,
      work: settings.worker,
      rivers: this.verification,
      concurrency: jobConcurrency,
    });
    setMaxListeners(0, this.signal);
    void this.registry.run(this.signal);
    this.membership = runsRivers ? this.services.group.run(this.signal) : undefined;
  }

  /** Aborts when the sidecar begins to stop. */
  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  /** Why it cannot do its work; none when it is ready. */
  get problems(): Problem[] {
    const { store, group } = this.services;
    return [store.problem ?? group.problems.current, this.registry.problem].filter(
      (problem) => problem !== undefined,
    );
  }

  /**
   * Like `problems`, and until it is first ready it also waits for its standbys' proofs. A rolling restart then goes
   * on to the next sidecar only when this one can take over without a reconcile.
   */
  get readinessProblems(): Problem[] {
    const { problems, registry } = this;
    // A rolling update stops the older sidecars only once the newer ones are ready.
    const idleProblem = this.services.store.olderSidecars?.problem;
    if (idleProblem) return problems.filter((problem) => problem !== idleProblem);
    if (problems.length > 0 || this.hasBeenReady) return problems;
    const river = registry.known.find(
      (river) => !river.problem && river.running.some((each) => each.awaitsProof),
    );
    this.hasBeenReady = !river;
    return river
      ? [{ cause: `This sidecar is still catching up with "${river.name}"`, fix: 'Wait a moment.' }]
      : [];
  }

  async submit(river: string, changes: Change[]) {
    return submit(
      await this.registry.find(river),
      changes.map((change, at) => [`Change ${at + 1}`, () => change]),
    );
  }

  /** Hands its leases over, so that a standby need not wait for them to run out. */
  async close(): Promise<void> {
    const { store, search, userCode, models } = this.services;
    this.stopping.abort();
    await Promise.race([
      Promise.all([this.registry.stop(), this.membership, this.jobs.close()]),
      pause(SHUTDOWN_MS, undefined, { ref: false }),
    ]);
    // The last word on the bus, that the leases are free, is sent but not awaited.
    await Promise.race([store.use((redis) => redis.ping()).catch(() => {}), pause(100)]);
    store.close();
    await Promise.allSettled([search.close(), userCode.close(), models.close()]);
  }
}
