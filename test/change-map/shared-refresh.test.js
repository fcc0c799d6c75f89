import { expect, test } from 'vitest';
import { sharedRefresh } from '../../src/change-map/shared-refresh.ts';
import { until } from '../support/until.js';
import { openMaps } from './open-maps.js';

test('a refresh that began before a call does not answer it, and a later one on any sidecar does', async () => {
  const [map] = (await openMaps()).maps;
  const running = [];
  const refresh = () => new Promise((end) => running.push(end));
  const [first, ...others] = [0, 1, 2].map(() => sharedRefresh(map, refresh));
  const early = first();
  await until(() => running.length === 1);
  let answers = 0;
  const late = others.map((call) => call().then(() => answers++));
  running[0]();
  await early;
  await until(() => running.length > 1);
  expect(answers).toBe(0);
  await until(() => running.map((end) => end()) && answers === 2);
  await Promise.all(late);
});

test('only one sidecar gets the turn within an interval', async () => {
  const [map] = (await openMaps()).maps;
  const args = [await map.drawTime(), 3_600_000];
  const turns = await Promise.all([0, 1, 2].map(() => map.scripts.run('refreshTurn', args)));
  expect(turns).toEqual([{ seq: expect.any(String) }, {}, {}]);
  await map.scripts.run('refreshed', [turns[0].seq]);
  expect(await map.scripts.run('refreshTurn', args)).toEqual({ done: true });
});
