import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { until } from '../support/until.js';
import { differencesIn } from './checker.js';
import { HOT_OWNERS, OWNERS, staleJoins, TAGS } from './join.js';
import { HOT_KEYS, LONGEST_TTL_MS, WORKLOAD_KEYS } from './workload.js';

/** When the call that got a 200 was made. If a sidecar dies under a call, another is asked. */
async function flush(stage, ids, random, signal) {
  const timeout = AbortSignal.timeout(20_000);
  while (!signal.aborted && !timeout.aborted) {
    const called = performance.now();
    const responses = await stage
      .flushRivers(random, '5s', ids && { ids }, AbortSignal.any([signal, timeout]))
      .catch(() => undefined);
    if (responses?.every(({ status }) => status === 200)) return called;
    await sleep(200);
  }
  return undefined;
}

/**
 * Calls `_flush` amid writes and faults. If it answers 200, search must show every key that stayed the same
 * throughout, the probes written just before the call, and no hot key older than it was. Gives those that it
 * does not show, or undefined if there is nothing to judge. Half of the calls name the probes and the hot keys,
 * and answer for those alone. Related keys are judged alike, in every document that names them.
 */
export async function checkFlush({ stage, workload, timeline, random, probes, signal }) {
  const { source } = stage;
  const began = performance.now();
  const expected = await source.read(WORKLOAD_KEYS);
  const related = await source.readRelated?.();
  await Promise.all(
    probes.map((key) => {
      if (random.chance(0.3)) return source.remove([key]);
      expected.set(key, workload.nextValue());
      return source.set([[key, expected.get(key)]]);
    }),
  );

  const named = random.chance(0.5)
    ? [...probes, ...HOT_KEYS, ...(related ? [...HOT_OWNERS, ...TAGS] : [])]
    : undefined;
  const called = await flush(stage, named, random, signal);
  if (!called) return undefined;
  const indices = await stage.readIndices();
  if (timeline.hadSince('loses the index', called)) return undefined;

  const judged = new Set(named ?? [...WORKLOAD_KEYS, ...probes, ...OWNERS, ...TAGS]);

  const rolledBack = timeline.hadSince('rolls the grid back', began);
  // From here on, `id` is the key whose value is at stake.
  const joins = staleJoins(related, indices).map((each) => ({
    ...each,
    id: each.related,
    document: each.id,
  }));
  const found = [...differencesIn(expected, indices), ...joins].filter(({ id }) => judged.has(id));
  const wentBack = ({ id, kind, grid, index }) =>
    [...HOT_KEYS, ...HOT_OWNERS].includes(id) &&
    kind === 'stale' &&
    Number(index.n) < Number(grid.n) &&
    !workload.inDoubtSince(id, began);
  const older = rolledBack ? [] : found.filter(wentBack);
  // After a rollback, a key that is absent before and after may have been back in between,
  // and one that is there before and after may have expired in between.
  const quietSince = rolledBack ? began - LONGEST_TTL_MS : began;
  const suspects = found.filter(
    ({ id, kind }) => !workload.touchedSince(id, quietSince) && !(rolledBack && kind === 'orphaned'),
  );
  if (suspects.length === 0) return older;

  // A value that a fault or an expiry took away is no longer owed. While primaries change, reads cannot tell.
  await until(() => !timeline.hadSince('rolls the grid back', performance.now()), { timeout: 180_000 });
  const ids = suspects.map(({ id }) => id);
  const now = await until(
    async () => new Map([...(await source.read(ids)), ...((await source.readRelated?.()) ?? [])]),
  );
  const stayed = ({ id, grid }) => isDeepStrictEqual(now.get(id), grid);
  return [...older, ...suspects.filter(stayed)];
}
