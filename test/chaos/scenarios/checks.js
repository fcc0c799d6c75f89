// The steps and checks that several scenarios share. Each takes the trial.
import { until } from '../../support/until.js';
import { ALL_KEYS, numbered } from '../workload.js';

export const POLL_OPTIONS = { timeout: 180_000, interval: 300 };

/** Returns keys of the river that the workload does not use. */
export const listExtraKeys = (count) => numbered(count, (index) => `item:extra:${index}`);

export const blockWrites = ({ ask, indices }, isBlocked) =>
  ask('PUT', `/${indices}/_settings`, { 'index.blocks.write': isBlocked });

/** Sets every cold key and waits for the index. Returns all keys that have a document. */
export async function fillAndCompare(trial) {
  await trial.workload.fill();
  await trial.compare(false);
  return [...(await trial.stage.source.read(ALL_KEYS)).keys()];
}

/** Calls `_flush` of each river until it returns 200 or reports held deletes. Returns the statuses. */
export function flushUntilDoneOrHeld({ stage, pollRandom }, riverNames = stage.riverNames) {
  const flushRiver = async (name) => {
    const { status, body } = await stage.callRiver(name, pollRandom, 'POST', '_flush?timeout=20s');
    if (status === 200 || /\d+ deletes are held/.test(body.error.reason)) return status;
    throw new Error(`_flush of river "${name}" returned ${status}: ${body.error.reason}`);
  };
  return Promise.all(riverNames.map((name) => until(() => flushRiver(name), POLL_OPTIONS)));
}

/** Records each of `keys` whose document is missing from an index. `when` describes the cause. */
export async function checkDocumentsRetained({ stage, result }, keys, when) {
  await stage.ask('POST', `/${stage.indices}/_refresh`);
  for (const [index, documents] of await stage.readIndices())
    for (const id of keys) if (!documents.has(id)) result.leaks.push({ id, in: index, when });
}

/** Checks that the rivers hold their deletes: `_flush` does not return 200, and the documents of `keys` remain. */
export async function checkHold(trial, keys, when, riverNames) {
  const statuses = await flushUntilDoneOrHeld(trial, riverNames);
  await checkDocumentsRetained(trial, keys, when);
  if (statuses.includes(200)) trial.result.errors.push(`_flush returned 200 ${when}.`);
  trial.result.holdsJudged++;
}

/** Removes keys that only one scenario uses. Unless `mayBeHeld`, their deletes must need no release. */
export async function removeExtraKeys(trial, keys, mayBeHeld = !trial.stage.source.announcesRemovals) {
  await trial.workload.remove(keys);
  await trial.timeline.during(mayBeHeld ? ['empties the grid'] : [], () => trial.compare(false, keys));
}
