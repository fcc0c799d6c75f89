import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { until } from '../support/until.js';
import { differencesIn } from './checker.js';
import { NETWORK_FAULTS } from './faults/network.js';
import { OTHER_DATABASE_FAULTS } from './faults/other-database.js';
import { REBUILD_FAULTS } from './faults/rebuilds.js';
import { redisFaults } from './faults/redis.js';
import { listEditFaults, TEMPORARY_RIVER } from './faults/rivers.js';
import { LINEAGE_LOSS, SEARCH_FAULTS, SEARCH_RESTART, SHARD_LOSS } from './faults/search.js';
import { SEARCH_NODE_FAULTS } from './faults/search-nodes.js';
import { SIDECAR_FAULTS } from './faults/sidecars.js';
import { Injector } from './injector.js';
import { staleJoins } from './join.js';
import { seededRandom } from './random.js';
import { checkFlush } from './read-your-writes.js';
import { putRiver } from './rivers.js';
import { listSetupScenarios, scheduleGeneralScenarios } from './scenarios/index.js';
import { MODEL_FAULTS } from './vectors.js';
import { ALL_KEYS, FAILING_KEY, PROBE_GROUPS, Workload } from './workload.js';

const CATCH_UP = { timeout: 120_000, interval: 300 };

/**
 * One seed: rounds of writes and faults, each followed by a full comparison. Most faults end in a reconcile, which
 * hides what an earlier one lost. So rounds are short, and every other round is a single fault that can lose events.
 */
export class Trial {
  result = {
    comparisons: 0,
    flushesJudged: 0,
    holdsJudged: 0,
    memoryChecks: 0,
    rollingRestarts: 0,
    differences: [],
    violations: [],
    leaks: [],
    errors: [],
  };
  /** When the index was last found in step. */
  #comparedAt = 0;

  constructor(stage, timeline, options) {
    Object.assign(this, { stage, timeline, options });
    const { source, state } = stage;
    this.random = seededRandom(options.seed);
    // Polling draws a number of choices that depends on timing, so it has a stream of its own.
    this.pollRandom = this.random.fork();
    this.workload = new Workload(source);
    this.injector = new Injector(stage, timeline, this.random.fork());
    this.eventFaults = [
      ...SIDECAR_FAULTS,
      ...(stage.tcpProxies.length > 0 ? NETWORK_FAULTS : []),
      ...source.faults(),
      ...(options.joined || options.embedded ? [LINEAGE_LOSS] : []),
      ...(options.embedded ? MODEL_FAULTS : []),
      ...(source.isPush ? [] : [SHARD_LOSS]),
      ...(options.searchNodes > 1 ? SEARCH_NODE_FAULTS : []),
      ...(options.rivers > 1 ? [TEMPORARY_RIVER] : []),
      ...(options.otherDatabase ? OTHER_DATABASE_FAULTS : []),
      ...(options.edits ? listEditFaults(options) : []),
    ];
    this.faults = [
      ...SEARCH_FAULTS,
      ...this.eventFaults,
      ...(state === source.redis ? [] : redisFaults(stage, state)),
      ...(source.isPush ? [] : REBUILD_FAULTS),
      // A push river has no grid to repair a loss from.
    ].filter(({ losesData }) => !(source.isPush && losesData));
    // Each round starts with the next of these faults, which are too slow to be frequent.
    this.scheduledFaults =
      options.searchNodes > 1 ? [...SEARCH_NODE_FAULTS] : Array(options.searchRestarts).fill(SEARCH_RESTART);
    this.generalScenarios = scheduleGeneralScenarios(source, options);
  }

  get failed() {
    const { differences, violations, leaks, errors } = this.result;
    return [differences, violations, leaks, errors, this.injector.errors].some(({ length }) => length > 0);
  }

  async run() {
    const { faults, faultsPerRound, minutes } = this.options;
    const over = new AbortController();
    const operating = Promise.all(this.stage.riverNames.map((name) => this.#operate(name, over.signal)));
    try {
      await this.#register();
      for (const scenario of listSetupScenarios(this.stage.source, this.options))
        if (!this.failed) await this.#playScenario(scenario);
      const end = performance.now() + minutes * 60_000;
      const faultsLeft = () => (performance.now() < end ? faults - this.injector.total : 0);
      while (faultsLeft() > 0 && !this.failed) {
        const scenario = this.generalScenarios.next().value;
        if (scenario) await this.#playScenario(scenario);
        if (faultsLeft() > 0 && !this.failed)
          await this.#round(this.faults, Math.min(faultsPerRound, faultsLeft()), this.scheduledFaults.pop());
        if (faultsLeft() > 0 && !this.failed) await this.#round(this.eventFaults, 1);
      }
    } catch (error) {
      this.result.errors.push(error.stack);
    }
    over.abort();
    await operating;
    this.result.errors.push(...this.injector.errors);
    return { ...this.result, faults: this.injector.counts, writes: this.workload.acknowledged };
  }

  async #register() {
    const { stage } = this;
    if (!stage.source.isPush) await this.workload.fill();
    for (const [name, document] of stage.riverDocuments)
      await putRiver(stage, this.pollRandom, name, document);
    if (stage.source.isPush) await this.workload.fill();
  }

  async #playScenario(scenario) {
    this.timeline.note(`scenario ${scenario.name}`);
    await scenario.run(this);
    this.injector.count(`scenario: ${scenario.name}`);
  }

