import { expect, test } from 'vitest';
import { Flusher } from '../../src/river/sync/flusher.ts';
import { until as waitUntil } from '../support/until.js';
import { key, playHistories, step } from './histories.js';
import { World } from './world.js';

/** The live lane then holds fewer ids than one key of the model has, so that each change is partly queued. */
const MAP_BUDGET_BYTES = 50_000;

class BudgetWorld extends World {
  /** The ids that wait in a listener lose their announcements with its lease. */
  unannouncingSteps = ['moveListener'];

  constructor(options) {
    options.store.memoryBudget.getMapBudget = async () => MAP_BUDGET_BYTES;
    super(options);
  }

  async moveListener() {
    if ((await this.map.inspect()).queuedCount > 0) this.seen.add('takeover with queued ids');
    await super.moveListener();
  }

  /** A `_flush` without ids. When it returns, the index must show a value that `key` has had since the call. */
  flushAll(key) {
    const { partitions, store, target: definition, refresh, ensureIndex } = this;
    const ids = this.idsOf(key);
    const flush = { key, values: new Set([this.model.get(ids[0])?.n]) };
    const passBarrier = async () => {
      await waitUntil(() => this.ending.signal.aborted || this.leader.listener.barrier(), { interval: 2 });
      if ((await this.map.inspect()).queuedCount > 0) this.seen.add('flush behind queued ids');
    };
    const checkDocuments = async () => {
      const documents = await this.documentsNow(ids);
      this.violations.push(...documents.filter((document) => !flush.values.has(document?.n)));
    };
    this.flushes.add(flush);
    new Flusher({
      river: 'model',
      store,
      barriers: { pass: passBarrier },
      maps: this.leader.maps,
      targets: [{ partitions, definition, refresh, ensureIndex }],
    })
      .flush(this.ending.signal)
      .then(checkDocuments, (error) => /deletes are held/.test(error.message) || this.violations.push(error))
      .finally(() => this.flushes.delete(flush));
  }
}

const setAllKeys = [0, 1, 2].flatMap((index) => [['set', index, 1], ['deliverEvents']]);
const EXAMPLES = [
  [...setAllKeys, ['flushAll', 2]],
  // The standby has discarded the ids that the leader still queues.
  [['follow'], ...setAllKeys, ['deliverEvents', 1], ['follow'], ['flushAll', 2], ['moveListener']],
  [...setAllKeys, ['flushAll', 2], ['loseEvents']],
  [...setAllKeys, ['flushAll', 2], ['loseState']],
  [...setAllKeys, ['flushIds', 2], ['flushAll', 2], ['empty'], ['deliverEvents']],
];

test('with an exhausted memory budget, each _flush shows the earlier changes and the index ends as the grid', async () => {
  const seen = await playHistories({
    World: BudgetWorld,
    moreSteps: [step(3, 'flushAll', key)],
    examples: EXAMPLES,
    runs: 12,
  });
  expect(seen).toEqual(expect.arrayContaining(['flush behind queued ids', 'takeover with queued ids']));
}, 900_000);
