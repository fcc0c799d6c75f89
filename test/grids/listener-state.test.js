import { expect, test } from 'vitest';
import { ListenerState } from '../../src/grid-listener/listener-state.ts';

const feed = { name: 'events' };

function readyLeader() {
  const state = new ListenerState();
  state.connected(feed);
  state.promoted();
  state.emptyingSynced(state.sinceEmptying);
  state.gapStored(state.owedGap);
  expect(state.phase).toBe('ready');
  return state;
}

test('a new leader is ready only once it has stored both the emptying and the gap of its takeover', () => {
  const state = new ListenerState();
  expect(state.phase).toBe('disconnected');
  state.connected(feed);
  expect(state.phase).toBe('standby');
  state.promoted();
  expect(state.owedGap.cause).toBe('takeover');
  state.gapStored(state.owedGap);
  expect(state.phase).toBe('recovering');
  state.emptyingSynced(state.sinceEmptying);
  expect(state.phase).toBe('ready');
});

test('a gap that opens while another is being stored stays owed', () => {
  const state = readyLeader();
  state.missedChanges('topology');
  const beingStored = state.owedGap;
  state.missedChanges('topology');
  expect(state.gapStored(beingStored)).toBe(false);
  expect(state.phase).toBe('recovering');
});

test('the first cause names a gap, unless it is an overflow', () => {
  const state = readyLeader();
  for (const cause of ['overflow', 'topology', 'emptied', 'overflow']) state.missedChanges(cause);
  expect(state.owedGap.cause).toBe('topology');
});

test.each(['emptyingSynced', 'emptyingStoredByLeader'])('an emptying during %s stays owed', (transition) => {
  const state = new ListenerState();
  state.connected(feed);
  const before = state.sinceEmptying;
  state.emptied();
  state[transition](before);
  expect(state.emptying).toBe('owed');
});

test('each term reads the latest emptying again, without storing a new one', () => {
  const state = readyLeader();
  state.demoted();
  expect(state.phase).toBe('standby');
  state.promoted();
  expect(state.emptying).toBe('stored');
});

test('a leader that gets its feed back owes a gap', () => {
  const state = readyLeader();
  const before = state.sinceEmptying;
  state.disconnected();
  expect([state.phase, before.aborted]).toEqual(['disconnected', true]);
  state.connected(feed);
  expect([state.phase, state.owedGap.cause]).toEqual(['recovering', 'reconnect']);
});
