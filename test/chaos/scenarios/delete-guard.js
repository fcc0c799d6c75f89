// Causes of mass deletes other than absent entries, and events that must not authorize held deletes.
import { until } from '../../support/until.js';
import { whileFlushingOtherDatabase } from '../faults/other-database.js';
import { whileAllAreDead } from '../faults/sidecars.js';
import { MISSPELLED_QUERY, whileEdited } from '../rivers.js';
import { COLD_KEYS } from '../workload.js';
import {
  checkDocumentsRetained,
  checkHold,
  fillAndCompare,
  listExtraKeys,
  removeExtraKeys,
} from './checks.js';

async function misspellQuery(trial) {
  const { stage, workload, pollRandom } = trial;
  const keys = await fillAndCompare(trial);
  await whileEdited(stage, pollRandom, { query: MISSPELLED_QUERY }, async () => {
    await checkHold(trial, keys, 'after the query was misspelled', [stage.name]);
    if (trial.failed) return;
    await workload.set(COLD_KEYS);
    await checkHold(trial, keys, 'after entries changed under a misspelled query', [stage.name]);
  });
  await trial.compare(true);
}

async function narrowKeys(trial) {
  const { stage, workload, pollRandom } = trial;
  const keys = await fillAndCompare(trial);
  const extraKeys = listExtraKeys(300);
  await workload.set(extraKeys);
  await trial.compare(false, extraKeys);

  // The removed patterns cover less than half of the index, so their documents are deleted.
  const isExpected = (key, index) => key.startsWith('item:{') || !stage.mainIndices.includes(index);
  await whileEdited(stage, pollRandom, { keys: 'item:{*' }, () =>
    trial.compare(false, extraKeys, isExpected),
  );
  await trial.compare(true, extraKeys);
  if (trial.failed) return;

  await whileEdited(stage, pollRandom, { keys: 'item:extra:*' }, () =>
    checkHold(trial, keys, 'after keys was narrowed to a small share of the index', [stage.name]),
  );
  await trial.compare(true, extraKeys);
  await removeExtraKeys(trial, extraKeys);
}

async function flushIdsAfterClear(trial) {
  const { stage, workload, pollRandom, result } = trial;
  const ids = await fillAndCompare(trial);
  const when = 'for ids that it named after FLUSHALL';
  await stage.source.empty();
  const responses = await stage.flushRivers(pollRandom, '5s', { ids });
  if (responses.some(({ status }) => status === 200)) result.errors.push(`_flush returned 200 ${when}.`);
  await checkHold(trial, ids, 'after FLUSHALL and a _flush that named the ids');
  await workload.fill();
  await trial.compare(true);
}

async function useOtherDatabaseDuringHold(trial) {
  const { stage, workload, pollRandom } = trial;
  const keys = await fillAndCompare(trial);
  await stage.source.redis.client.flushdb();
  await checkHold(trial, keys, 'after FLUSHDB');
  const steps = {
    'the same keys were set in another database': () => stage.otherWorkload.set(keys),
    'the same keys were deleted in another database': () => stage.otherWorkload.remove(keys),
    'another database was flushed': stage.source.otherDatabase.empty,
  };
  for (const [description, runStep] of Object.entries(steps)) {
    if (trial.failed) return;
    await runStep();
    await checkHold(trial, keys, `after ${description}`);
    // `_flush` reports a hold at once, so only the status shows that the writers have processed the events.
    await until(async () => (await stage.call(pollRandom, 'GET', '_status')).body.pending === 0);
    if (!trial.failed) await checkDocumentsRetained(trial, keys, `after ${description}`);
  }
  await workload.fill();
  await trial.compare(true);
}

async function reconcileDuringOtherFlushes(trial) {
  const { stage, workload } = trial;
  await fillAndCompare(trial);
  await whileFlushingOtherDatabase(stage, async () => {
    await whileAllAreDead(stage, async () => {
      await workload.set(COLD_KEYS.slice(0, 300));
      await workload.remove(COLD_KEYS.slice(300, 600));
    });
    await trial.compare(false);
  });
}

const hasOtherDatabase = (_source, { otherDatabase }) => otherDatabase;

export const DELETE_GUARD_SCENARIOS = [
  { name: 'query-typo', suits: (_source, { edits }) => edits, run: misspellQuery },
  { name: 'other-database-during-hold', suits: hasOtherDatabase, run: useOtherDatabaseDuringHold },
  {
    name: 'flush-ids-after-clear',
    // A feed without a barrier cannot report the clear before the call is served.
    suits: ({ hasBarrier }, { edits }) => edits && hasBarrier,
    run: flushIdsAfterClear,
  },
  {
    name: 'narrowed-keys',
    suits: (_source, { edits, source, joined }) => edits && source === 'redis' && !joined,
    run: narrowKeys,
  },
  { name: 'other-database-flushes', suits: hasOtherDatabase, run: reconcileDuringOtherFlushes },
];
