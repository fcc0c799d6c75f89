import { onTestFinished } from 'vitest';
import { CoherenceGrid } from '../../../src/grid-listener/coherence/coherence-grid.ts';
import { coherence } from '../../../src/grid-listener/coherence/index.ts';
import { secretReader } from '../../../src/support/secrets.ts';
import { listenTo, readAll } from '../conformance.js';

export const at = (port) => `127.0.0.1:${port}`;

/** A request timeout for a proxy that cannot respond. Tests set it only then, so that a slow machine cannot exceed it. */
export const SHORT_TIMEOUT_MS = 500;

/** A grid that is closed with the running test. Changes to `timeouts` apply to its later requests. */
export function openGrid(section, timeouts) {
  const grid = new CoherenceGrid(coherence.settings.parse(section), secretReader(), timeouts);
  onTestFinished(() => grid.close());
  return grid;
}

/** The proxy's pages hold about 512 KiB of keys. This many of `forScans` make several, each of several parts. */
export const SEVERAL_PAGES = 20_000;

/** What `scanConformance` asks for. */
export const forScans = (cache, port) => ({
  open: () => openGrid({ address: at(port), cache: cache.name }),
  id: (n) => String(n).padStart(200, 'k'),
  put: cache.put,
  remove: cache.remove,
});

export async function listen(grid) {
  const heard = await listenTo(grid);
  onTestFinished(() => heard.feed.close());
  return heard;
}

/** Each id's reading in a line: the kind and text of its value, or its state and reason. */
export async function readLines(grid, ids) {
  const line = ({ state, value, reason }) =>
    value ? `${value.kind} ${value.bytes}` : [state, reason].join(' ').trim();
  return Object.fromEntries((await readAll(grid, ids)).map((reading) => [reading.id, line(reading)]));
}

export const problemOf = (promise) =>
  promise.then(
    () => 'no problem',
    (error) => error.problem ?? error,
  );
