import { setImmediate as nextTurn } from 'node:timers/promises';
import { pino } from 'pino';
import { Claims } from '../../src/change-map/claims.ts';
import { GenerationMaps } from '../../src/change-map/generation-maps.ts';
import { LeaderToken } from '../../src/change-map/leader-token.ts';
import { owesReconcile } from '../../src/change-map/map-state.ts';
import { openPartitions } from '../../src/change-map/open-partitions.ts';
import { Repairs } from '../../src/change-map/repairs.ts';
import { DeleteGuard } from '../../src/delete-guard/delete-guard.ts';
import { checkSample } from '../../src/delete-guard/sample.ts';
import { Listener } from '../../src/grid-listener/listener.ts';
import { redis as redisGrid } from '../../src/grid-listener/redis/index.ts';
import { Reconciler } from '../../src/reconcile/reconciler.ts';
import { define } from '../../src/river/definition/definition.ts';
import { renderFor } from '../../src/river/definition/render-for.ts';
import { IdFlush } from '../../src/river/sync/id-flush.ts';
import { GridSource } from '../../src/river/sync/source/grid-source.ts';
import { bulkTarget } from '../../src/search-index/bulk.ts';
import { RoutedDocuments } from '../../src/search-index/routed-documents.ts';
import { SearchError } from '../../src/search-index/search-error.ts';
import { identityFor } from '../../src/search-index/write-identity.ts';
import { MemoryBudget } from '../../src/support/memory-budget.ts';
import { ProblemTracker } from '../../src/support/problem-tracker.ts';
import { LineageRecorder } from '../../src/writer/lineage-recorder.ts';
import { LocalWriters } from '../../src/writer/local-writers.ts';
import { Writer } from '../../src/writer/writer.ts';
import { uniqueName } from '../support/names.js';
import { range } from '../support/rig.js';
import { until } from '../support/until.js';
import { DelayedFeed } from './delayed-feed.js';

export const log = pino({ level: 'silent' });
const nothing = async () => {};
const fieldWatch = { observe() {}, check: nothing };
export const KEYS = 3;
/** A key of the model stands for as many entries as the brake needs to hold their deletes. */
const ENTRIES_PER_KEY = 100;
/** A reconcile stores a checkpoint after so many pages of a scan, however few ids they hold. */
const PAGES_PER_CHECKPOINT = 100;
const ANSWERS = { emptyings: 'storeEmptyings', changes: 'catchUp', watermark: 'publishWatermark' };

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/**
 * The real listeners, change map, writer, brake and reconciler on real servers, with a gate after every read of the
 * grid and on both sides of every bulk request. A test decides which gate opens next, and when events arrive.
 */