  async #round(faults, faultCount, firstFault) {
    const { stage, workload, timeline, injector, random } = this;
    const [writes, newCalls, calls] = [new AbortController(), new AbortController(), new AbortController()];
    const began = performance.now();
    const goal = injector.total + faultCount;
    const unaided = random.chance(0.5);
    if (this.options.failingId) await workload.set([FAILING_KEY]);
    const writing = Promise.all(
      [workload, stage.otherWorkload].map((writer) => writer?.run(random.fork(), writes.signal)),
    );
    const flushing = PROBE_GROUPS.map((probes) => this.#judgeFlushes(probes, newCalls.signal, calls.signal));
    if (firstFault) await injector.startOneOf([firstFault]);
    while (injector.total + injector.underWay < goal && !this.failed) {
      // Bursts and lulls, since a river that is never up has nothing in flight to lose.
      await sleep(random.chance(0.25) ? random.between(2000, 4000) : random.between(100, 900));
      await injector.startOneOf(faults);
    }
    // Writes end while faults still hold, so that no later write covers up a lost one.
    await sleep(random.between(200, 1400));
    writes.abort();
    await Promise.all([writing, injector.healed()]);
    newCalls.abort();
    if (unaided) calls.abort();
    await Promise.all(flushing);
    for (const { nodeId, process } of stage.members) {
      if (!process.isRunning()) throw new Error(`Sidecar ${nodeId} ended by itself.`);
    }
    await this.compare(unaided);
    if (timeline.hadSince('empties the grid', began) && !this.failed) await workload.fill();
  }

  async #judgeFlushes(probes, stopCalling, signal) {
    const random = this.random.fork();
    await sleep(random.between(0, 3000));
    while (!stopCalling.aborted) {
      // A call or a read that a fault breaks leaves nothing to judge.
      const violations = await checkFlush({ ...this, random, probes, signal }).catch((error) => {
        this.timeline.note(`flush not judged: ${error.message}`);
      });
      if (violations) {
        this.result.flushesJudged++;
        this.result.violations.push(...violations);
        this.timeline.note(`flush judged: ${violations.length} violations`);
      }
      await sleep(random.between(100, 1200));
    }
  }

  /** If `unaided`, the index must converge with no call at all; then `_flush` must answer, and be right. */
  async compare(unaided, moreKeys = [], isExpected = undefined) {
    const { stage, result } = this;
    const { read, readRelated } = stage.source;
    const grid = () => Promise.all([read([...ALL_KEYS, ...moreKeys]), readRelated?.() ?? new Map()]);
    const judge = ([entries, related], indices) => [
      ...differencesIn(entries, indices, isExpected),
      ...staleJoins(related, indices),
    ];
    const look = async () => judge(await grid(), await stage.readIndices());

    // An expiry, or a write that a fault delayed, may still change the grid; then the flush is made again.
    const lookAfterFlush = async () => {
      const before = await grid();
      for (const { status, body } of await stage.flushRivers(this.pollRandom, '20s'))
        if (status !== 200) throw new Error(`_flush returned ${status}: ${JSON.stringify(body)}`);
      const indices = await stage.readIndices();
      return isDeepStrictEqual(before, await grid()) && judge(before, indices);
    };

    try {
      if (unaided) await until(async () => (await look()).length === 0, CATCH_UP);
      result.differences = [...result.differences, ...(await until(lookAfterFlush, CATCH_UP))];
    } catch ({ cause }) {
      const reason = cause?.message ?? 'The index still differs.';
      result.errors.push(`The river did not catch up. ${reason} Status: ${JSON.stringify(stage.status)}`);
      result.differences = [...result.differences, ...(await look())];
    }
    result.comparisons++;
    this.#comparedAt = performance.now();
    this.timeline.note(`compared: ${result.differences.length} differences`);
  }

  /** All that an operator does: release the brake, if it holds deletes after the grid was really emptied. */
  async #operate(riverName, signal) {
    const { stage, pollRandom } = this;
    while (!signal.aborted) {
      try {
        const { status, body } = await stage.callRiver(
          riverName,
          pollRandom,
          'GET',
          '_status',
          undefined,
          AbortSignal.timeout(1500),
        );
        if (status === 200 && riverName === stage.name) stage.status = body;
        const held = body.heldDeletes + (body.rebuild?.heldDeletes ?? 0);
        if (held > 0 && this.timeline.hadSince('empties the grid', this.#comparedAt)) {
          this.timeline.note(`releasing ${held} held deletes of ${riverName}`);
          await stage.callRiver(
            riverName,
            pollRandom,
            'POST',
            '_reconcile?allow_deletes=true',
            undefined,
            AbortSignal.timeout(1500),
          );
          await sleep(1000);
        }
      } catch {
        // That sidecar is down; the next turn asks another.
      }
      await sleep(400);
    }
  }
}
