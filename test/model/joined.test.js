import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { choice, key, playHistories, step, value } from './histories.js';
import { JoinedWorld, REJECTED_FIELD } from './joined-world.js';

const moreSteps = [
  step(6, 'setRelated', value, fc.option(value, { nil: undefined })),
  step(2, 'flushRelated', value),
  step(1, 'loseLineage'),
  step(1, 'rejectMove', key, value),
  step(14, 'openGate', choice),
];

const open = (count, gate = 0) => Array(count).fill(['openGate', gate]);
const heard = (...change) => [change, ['deliverEvents']];
const indexed = [['setRelated', 0, 0], ['setRelated', 1, 0], ['set', 0, 0], ['finish']];
/** Too rare for a short random run. */
const RARE_HISTORIES = [
  // An entry starts to name a key, whose old value is read just before it changes.
  [...indexed, ...heard('set', 0, 1), ...open(2), ...heard('setRelated', 1, 2)],
  // The lineage is lost while the documents are right.
  [...indexed, ['loseLineage'], ['finish'], ['setRelated', 0, 2]],
  // A deposed writer comes to record its routing, or to write with it, after its successor has moved the document.
  [...indexed, ...heard('set', 0, 1), ...open(2), ...heard('set', 0, 2), ['takeOver']],
  [...indexed, ...heard('set', 0, 1), ...open(3), ...heard('set', 0, 2), ['takeOver']],
  [...indexed, ...heard('set', 0, 1), ...open(3), ['timeOut', 0], ...heard('set', 0)],
  // The new copy of a move is rejected, on the shard of the old copy or on another.
  [...indexed, ['rejectMove', 0, 1], ['rejectMove', 0, 2]],
  // The delete of the old routing lands late, after the document has moved back to that routing.
  [...indexed, ...heard('set', 0, 1), ...open(5), ['timeOut', 0], ...heard('set', 0, 0)],
  [...indexed, ...heard('set', 0, 2), ...open(5), ['timeOut', 0], ...heard('set', 0, 0)],
  [...indexed, ...heard('set', 0, 1), ...open(5), ...heard('set', 0, 0), ['takeOver']],
];

test('with lookups, routing and a lineage that may be lost, each document ends as one copy of its join', async () => {
  const spec = {
    routing: '${n}',
    hasLineage: true,
    settings: { number_of_shards: 3 },
    mappings: { properties: { [REJECTED_FIELD]: { type: 'long' } } },
  };
  const seen = await playHistories({
    World: JoinedWorld,
    spec,
    moreSteps,
    examples: RARE_HISTORIES,
    runs: 30,
  });
  expect(seen).toEqual(
    expect.arrayContaining([
      'flushed a related key',
      'flushed ids',
      'rejected a move',
      'takeover without a gap',
    ]),
  );
}, 900_000);
