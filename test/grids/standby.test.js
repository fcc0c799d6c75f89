import { describe, expect, test, vi } from 'vitest';
import { Fenced } from '../../src/change-map/map-scripts.ts';
import { range } from '../support/rig.js';
import { until } from '../support/until.js';
import { startPair } from './listener-pair.js';

// In most of these, one condition of the takeover alone keeps the change to `p:x` from being lost.
const MARKED = { marked: true, gap: false };
const GAP = expect.objectContaining({ gap: true });
const refuse = (object, method) => vi.spyOn(object, method).mockRejectedValue(new Error('refused'));
const nothing = async () => {};

async function withProof(options) {
  const pair = await startPair(options);
  await pair.join();
  await pair.follow();
  expect(pair.standby.listener.standby.isPrepared).toBe(true);
  return pair;
}

/** Runs `action` after the method's next call, and before its caller goes on. */
function afterNextCall(object, method, action) {
  const original = object[method].bind(object);
  vi.spyOn(object, method).mockImplementationOnce(async (...args) => {
    const result = await original(...args);
    await action();
    return result;
  });
}

describe('the leader', () => {
  test('passes a barrier before it publishes', async () => {
    const pair = await startPair();
    await pair.set('p:x');
    await pair.join();
    await pair.leader.publish();
    expect(await pair.takeOver()).toEqual(MARKED);
  });

  test('draws the watermark before that barrier', async () => {
    const pair = await startPair();
    afterNextCall(pair.leader.listener.feed, 'barrier', () => pair.set('p:x').then(() => pair.join()));
    await pair.leader.publish();
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test('publishes nothing while it holds an id that is not marked', async () => {
    const pair = await startPair();
    refuse(pair.leader.maps, 'markLive');
    await pair.set('p:x');
    await pair.join();
    await pair.follow();
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test.each(['it has no feed', 'the gap cannot be stored', 'the gap opened during its marks'])(
    'publishes nothing while it owes a gap: %s',
    async (why) => {
      const pair = await startPair();
      const { feed, maps, connect } = pair.leader;
      refuse(maps, 'raiseGap');
      if (why === 'the gap opened during its marks') {
        await pair.set('p:y');
        afterNextCall(maps, 'markLive', () => feed.handler.gap('topology'));
      } else feed.lose();
      if (why === 'the gap cannot be stored') await connect();
      await pair.join();
      await pair.leader.publish().catch(() => {});
      expect(await pair.takeOver()).toEqual(GAP);
    },
  );

  test('cannot publish once it has a successor', async () => {
    const pair = await withProof();
    await pair.takeOver(nothing);
    const { watermark } = await pair.map.inspect();
    await expect(pair.leader.publish()).rejects.toThrow(Fenced);
    expect((await pair.map.inspect()).watermark).toEqual(watermark);
  });

  test('publishes when it steps down, for a standby that has had no answer yet', async () => {
    const pair = await startPair();
    await pair.set('p:x');
    await pair.join();
    expect(await pair.takeOver(pair.leader.stepDown)).toEqual(MARKED);
  });
});

describe('a standby', () => {
  test('marks what only it has heard, and opens no gap', async () => {
    const pair = await withProof();
    await pair.set('p:x');
    await pair.standby.feed.deliver();
    expect(await pair.takeOver()).toEqual(MARKED);
  });

  test('has no proof from a watermark that is older than its subscription', async () => {
    const pair = await startPair();
    await pair.leader.publish();
    await pair.set('p:x');
    await pair.join();
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test('has no proof from a number that it drew on an earlier subscription', async () => {
    const pair = await startPair();
    const { feed, maps, connect } = await pair.join();
    feed.lose();
    await pair.leader.publish();
    await pair.set('p:x');
    refuse(maps, 'draw');
    await connect();
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test('has no proof from a leader that knows other primaries', async () => {
    const pair = await startPair();
    await pair.join((feed) => ({ ...feed, topology: 'after a failover' }));
    await pair.follow();
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test('has no proof on a feed without a barrier', async () => {
    const pair = await withProof();
    pair.standby.listener.feed.barrier = undefined;
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test('keeps ids until a watermark is past them', async () => {
    const pair = await withProof();
    await pair.set('p:x');
    await pair.standby.feed.deliver();
    await pair.follow(nothing);
    expect(await pair.takeOver()).toEqual(MARKED);
  });

  test('keeps the ids that it heard after it drew the number', async () => {
    const pair = await withProof();
    const { feed, maps } = pair.standby;
    await pair.set('p:y');
    await feed.deliver();
    afterNextCall(maps, 'draw', async () => {
      await pair.leader.publish();
      await pair.set('p:x');
      await feed.deliver();
    });
    await pair.follow(nothing);
    expect(await pair.takeOver()).toEqual(MARKED);
  });

  test('forgets the ids that a watermark covers', async () => {
    const pair = await withProof();
    await pair.set('p:x');
    await pair.standby.feed.deliver();
    await pair.follow();
    const byLeader = await pair.map.lookUp(['p:x']);
    expect(await pair.takeOver()).toEqual(MARKED);
    expect(await pair.map.lookUp(['p:x'])).toEqual(byLeader);
  });

  const CAUSES = {
    'its feed reconnects': ({ feed, connect }) => Promise.resolve(feed.lose()).then(connect),
    'the grid is emptied': ({ feed }) => feed.handler.gap('emptied'),
    'the topology changes': ({ feed }) => feed.handler.gap('topology'),
    async 'the state store reconnects'({ proxy, store }) {
      proxy.cut();
      await until(() => store.problem);
      proxy.restore();
      await until(() => !store.problem);
    },
    async 'its buffers together pass their cap'({ feed, listener }) {
      for (const part of range(8)) {
        for (const n of range(1000)) feed.handler.changed(`p:${part}:${n}:`.padEnd(3000, 'x'), 'add');
        await listener.standby.follow();
      }
    },
  };
  test.each(Object.keys(CAUSES))('loses its proof when %s', async (cause) => {
    const pair = await withProof();
    await CAUSES[cause](pair.standby);
    expect(pair.standby.listener.standby.isPrepared).toBe(false);
    expect(await pair.takeOver()).toEqual(GAP);
  });

  test.each([
    ['its feed reconnects', false],
    ['the grid is emptied', true],
    ['the topology changes', true],
    ['the state store reconnects', true],
  ])('that takes over after %s voids a checkpoint: %s', async (cause, isVoided) => {
    const pair = await withProof();
    const before = await pair.map.inspect();
    await CAUSES[cause](pair.standby);
    await pair.takeOver();
    const { voidingGap, gapCause } = await pair.map.inspect();
    expect([voidingGap !== before.voidingGap, gapCause]).toEqual([isVoided, 'takeover']);
  });

  test('gains its proof again', async () => {
    const pair = await withProof();
    await CAUSES['its feed reconnects'](pair.standby);
    await pair.follow();
    await pair.set('p:x');
    expect(await pair.takeOver()).toEqual(MARKED);
  });

  test.each([
    ['newest', 10, 20],
    ['older', 1500, 3000],
  ])('opens a gap if its %s ids find no room', async (_, cap, count) => {
    const pair = await withProof({ cap });
    await pair.set(...range(count).map((n) => `p:${n}`));
    expect(await pair.takeOver()).toEqual(GAP);
  });
});
