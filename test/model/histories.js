import * as fc from 'fast-check';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { expect, onTestFinished } from 'vitest';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { OwnedIndex } from '../../src/search-index/owned-index.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { startRig } from '../support/rig.js';
import { until } from '../support/until.js';
import { KEYS } from './world.js';

export const step = (weight, name, ...args) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...args) });
// Few keys and few values, so that changes collide and a value often returns to an earlier one.
export const [key, value, choice] = [fc.nat(KEYS - 1), fc.nat(2), fc.nat(7)];
const STEPS = [
  step(6, 'set', key, value),
  step(3, 'set', key),
  step(7, 'deliverEvents'),
  step(2, 'deliverEvents', fc.constant(1)),
  step(10, 'openGate', choice),
  step(1, 'loseEvents', fc.nat(1)),
  step(1, 'empty'),
  step(1, 'setInOtherDatabase', key),
  step(2, 'flushIds', key),
  step(3, 'follow'),
  step(3, 'moveListener'),
  step(1, 'timeOut', choice),
  step(1, 'takeOver'),
  step(1, 'loseState'),
];

/** After these, a delete may be found that nothing announced. */
const UNANNOUNCING = ['empty', 'loseEvents', 'loseState', 'editAndRevert'];

/** Counts the calls of these methods that are under way. */
function watchTraffic(...methods) {
  const traffic = new Set();
  traffic.track = (promise) => {
    const tracked = promise.finally(() => traffic.delete(tracked));
    traffic.add(tracked);
    return tracked;
  };
  for (const [object, name] of methods) {
    const original = object[name].bind(object);
    object[name] = (...args) => traffic.track(original(...args));
  }
  return traffic;
}

/** Plays `examples` and then random histories, each in a new `World`. Gives the cases that they reached. */
export async function playHistories({
  World,
  spec: { settings, ...more } = {},
  moreSteps = [],
  examples,
  runs,
}) {
  const rig = await startRig();
  const store = new StateStore(parseRedisUrl(rig.server.url), rig.namespace, pino({ level: 'silent' }));
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  const redis = new Redis(rig.server.url, { db: 1 });
  onTestFinished(() => Promise.all([store.close(), client.close(), redis.disconnect()]));
  const spec = {
    index: rig.name,
    settings: { 'translog.durability': 'async', gc_deletes: '1h', ...settings },
    ...more,
  };
  const index = new OwnedIndex(client, spec, {
    namespace: rig.namespace,
    river: rig.name,
    generation: '00000000',
  });
  await index.stamp({ source: 'model' }, await index.ensure({ serving: true }));
  const facts = await index.ensure({ serving: true });
  const traffic = watchTraffic([store, 'use'], [client, 'bytes']);
  // So that a walk of the model's few documents has checkpoints.
  index.documents.rangeDocuments = 150;
  await until(() => !store.problem);
  const seen = new Set();

  const steps = fc.array(fc.oneof(...STEPS, ...moreSteps), { minLength: 10, maxLength: 50, size: 'max' });
  await fc.assert(
    fc.asyncProperty(steps, async (history) => {
      const world = new World({ store, redis, client, index, facts, traffic, seen });
      try {
        await world.start();
        await world.finish();
        for (const [name, ...args] of history) {
          await world[name](...args);
          await world.rest();
        }
        let documents = await world.finish();
        expect(world.violations).toEqual([]);
        expect([...world.toKeep].filter((id) => !documents.has(id))).toEqual([]);
        if ((await world.map.inspect()).heldDeletes > 0) {
          const unannouncing = [...UNANNOUNCING, ...(world.unannouncingSteps ?? [])];
          expect(history.some(([name]) => unannouncing.includes(name))).toBe(true);
          await world.release();
          documents = await world.finish();
        }
        expect(documents).toEqual(world.expected());
      } finally {
        await world.close();
      }
    }),
    {
      seed: Number(process.env.MODEL_SEED ?? 20_261),
      numRuns: Number(process.env.MODEL_RUNS ?? runs),
      endOnFailure: true,
      examples: examples.map((history) => [history]),
    },
  );
  return [...seen].sort();
}
