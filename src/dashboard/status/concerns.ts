import type { Problem, RebuildStatus, RiverStatus } from '../api/replies.ts';
import { count, duration, plural } from '../format.ts';
import type { Tone } from '../tone.ts';
import { type Action, actions } from './actions.ts';
import { BEHIND_MS, failuresByIndex } from './assessment.ts';

/** Most urgent first. */
const KINDS = ['problem', 'held', 'lag', 'paused', 'swap', 'rebuild', 'failures', 'warning'] as const;

interface RiverConcern {
  kind: (typeof KINDS)[number];
  tone: Tone;
  cause: string;
  fix?: string;
  actions?: Action[];
  /** Its cause may lie in the river document. */
  offersEdit?: boolean;
}

export interface Concern extends RiverConcern {
  key: string;
  rivers: RiverStatus[];
}

function lagConcern({ lagMs, pending, targets }: RiverStatus): RiverConcern {
  const cause = `Changes wait up to ${duration(lagMs)} to be indexed, and ${count(pending)} are pending`;
  const fix = targets.some(({ writers }) => writers.includes(null))
    ? "No sidecar holds a writer's lease. One should take it within seconds; if none does, read the sidecars' logs"
    : "Changes come faster than they are written. Look at the search server's load, then at the river's index.maxDocsPerSecond, index.bulkThreadLimit and index.partitions";
  return { kind: 'lag', tone: 'bad', cause, fix };
}

function rebuildConcern(river: RiverStatus, rebuild: RebuildStatus, problem: Problem): RiverConcern {
  const { kind } = rebuild;
  const cancel = actions.cancelRebuild(river, kind);
  // Status names a problem's remedy as the call that applies it; where it does, there is a button instead.
  if (!problem.fix.includes('/_swap'))
    return { kind: 'rebuild', tone: 'warn', ...problem, actions: [cancel] };
  const fix = `Search still uses the old index. Mend the cause and the ${kind} ends by itself, or decide here`;
  return {
    kind: 'swap',
    tone: 'warn',
    cause: problem.cause,
    fix,
    actions: [actions.forceSwap(river, rebuild, problem), cancel],
  };
}

function* concernsOfRiver(river: RiverStatus): Generator<RiverConcern> {
  const { problem, heldDeletes, state, failures, rebuild } = river;
  if (problem && !problem.fix.includes('allow_deletes=true'))
    yield { kind: 'problem', tone: 'bad', ...problem };
  else if (state !== 'paused' && river.lagMs >= BEHIND_MS) yield lagConcern(river);
  if (heldDeletes > 0) {
    yield {
      kind: 'held',
      tone: 'bad',
      cause: `${plural(heldDeletes, 'delete is', 'deletes are')} held`,
      fix: 'Their entries are gone, or the river document no longer selects them. That looks like an accident, so search still shows them. Restore the entries, revert the edit, or release the deletes',
      actions: [actions.release(river)],
    };
  }
  if (state === 'paused') {
    const cause = river.pending > 0 ? `Paused, with ${plural(river.pending, 'change')} waiting` : 'Paused';
    const fix = 'Changes are recorded, and reach search when the river is resumed';
    yield { kind: 'paused', tone: 'warn', cause, fix, actions: [actions.resume(river)] };
  }
  if (rebuild?.problem && outageIn(rebuild.problem.cause) !== outageIn(problem?.cause ?? ''))
    yield rebuildConcern(river, rebuild, rebuild.problem);
  if (failures > 0) {
    const cause =
      river.targets.length > 1
        ? `Entries cannot be indexed: ${failuresByIndex(river)}`
        : `${plural(failures, 'entry', 'entries')} cannot be indexed`;
    const fix =
      'Search lacks them or shows an older value. Mend the entries, the mapping or the pipeline, then retry';
    yield { kind: 'failures', tone: 'warn', cause, fix, actions: [actions.retry(river)], offersEdit: true };
  }
  for (const cause of river.warnings) yield { kind: 'warning', tone: 'idle', cause };
}

/** A server that is away times out for one river, and refuses or drops the connection of another. */
const outageIn = (cause: string) => cause.replace(/( cannot be reached).*/s, '$1');

/** What needs attention, most urgent first. An outage that many rivers report is one concern. */
export function concernsOf(rivers: RiverStatus[]): Concern[] {
  const concerns = new Map<string, Concern>();
  for (const river of rivers) {
    for (const concern of concernsOfRiver(river)) {
      const isShared = concern.kind === 'problem' || concern.kind === 'warning';
      const key = `${concern.kind} ${isShared ? outageIn(concern.cause) : river.name}`;
      if (!concerns.has(key)) concerns.set(key, { key, ...concern, rivers: [] });
      concerns.get(key)?.rivers.push(river);
    }
  }
  return [...concerns.values()].sort((a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind));
}
