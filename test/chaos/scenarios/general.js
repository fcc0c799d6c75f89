// The scenarios that need no particular setup.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.js';
import { differencesIn } from '../checker.js';
import { restartInTurn, SIDECAR_FAULTS, whileAllAreDead } from '../faults/sidecars.js';
import { COLD_KEYS } from '../workload.js';
import {
  blockWrites,
  checkHold,
  fillAndCompare,
  flushUntilDoneOrHeld,
  listExtraKeys,
  POLL_OPTIONS,
  removeExtraKeys,
} from './checks.js';

/** A connection can stay half-open after its fault has ended, and that sidecar's status then has no counts. */
const liveStatus = ({ members, name }) =>
  until(async () => {
    const replies = await Promise.all(
      members.map(({ process }) => process.request('GET', `/_river/${name}/_status`)),
    );
    return replies.every(({ body }) => body.state === 'live') && replies[0].body;
  }, POLL_OPTIONS);

async function emptiedGrid(trial) {
  const { stage, workload, random, injector, timeline } = trial;
  const kept = await fillAndCompare(trial);
  const changeAndEmpty = async () => {
    await workload.set(COLD_KEYS);
    await sleep(random.between(0, 3000));
    await stage.source.empty();
  };
  const [how, empty] = random.pick([
    [
      'while changes wait',
      async () => {
        await blockWrites(stage, true);
        await changeAndEmpty();
        await blockWrites(stage, null);
      },
    ],
    [
      'amid changes and a takeover',
      async () => {
        await injector.startOneOf(SIDECAR_FAULTS);
        await changeAndEmpty();
      },
    ],
    [
      'while changes wait and no sidecar runs',
      async () => {
        await blockWrites(stage, true);
        await workload.set(COLD_KEYS);
        await sleep(1000);
        await whileAllAreDead(stage, stage.source.empty);
        await blockWrites(stage, null);
      },
    ],
  ]);
  timeline.note(`the grid is emptied ${how}`);
  await empty();
  await checkHold(trial, kept, `after the grid was emptied ${how}`);
  await injector.healed();

  const extra = random.chance(0.5) ? listExtraKeys(2 * kept.length) : [];
  await injector.startOneOf(SIDECAR_FAULTS);
  await workload.set(extra.length > 0 ? extra : COLD_KEYS.slice(0, 0.6 * COLD_KEYS.length));
  await checkHold(trial, kept, extra.length > 0 ? 'after new entries came' : 'after a partial refill');
  await injector.healed();

  // A full refill must lift the hold with no help.
  await workload.fill();
  await trial.compare(true, extra);
  await removeExtraKeys(trial, extra);
}

/** More orphans than a reconcile remembers, and fewer than the brake holds. That reconcile changes hands. */
async function massDeleteUnheard(trial) {
  const { stage, workload, injector, pollRandom } = trial;
  const extra = listExtraKeys(28_000);
  await workload.set(extra);
  await trial.compare(false, extra);
  stage.interceptSearch(({ path }, forward) =>
    /_bulk|scroll/.test(path) ? sleep(150).then(() => forward()) : forward(),
  );
  const left = extra.slice(10_500);
  await whileAllAreDead(stage, async () => {
    await workload.remove(extra.slice(0, 10_500));
    await workload.set(left.slice(0, 500));
  });
  let isFlushed = false;
  const flushing = flushUntilDoneOrHeld(trial).finally(() => {
    isFlushed = true;
  });
  for (let rounds = 0; !isFlushed && rounds < 150; rounds++) {
    if (rounds % 30 === 29 && injector.underWay === 0) await injector.startOneOf(SIDECAR_FAULTS);
    await Promise.all([
      workload.remove(left.splice(-20)),
      workload.set([pollRandom.pick(left.slice(0, 500))]),
      sleep(100),
    ]);
  }
  await Promise.all([flushing, injector.healed()]);
  stage.interceptSearch();
  await trial.compare(false, extra);
  await removeExtraKeys(trial, left);
}

/** Entries change, and go again while a reconcile is writing them. */
async function deleteDuringFlush(trial) {
  const { stage, workload, result } = trial;
  await workload.fill();
  await trial.compare(false);
  const keys = COLD_KEYS.slice(0, 500);
  const before = await stage.source.read(keys);
  let removal;
  stage.interceptSearch(async ({ path }, forward) => {
    if (path.includes('/_bulk')) removal ??= writing.then(() => workload.remove(keys));
    await removal;
    return forward();
  });
  const writing = workload.set(keys);
  await writing;
  await flushUntilDoneOrHeld(trial);
  for (const [index, documents] of await stage.readIndices()) {
    const old = keys.filter((id) => documents.get(id)?.n === before.get(id).n);
    result.violations.push(...old.map((id) => ({ kind: 'stale', id, in: index })));
  }
  stage.interceptSearch();
  await trial.compare(false);
}

/** No reconcile follows it, so nothing hides a change that a takeover lost. */
async function rollingRestart(trial) {
  const { stage, workload, random, result } = trial;
  // The second `_flush` has the listener store the count of any reconcile that the first one waited for.
  const settledStatus = async () => {
    await liveStatus(stage);
    await trial.compare(true);
    await flushUntilDoneOrHeld(trial);
    return liveStatus(stage);
  };
  const before = await settledStatus();
  const writes = new AbortController();
  const writing = workload.run(random.fork(), writes.signal);
  await restartInTurn({ members: stage.members, status: before }, random);
  writes.abort();
  await writing;
  if ((await settledStatus()).gaps.takeover === before.gaps.takeover) result.rollingRestarts++;
  else result.errors.push('A rolling restart cost a reconcile.');
}

/** Several clients push the same ids at once. Any may win, but the same one in every index. */
async function concurrentPushes(trial) {
  const { stage, workload, injector, result } = trial;
  const keys = listExtraKeys(3000);
  await injector.startOneOf(SIDECAR_FAULTS);
  await Promise.all(
    [keys, keys.toReversed(), keys].map((ids) =>
      stage.source.race(ids.map((id) => [id, workload.nextValue()])),
    ),
  );
  await injector.healed();
  await flushUntilDoneOrHeld(trial);
  const indices = await stage.readIndices();
  result.differences.push(...differencesIn(indices.get(stage.name), indices));
  await stage.source.remove(keys);
  await trial.compare(false, keys);
}

const onGrid = ({ isPush }) => !isPush;

export const GENERAL_SCENARIOS = [
  { name: 'emptied-grid', suits: onGrid, run: emptiedGrid },
  { name: 'mass-delete-unheard', suits: onGrid, run: massDeleteUnheard, isLong: true },
  { name: 'delete-during-flush', suits: onGrid, run: deleteDuringFlush },
  { name: 'rolling-restart', suits: ({ hasBarrier }) => hasBarrier, run: rollingRestart },
  { name: 'concurrent-pushes', suits: ({ isPush }) => isPush, run: concurrentPushes },
];
