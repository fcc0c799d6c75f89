import { expect, test } from 'vitest';
import { key, playHistories, step } from './histories.js';
import { World } from './world.js';

const readAndHold = (n) => [['set', 0, n], ['deliverEvents'], ['openGate', 0]];
const letThrough = [
  ['openGate', 0],
  ['openGate', 0],
];
const indexed = [...readAndHold(0), ...letThrough];
/** Too rare for a short random run. */
const RARE_HISTORIES = [
  // A request lands after a reconcile has found its document right.
  [...indexed, ...readAndHold(1), ['set', 0, 0], ['loseEvents']],
  [...readAndHold(1), ['set', 0], ['loseEvents'], ['loseState']],
  // A change is read after an emptying that the listener has yet to hear, or that only its successor hears.
  [
    ...indexed,
    ...readAndHold(1),
    ['set', 0, 2],
    ['deliverEvents'],
    ['empty'],
    ['openGate', 0],
    ...letThrough,
    ...letThrough,
  ],
  [
    ...indexed,
    ...readAndHold(1),
    ['set', 0, 2],
    ['deliverEvents'],
    ['empty'],
    ['deliverEvents', 1],
    ['moveListener'],
  ],
  [...indexed, ...readAndHold(1), ['set', 0, 2], ['deliverEvents'], ['loseEvents'], ['empty']],
  // After a source clear, neither an event of another database nor `_flush` deletes an older document.
  [...indexed, ['empty'], ['deliverEvents'], ['setInOtherDatabase', 0], ['deliverEvents']],
  [...indexed, ['empty'], ['deliverEvents'], ['flushIds', 0]],
  [...indexed, ['editAndRevert', 0]],
  // An announced delete waits through a takeover.
  [...indexed, ...readAndHold(1), ['set', 0], ['deliverEvents'], ['moveListener']],
];

test('under any interleaving of reads, requests, lost events, emptyings, takeovers and lost state, the brake holds and the index ends as the grid', async () => {
  expect(
    await playHistories({
      World,
      moreSteps: [step(1, 'editAndRevert', key)],
      examples: RARE_HISTORIES,
      runs: 80,
    }),
  ).toEqual([
    'flushed ids',
    'resumed reconcile',
    'reverted an edit',
    'sample below the limit',
    'sample past the limit',
    'takeover with a gap',
    'takeover without a gap',
  ]);
}, 900_000);
