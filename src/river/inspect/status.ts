import { failuresIn, type MapState, owesReconcile } from '../../change-map/map-state.ts';
import type { GenerationStatus, RiverState, RiverStatus, TargetStatus } from '../../replies/status.ts';
import { evictionWarning } from '../../state-store/eviction.ts';
import { plural } from '../../support/plural.ts';
import { messageOf, type Problem, problemOf } from '../../support/problem.ts';
import { holderOf } from '../../writer-election/candidate.ts';
import type { RebuildRecord } from '../registry/record.ts';
import type { River } from '../registry/river.ts';
import { getBudgetWarnings } from '../sync/budget-warnings.ts';
import type { Generation } from '../sync/generation.ts';
import type { TargetReport } from '../sync/leader-duties.ts';
import type { ListenerReport } from '../sync/listener-role.ts';
import type { Services } from '../sync/services.ts';
import type { Target } from '../sync/target.ts';
import {
  failureListProblem,
  textWarnings,
  truncationWarnings,
  unrepairedProblem,
} from '../sync/target-problems.ts';
import type { WriterReport } from '../sync/writer-role.ts';

type StatusServices = Pick<Services, 'store' | 'group'>;

const PUSH_LOSS =
  'The index or the pending requests of this push river were lost at some time. Push the documents again; deleting and registering the river clears this warning';

const FIELDS_UNHEARD =
  'Redis does not say which field of the hash changed, so each change costs a pass over all fields. On Redis 8.8 or later, set notify-keyspace-events to "KAS", leave redis.feed at "auto" and restart the sidecars';

const FEED_OUT_OF_MEMORY =
  'Redis is out of memory and refuses SUBSCRIBE, so the river receives no change events, and each _flush runs a reconcile. Raise maxmemory or free memory; the feed then starts by itself';

const sum = <T>(items: T[], count: (item: T) => number) =>
  items.reduce((total, item) => total + count(item), 0);

/** A target's first map knows of its reconciles. */
function ageOfLastPass(targets: MapState[][]): number | null {
  const maps = targets.map(([first]) => first as MapState);
  if (maps.some(({ reconciledAt }) => !reconciledAt)) return null;
  return Math.round(Math.max(0, ...maps.map(({ now, reconciledAt }) => now - reconciledAt)) / 1000);
}

const describeRebuild = ({ kind, revision, expected }: RebuildRecord) => ({
  kind,
  revision,
  expected: expected ?? null,
});

async function targetStatus(
  { store }: StatusServices,
  river: string,
  target: Target,
  states: MapState[],
  report: TargetReport | undefined,
): Promise<TargetStatus> {
  const holders = await Promise.all(
    target.partitions.maps.map(({ scripts }) => holderOf<WriterReport>(store, scripts.leaseKey)),
  );
  const heldDeletes = sum(states, (state) => state.heldDeletes);
  const [running, owed] = [report?.progress, owesReconcile(states)];
  const problem = holders.find((holder) => holder?.report.problem)?.report.problem ?? report?.problem;
  return {
    index: target.name,
    writers: holders.slice(0, target.partitions.entryMaps.length).map((holder) => holder?.node ?? null),
    pending: sum(states, (state) => state.pending),
    found: sum(states, (state) => state.found),
    lagMs: Math.round(Math.max(0, ...states.map(({ now, oldestLive }) => now - oldestLive)) / 1000),
    failures: failuresIn(states),
    heldDeletes,
    problem: failureListProblem(river, states) ?? problem ?? unrepairedProblem(river, states) ?? null,
    // A gap that opens during a routine pass is news before that pass ends.
    progress: running && (running.routine || owed) ? { ...running, routine: !owed } : null,
    reconciledAt: Math.floor((states[0]?.reconciledAt ?? 0) / 1000) || null,
    reconcileCause: states[0]?.reconcileCause ?? null,
  };
}