export class World {
  prefix = `${uniqueName('m')}:`;
  /** What the grid holds. */
  model = new Map();
  /** Ids whose entries an emptying took, and whose documents must therefore stay until they are released. */
  toKeep = new Set();
  gates = [];
  #everDeleted = new Set();
  #writers = [];
  #hasQueryTypo = false;
  /** The calls of `_flush` under way, each with the values that its key has had since. */
  flushes = new Set();
  /** Wrong answers of `_flush`. */
  violations = [];
  ending = new AbortController();
  #gaps = { tell: () => this.leader?.reconciler?.hurry() };
  #barriers = {
    pass: (kind) => this.#askLeader(ANSWERS[kind]),
    passInTime: (kind) => this.#barriers.pass(kind),
  };

  /**
   * `redis` is the application's client, on a database that holds nothing else. `seen` collects cases that the
   * histories are meant to reach.
   */
  constructor({ store, redis, client, index, facts, traffic, seen }) {
    Object.assign(this, { store, redis, client, index, facts, traffic, seen });
    const definition = define('model', {
      type: 'redis',
      redis: { keys: `${this.prefix}*` },
      ...this.features(),
    });
    [this.target] = definition.targets;
    const defaultRedis = { ...store.endpoint, db: redis.options.db };
    const open = (settings, context) => {
      const grid = redisGrid.open(settings, context);
      this.realGrid = grid;
      return {
        // The index also holds the documents of earlier histories.
        covers: (id) => id.startsWith(this.prefix) && grid.covers(id),
        subscribe: (handler) => grid.subscribe(handler),
        scan: (cursor) => this.#gatedScan(cursor),
        read: (ids) => this.#gatedRead(grid.read(ids)),
        readRelated: (wanted) => this.#gatedRead(grid.readRelated(wanted)),
      };
    };
    this.source = new GridSource(definition, { open }, { defaultRedis, namespace: store.namespace });
    const render = renderFor(this.source, this.target, undefined, this.resultsToCompare?.());
    const dropEntry = (outcome) =>
      outcome.action === 'index' ? { id: outcome.id, action: 'delete', why: 'filtered' } : outcome;
    this.render = async (readings) =>
      this.#hasQueryTypo ? (await render(readings)).map(dropEntry) : render(readings);
    this.partitions = this.#viewOfMap();
    this.localWriters = new LocalWriters(this.partitions);
    [this.map] = this.partitions.maps;
    this.sidecars = range(2).map(() => this.#sidecar());
  }

  /** What the river document has beside its keys. */
  features() {
    return {};
  }

  /** The documents that the grid should make. */
  expected() {
    return this.model;
  }

  async start() {
    await this.takeOver();
    await this.moveListener();
    await until(() => this.sidecars.every(({ listener }) => listener.feed), { interval: 1 });
  }

  write(ids, n) {
    return n === undefined
      ? this.redis.del(ids)
      : this.redis.mset(ids.flatMap((id) => [id, JSON.stringify({ n })]));
  }

  clear() {
    return this.redis.flushdb();
  }

  async set(key, n) {
    const ids = this.idsOf(key);
    for (const flush of this.flushes) if (flush.key === key) flush.values.add(n);
    await this.write(ids, n);
    for (const id of ids) {
      // A delete of nothing is no event.
      if (n !== undefined) this.toKeep.delete(id);
      if (n === undefined) this.#everDeleted.add(id);
      if (n === undefined) this.model.delete(id);
      else this.model.set(id, { n });
    }
  }

  /** A document whose entry was deleted before may have that delete still on its way. */
  async empty() {
    for (const { values } of this.flushes) values.add(undefined);
    const indexed = await this.index.documents.existing([...this.model.keys()]);
    const atStake = indexed.filter((id) => !this.#everDeleted.has(id));
    if (atStake.length >= ENTRIES_PER_KEY) for (const id of atStake) this.toKeep.add(id);
    await this.clear();
    // The tombstone for an entry that had no document yet is such a delete too.
    for (const id of this.model.keys()) if (!this.toKeep.has(id)) this.#everDeleted.add(id);
    this.model.clear();
  }

  /** Tracking reports these writes as changes of the river's keys, since it does not name the database. */
  async setInOtherDatabase(key) {
    const { db } = this.redis.options;
    await this.redis
      .multi()
      .select(db + 1)
      .mset(this.idsOf(key).flatMap((id) => [id, '{}']))
      .select(db)
      .exec();
  }

  /** A revision whose query selects nothing must delete nothing, even if `key` changes under it. It is then reverted. */
  async editAndRevert(key) {
    const before = await this.finish();
    if (before.size < ENTRIES_PER_KEY) return;
    const revise = (hasQueryTypo) => {
      // A new revision subscribes again on every sidecar.
      for (const { feed } of this.sidecars) feed.lose();
      this.#hasQueryTypo = hasQueryTypo;
    };
    revise(true);
    await this.deliverEvents();
    await until(() => this.leader.listener.ready, { interval: 1 });
    await this.set(key, 0);
    const after = await this.finish();
    this.violations.push(...[...before.keys()].filter((id) => !after.has(id)));
    this.seen.add('reverted an edit');
    revise(false);
    await this.finish();
  }

  /** When it answers, the index must show a value that the key has had since the call. */
  flushIds(key) {
    const ids = this.idsOf(key);
    const flush = { key, values: new Set([this.model.get(ids[0])?.n]) };
    this.flush(flush, ids, async () => {
      const documents = await this.documentsNow(ids);
      this.violations.push(...documents.filter((document) => !flush.values.has(document?.n)));
      this.seen.add('flushed ids');
    });
  }

  flush(flush, ids, judge) {
    const { partitions, source, index, store } = this;
    const target = {
      partitions,
      definition: this.target,
      index,
      refresh: this.refresh,
      ensureIndex: this.ensureIndex,
    };
    this.flushes.add(flush);
    new IdFlush(store, this.ending.signal)
      .run('model', { source, targets: [target] }, ids)
      .then(judge, (error) => /deletes are held/.test(error.message) || this.violations.push(error))
      .finally(() => this.flushes.delete(flush));
  }

  refresh = nothing;

  ensureIndex = () =>
    this.partitions.noteIndex(identityFor(this.facts), this.facts.recheckMs).then(() => this.facts);

  /** Undefined for each id that has none. */
  async documentsNow(ids) {
    const path = [this.index.writeAlias, '_mget'];
    return (await this.client.json({ method: 'POST', path, body: { ids } })).docs.map(
      ({ _source }) => _source,
    );
  }

  /** To the leader, or with 1 to the standby. */
  deliverEvents(to = 0) {
    return this.#inRole(to).feed.deliver();
  }

  loseEvents(of = 0) {
    this.#inRole(of).feed.lose();
  }

  /** The leader loses its lease with whatever it has yet to hear or mark, and stands by from now on. */
  async moveListener() {
    const [old, next] = [this.leader, this.#inRole(1)];
    this.leader = next;
    old?.term.abort();
    await next.leading;
    const term = new AbortController();
    const world = this;
    const lease = {
      signal: term.signal,
      get valid() {
        return world.leader === next && !term.signal.aborted;
      },
      confirm: async () => term.signal.throwIfAborted(),
      lose() {},
    };
    Object.assign(next, { term, token: new LeaderToken(next.maps.all, lease) });
    next.leading = next.listener.lead(lease, next.token);
    next.reconciler = this.#reconciler(next);
    next.reconciler.run(term.signal);
  }

  /** The standby asks the leader for a watermark, as it does once a second. */
  follow() {
    void this.#inRole(1).listener.standby.follow();
  }

  openGate(choice) {
    this.gates.splice(choice % this.gates.length, 1)[0]?.open();
  }

  /** The writer gives up on a request, which stays at its gate and may land at any later time. */
  timeOut(choice) {
    const requests = this.gates.filter((gate) => gate.timeOut);
    const gate = requests[choice % requests.length];
    gate?.timeOut();
    if (gate) Object.assign(gate, { timeOut: undefined, isLate: true });
  }

  /** Earlier writers go on believing in their lease, as if frozen just after looking at it. */
  async takeOver() {
    const lease = await this.takeLease(this.map);
    const { send, ...bulk } = bulkTarget(this.client, this.index.writeAlias, this.target.index);
    this.writer = new Writer({
      ...lease,
      source: this.source,
      render: this.writersRender(),
      lineage: this.#lineageRecorder(),
      deleteGuard: this.#createDeleteGuard(),
      gaps: this.#gaps,
      fieldWatch,
      bulk: { ...bulk, send: (actions, version) => this.#gatedBulk(() => send(actions, version)) },
      limits: {
        bulkSize: 2 * ENTRIES_PER_KEY,
        bulkBytes: 1e6,
        bulkThreadLimit: 2,
        restMs: 0,
        docsPerSecond: Infinity,
      },
      counters: { increment: nothing, write: nothing },
      problems: new ProblemTracker(log),
      memory: new MemoryBudget().createAccount(),
      observeBulk: nothing,
    });
    this.localWriters.add(this.map, this.writer);
    this.writer.run().catch(() => {});
  }

  #createDeleteGuard() {
    const { partitions, index, source, render } = this;
    const refresh = () => index.documents.refresh();
    const fingerprint = this.facts.stamp.source;
    return new DeleteGuard({
      partitions,
      documents: index.documents,
      barriers: this.#barriers,
      detectsClears: () => true,
      checkSample: async () => {
        const isBelowLimit = await checkSample({
          grid: source.grid,
          render,
          index,
          refresh,
          fingerprint,
          maxDeleteShare: 0,
        });
        this.seen.add(`sample ${isBelowLimit ? 'below' : 'past'} the limit`);
        return isBelowLimit;
      },
    });
  }

  writersRender() {
    return this.render;
  }

  #lineageRecorder() {
    const { auxiliaries, lineage, documents } = this.index;
    const update = async (ids, ...rest) => {
      if (ids.length > 0) await this.gate();
      return auxiliaries.lineage.update(ids, ...rest);
    };
    const routed = documents instanceof RoutedDocuments ? documents : undefined;
    return new LineageRecorder({ update }, this.map, routed, lineage !== undefined);
  }

  /** `name` is that of its setup in `auxiliaries`. */
  async loseAuxiliary(name) {
    await this.index.auxiliaries[name].drop();
    Object.assign(this.facts, await this.index.ensureAuxiliaries(this.facts));
    await this.ensureIndex();
  }

  async takeLease(map) {
    const token = uniqueName('token');
    await this.store.use((redis) => redis.hset(map.scripts.leaseKey, 'token', token));
    const ending = new AbortController();
    this.#writers.push(ending);
    return {
      claims: new Claims(map, token),
      term: { valid: true, signal: ending.signal, end: () => ending.abort() },
    };
  }

  async loseState() {
    // One that outlives the map that knew of it is mended only by a reconcile much later.
    for (const gate of this.gates.filter(({ isLate }) => isLate)) this.openGate(this.gates.indexOf(gate));
    await this.rest();
    await Promise.all(this.partitions.maps.map((map) => map.scripts.remove()));
    await this.takeOver();
    this.#gaps.tell();
  }

  /** Until no server is being waited for, so that all that can happen without a gate opening has happened. */
  async rest() {
    for (let quietTurns = 0; quietTurns < 3; quietTurns = this.traffic.size > 0 ? 0 : quietTurns + 1) {
      await Promise.allSettled([...this.traffic]);
      await nextTurn();
    }
  }

  /** Lets everything run out, the latest gates first, and gives what the index then holds. */
  async finish() {
    await until(
      async () => {
        await Promise.all(this.sidecars.map(({ feed }) => feed.deliver()));
        await this.leader.listener.barrier();
        await this.rest();
        const states = await this.partitions.inspect({ countDirect: true });
        await this.rest();
        if (this.gates.length === 0)
          return (
            states.every(({ oldest }) => oldest === Infinity) &&
            !owesReconcile(states) &&
            this.flushes.size === 0
          );
        this.gates.pop().open();
      },
      { interval: 1 },
    );
    await this.index.documents.refresh();
    const held = new Map();
    for await (const page of this.index.documents.walk(true)) {
      for (const { id, source, routings } of page.filter(({ id }) => id.startsWith(this.prefix)))
        held.set(
          id,
          held.has(id) ? 'several copies' : { ...JSON.parse(source), ...(routings && { routings }) },
        );
    }
    return held;
  }

  async release() {
    await this.map.raiseGap('request', true);
    this.#gaps.tell();
  }

  async close() {
    for (const ending of [this.ending, this.leader.term, ...this.#writers]) ending.abort();
    await this.realGrid.close();
    await this.redis.flushdb();
    // Or each later history would walk them.
    const deletes = [...this.expected()].map(([id, { routings }]) => ({ id, routing: routings?.[0] }));
    if (deletes.length > 0) await bulkTarget(this.client, this.index.writeAlias).send(deletes, 2 ** 52);
  }

  idsOf(key) {
    return range(ENTRIES_PER_KEY).map((at) => `${this.prefix}${key}:${at}`);
  }

  /** Each sidecar has its own, as it remembers the latest emptying that it saw. */
  #viewOfMap() {
    const owner = { revision: 1, cap: 10_000, confirm: async () => ({ updated: 1, paused: false }) };
    return openPartitions(this.store, [this.prefix], owner, this.#gaps, {
      tag: `${this.prefix}related`,
      dependents: this.target.relations,
    });
  }

  #sidecar() {
    const sidecar = {
      feed: new DelayedFeed(this.source, this.traffic),
      maps: new GenerationMaps([this.#viewOfMap()]),
    };
    sidecar.listener = new Listener({
      source: sidecar.feed,
      maps: sidecar.maps,
      store: this.store,
      barriers: this.#barriers,
      counters: { increment: nothing },
      memory: new MemoryBudget().createAccount(),
      log,
    });
    sidecar.listener.on('changed', this.#gaps.tell);
    sidecar.listener.on('promoted', (owesGap) =>
      this.seen.add(`takeover ${owesGap ? 'with' : 'without'} a gap`),
    );
    sidecar.listener.listen(this.ending.signal);
    return sidecar;
  }

  /** That of one term. An earlier one may still wait at a gate, as if it were frozen. */
  #reconciler({ listener, token }) {
    const reconciler = new Reconciler({
      source: this.source,
      fingerprint: this.facts.stamp.source,
      revision: 1,
      settings: { every: 1e9, maxDeleteShare: 0, maxKeysPerSecond: 1e9 },
      listener,
      render: this.render,
      lineage: this.index.lineage,
      partitions: this.partitions,
      repairs: new Repairs(this.partitions, token),
      writers: this.localWriters,
      index: { stamp: nothing, auxiliaries: this.index.auxiliaries },
      documents: this.index.documents,
      refresh: () => this.index.documents.refresh(),
      indexMonitor: { ensureIndex: this.ensureIndex },
      fieldWatch,
      mayPassBrake: nothing,
      counters: { increment: nothing },
      record: nothing,
      problems: new ProblemTracker(log),
      changed: () => reconciler.progress?.resumed && this.seen.add('resumed reconcile'),
      log,
    });
    return reconciler;
  }

  #inRole(standby) {
    return this.sidecars.find((sidecar) => (sidecar !== this.leader) === Boolean(standby));
  }

  /** Again and again until one answers, as over the bus. */
  #askLeader(what) {
    const answers = () =>
      this.ending.signal.aborted || this.leader.listener[what](this.leader.token).then(() => true);
    return until(answers, { interval: 2 });
  }

  gate(extra) {
    return new Promise((open) => this.gates.push({ open, ...extra }));
  }

  /** The real scan's ids in order, with a checkpoint and a gate after those of each key. */
  async *#gatedScan(cursor = {}) {
    for (let key = Number(cursor.position ?? 0); key < KEYS; key++) {
      const ids = (await this.traffic.track(all(this.realGrid.scan()))).flat();
      const ofKey = ids.filter((id) => id.startsWith(`${this.prefix}${key}:`));
      if (ofKey.length === 0) continue;
      await this.gate();
      cursor.position = String(key + 1);
      yield ofKey;
      yield* range(PAGES_PER_CHECKPOINT - 1).map(() => []);
    }
  }

  async *#gatedRead(reading) {
    const chunks = await this.traffic.track(all(reading));
    await this.gate();
    yield* chunks;
  }

  #gatedBulk(send) {
    return new Promise((resolve, reject) => {
      this.gate({ timeOut: () => reject(SearchError.unreachable('the model', 'timed out')) })
        .then(send)
        .then((faults) => this.gate().then(() => resolve(faults)), reject);
    });
  }
}
