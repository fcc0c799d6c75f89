import type { RiverStatus, TargetStatus } from '../replies/status.ts';
import { count, localTime, table } from './output.ts';
import { progressLine } from './progress.ts';

function lastReconcile({ index, reconciledAt, reconcileCause }: TargetStatus, namesIndex: boolean) {
  if (!reconciledAt) return undefined;
  const details = [namesIndex && `index ${index}`, reconcileCause && `cause ${reconcileCause}`].filter(
    Boolean,
  );
  return `${localTime(reconciledAt)}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
}

export function statusLines(status: RiverStatus): string[] {
  const { counters, rebuild, targets } = status;
  const problem = status.problem ?? rebuild?.problem;
  const rows = [
    ['index', targets.map(({ index }) => index).join(', ')],
    ['listener', status.listener && `${status.listener}${status.feed ? ` (${status.feed})` : ''}`],
    ['writers', [...new Set(status.writers)].join(', ')],
    ['pending', `${count(status.pending)}, ${count(status.lagMs)} ms behind`],
    [
      'counters',
      (['events', 'coalesced', 'indexed', 'deleted'] as const)
        .map((name) => `${count(counters[name])} ${name}`)
        .join(', '),
    ],
    ['failures', status.failures > 0 && `${count(status.failures)} (grid-river failures ${status.name})`],
    [
      'reconciles',
      Object.entries(status.reconciles)
        .map(([cause, times]) => `${count(times)} ${cause}`)
        .join(', '),
    ],
    ...targets.map((target) => ['reconciled', lastReconcile(target, targets.length > 1)]),
    ['progress', status.progress && progressLine(status)],
    [rebuild?.kind, rebuild && progressLine(rebuild)],
    ['problem', problem?.cause],
    ['fix', problem?.fix],
    ...status.warnings.map((warning) => ['warning', warning]),
  ];
  return [
    `${status.name}: ${status.state}`,
    ...table(rows.filter(([, value]) => value)).map((line) => `  ${line}`),
  ];
}