async function generationStatus(
  services: StatusServices,
  river: River,
  generation: Generation,
): Promise<GenerationStatus> {
  const { definition } = generation;
  const states = await Promise.all(
    generation.targets.map(({ partitions }) => partitions.inspect({ countDirect: true })),
  );
  const holder = await holderOf<ListenerReport>(services.store, generation.listenerLeaseKey);
  const report = holder?.report.revision === generation.revision ? holder.report : {};
  const targets = await Promise.all(
    generation.targets.map((target, at) =>
      targetStatus(services, river.name, target, states[at] as MapState[], report.targets?.[at]),
    ),
  );
  const problem =
    (holder ? report.problem : services.group.problems.current) ??
    targets.find((target) => target.problem)?.problem ??
    null;
  const progress = targets.find((target) => target.progress)?.progress ?? null;
  const owed = owesReconcile(states.flat());
  const conditions: [RiverState, unknown][] = [
    ['paused', river.record.paused],
    ['blocked', problem],
    ['starting', !report.ready],
    ['loading', owed && (progress?.firstLoad ?? states.flat().some(({ repaired }) => repaired === 0))],
    ['reconciling', owed || progress],
  ];
  const warnings = [
    ...definition.warnings,
    ...new Set(report.targets?.flatMap(({ warnings }) => warnings ?? [])),
    ...definition.targets.flatMap(({ index }, at) => [
      ...getBudgetWarnings(index.index, states[at] as MapState[]),
      ...truncationWarnings(index.index, states[at] as MapState[]),
      ...textWarnings(index, states[at] as MapState[]),
    ]),
  ];
  if (definition.source.hash !== undefined && (report.feed === 'tracking' || report.feed === 'keyspace'))
    warnings.push(FIELDS_UNHEARD);
  if (report.feed === 'scan' && definition.source.feed !== 'scan') warnings.push(FEED_OUT_OF_MEMORY);
  if (report.barrierProblem) warnings.push(`${report.barrierProblem.cause}. ${report.barrierProblem.fix}`);
  if (report.targets?.some(({ sourceIsEmpty }) => sourceIsEmpty)) {
    warnings.push(
      `The source was empty at the last reconcile, and nothing has changed since: check the "${definition.type}" section`,
    );
  }
  return {
    state: conditions.find(([, applies]) => applies)?.[0] ?? 'live',
    listener: holder?.node ?? null,
    writers: targets.flatMap(({ writers }) => writers).filter((node) => node !== null),
    feed: report.feed ?? null,
    scanAgeMs: definition.source.feed === 'scan' ? ageOfLastPass(states) : null,
    pending: sum(targets, (target) => target.pending),
    found: sum(targets, (target) => target.found),
    lagMs: Math.max(...targets.map(({ lagMs }) => lagMs)),
    failures: sum(targets, (target) => target.failures),
    heldDeletes: sum(targets, (target) => target.heldDeletes),
    problem,
    warnings,
    progress,
    targets,
  };
}

const unknownStatus = (state: RiverState, problem: Problem | null): GenerationStatus => ({
  state,
  listener: null,
  writers: [],
  feed: null,
  scanAgeMs: null,
  pending: 0,
  found: 0,
  lagMs: 0,
  failures: 0,
  heldDeletes: 0,
  problem,
  warnings: [],
  progress: null,
  targets: [],
});

/** All of it comes from the state store, so every sidecar gives the same answer. */
export async function statusOf(services: StatusServices, river: River): Promise<RiverStatus> {
  const { name, record } = river;
  const status: RiverStatus = {
    name,
    type: null,
    ...unknownStatus(record.paused ? 'paused' : 'blocked', null),
    counters: {
      events: 0,
      coalesced: 0,
      indexed: 0,
      deleted: 0,
      skipped: 0,
      scheduledChecks: 0,
      embedded: 0,
      reused: 0,
    },
    gaps: {},
    reconciles: {},
    rebuild: null,
    lastRebuild: record.lastRebuild ?? null,
    previous: record.previous?.length ?? 0,
  };
  const { current, rebuild } = river.problem ? { current: undefined, rebuild: undefined } : river;
  try {
    status.type = river.current.definition.type;
    Object.assign(status, await generationStatus(services, river, river.current));
    if (rebuild && record.rebuild)
      status.rebuild = {
        ...describeRebuild(record.rebuild),
        ...(await generationStatus(services, river, rebuild)),
      };
    for (const [counter, count] of await river.counters.read()) {
      const [group, cause] = counter.split('.') as ['gaps' | 'reconciles', string?];
      if (cause) Object.assign(status[group] ?? {}, { [cause]: count });
      else if (counter === 'losses') status.warnings.push(PUSH_LOSS);
      else Object.assign(status.counters, { [counter]: count });
    }
    status.warnings.push(...(await evictionWarning(services.store)));
  } catch (error) {
    // A generation that was replaced in mid-read is no problem of the river's.
    if (river.record !== record && (current?.signal.aborted || rebuild?.signal.aborted))
      return statusOf(services, river);
    status.problem = problemOf(error, 'The status cannot be read', 'Check the state store.');
    if (!record.paused) status.state = 'blocked';
    // Whoever waits for a rebuild takes null for its end.
    if (record.rebuild)
      status.rebuild ??= {
        ...describeRebuild(record.rebuild),
        ...unknownStatus(status.state, status.problem),
      };
  }
  return status;
}

/** Why a `_flush` has run out of time. */
export function explainDelay({ problem, state, pending }: RiverStatus, lastError: unknown): string {
  if (problem) return `${problem.cause}. ${problem.fix}`;
  return `the river is ${state}, with ${plural(pending, 'change')} pending${lastError ? ` (${messageOf(lastError)})` : ''}. Try a longer ?timeout=`;
}
