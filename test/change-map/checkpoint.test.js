import { expect, test } from 'vitest';
import { LeaderToken } from '../../src/change-map/leader-token.ts';
import { Repairs } from '../../src/change-map/repairs.ts';
import { Checkpoint } from '../../src/reconcile/checkpoint.ts';
import { openMaps } from './open-maps.js';

const STATE = { scan: { cursor: { position: 'a' }, keys: 1, done: false }, removal: { left: 5 } };

/** As a new leader does. */
async function takeUp(partitions, revision = 1) {
  const repairs = new Repairs(partitions, new LeaderToken(partitions.maps, { async confirm() {} }));
  const json = await repairs.readCheckpoint();
  const states = await partitions.inspect();
  return Checkpoint.open(repairs, json, { states, revision, cause: 'request', mayResumeOwn: true });
}

async function halfDone() {
  const partitions = await openMaps(2);
  await partitions.noteIndex('first', 1000);
  const checkpoint = await takeUp(partitions);
  Object.assign(checkpoint.state, STATE);
  await checkpoint.save();
  return { partitions, atStart: checkpoint.atStart };
}

test('the next leader goes on from a checkpoint, with the gap that the pass began with', async () => {
  const { partitions, atStart } = await halfDone();
  await partitions.raiseGap('takeover');
  const next = await takeUp(partitions);
  expect([next.isResumed, next.state, next.atStart[0].gap]).toEqual([true, STATE, atStart[0].gap]);
});

test.each([
  ['an emptying', (partitions) => partitions.raiseGap('emptied')],
  ['a new topology', (partitions) => partitions.raiseGap('topology')],
  ['another index', (partitions) => partitions.noteIndex('second', 1000)],
  ['the loss of any map', (partitions) => partitions.maps[1].scripts.remove()],
  ['a new revision', () => 2],
])('%s voids it', async (_, change) => {
  const { partitions } = await halfDone();
  const next = await takeUp(partitions, await change(partitions));
  expect([next.isResumed, next.state]).toEqual([false, {}]);
});

test('a time without a feed keeps its places, but not its allowance of deletes', async () => {
  const { partitions } = await halfDone();
  await partitions.maps[0].syncEmptying(true);
  expect((await takeUp(partitions)).state).toEqual({ scan: STATE.scan, orphansAreOutdated: true });
});
