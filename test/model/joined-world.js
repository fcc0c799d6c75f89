import { isDeepStrictEqual } from 'node:util';
import { ProblemTracker } from '../../src/support/problem-tracker.ts';
import { Expander } from '../../src/writer/expander.ts';
import { all, log, World } from './world.js';

/** With three shards, two of these share one. */
const ROUTINGS = ['0', '1', '2'];
/** Mapped as a number, so that the index rejects a document with text in it. */
export const REJECTED_FIELD = 'count';

/**
 * An entry's value names a related key and is its routing, so each change of it moves the document. There are also
 * gates after each read of related keys, before each write of lineage, and after each search for dependents.
 */
export class JoinedWorld extends World {
  related = new Map();
  #hasLostLineage = false;

  features() {
    return { index: { routing: '${n}' }, pipeline: [{ lookup: { key: `r${this.prefix}\${n}`, into: 'r' } }] };
  }

  expected() {
    const join = ({ n }) => ({ n, r: this.related.get(n), routings: [String(n)] });
    return new Map([...this.model].map(([id, entry]) => [id, join(entry)]));
  }

  /** Gives the entries of `key` the routing `n` and a document that the mapping rejects, and then restores them. */
  async rejectMove(key, n) {
    const ids = this.idsOf(key);
    const selectDocuments = (documents) => ids.map((id) => documents.get(id));
    const before = await this.finish();
    const entry = this.model.get(ids[0]);
    if (!entry) return;
    await this.redis.mset(ids.flatMap((id) => [id, JSON.stringify({ n, [REJECTED_FIELD]: 'text' })]));
    const after = await this.finish();
    if (!isDeepStrictEqual(selectDocuments(after), selectDocuments(before)))
      this.violations.push(`the rejected move of key ${key} to routing ${n} changed its documents`);
    if (entry.n !== n) this.seen.add('rejected a move');
    await this.set(key, entry.n);
  }

  async setRelated(n, r) {
    for (const flush of this.flushes) if (flush.related === n) flush.values.add(r);
    await (r === undefined
      ? this.redis.del(`r${this.prefix}${n}`)
      : this.redis.set(`r${this.prefix}${n}`, r));
    this.related.set(n, r);
  }

  async empty() {
    await super.empty();
    this.related.clear();
  }

  /** When it answers, each document that names the key must show a value that it has had since the call. */
  flushRelated(n) {
    const flush = { related: n, values: new Set([this.related.get(n)]) };
    this.flush(flush, [`r${this.prefix}${n}`], async () => {
      const documents = await this.documentsNow([0, 1, 2].flatMap((key) => this.idsOf(key)));
      this.violations.push(...documents.filter((each) => each?.n === n && !flush.values.has(each.r)));
      this.seen.add('flushed a related key');
    });
  }

  async loseLineage() {
    this.#hasLostLineage = true;
    await this.loseAuxiliary('lineageSetup');
  }

  refresh = () => this.index.documents.refresh();

  async documentsNow(ids) {
    const docs = ids.flatMap((_id) => ROUTINGS.map((routing) => ({ _id, routing })));
    const reply = await this.client.json({
      method: 'POST',
      path: [this.index.writeAlias, '_mget'],
      body: { docs },
    });
    return ids.flatMap((_, at) => {
      const found = reply.docs
        .slice(at * ROUTINGS.length, (at + 1) * ROUTINGS.length)
        .filter(({ found }) => found);
      return found.length > 0 ? found.map(({ _source }) => _source) : undefined;
    });
  }

  async takeOver() {
    await super.takeOver();
    const { partitions, index, ensureIndex } = this;
    const world = this;
    const lineage = {
      refresh: () => index.lineage.refresh(),
      countDependents: (names) => index.lineage.countDependents(names),
      async *dependentsOf(names) {
        const pages = await all(index.lineage.dependentsOf(names));
        await world.gate();
        yield* pages;
      },
    };
    const lease = await this.takeLease(partitions.relatedMap);
    const problems = new ProblemTracker(log);
    new Expander({ ...lease, partitions, lineage, ensureIndex, restMs: 0, problems }, 0)
      .run()
      .catch(() => {});
  }

  /** A late request whose routing was lost with the lineage leaves a copy until its recheck, so that time passes. */
  async finish() {
    const documents = await super.finish();
    if (!this.#hasLostLineage) return documents;
    const recheck = this.map.scripts.leaseKey.replace(/lease$/, 'recheck');
    const due = await this.store.use((redis) => redis.zrangebyscore(recheck, '-inf', '(+inf'));
    await this.partitions.markScanned('add', due, this.ending.signal);
    return super.finish();
  }
}
