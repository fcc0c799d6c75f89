import type { JobOverview, JobStatus } from '../jobs/job-status.ts';
import type { Schedule } from '../jobs/schedules.ts';
import type { ItemStatus } from '../jobs/state/work-items.ts';
import { count, table } from './output.ts';

const COUNTERS_SHOWN = 20;

const subjectOf = ({ module, output, river }: Partial<JobOverview>) =>
  river === undefined ? `${module} -> ${output?.prefix}*` : `verify ${river}`;

export function jobProgressLine({
  state,
  progress: { phase, done, total, splitting, keys },
}: JobOverview): string {
  const stage = state === 'running' && phase ? `${state} (${phase})` : state;
  return `${stage}, ${count(done)} of ${count(total)}${splitting ? '+' : ''} items, ${count(keys)} keys`;
}

export function jobLines(job: JobStatus): string[] {
  const { error, problem, result, progress } = job;
  const counters = Object.entries(job.counters).sort(([a], [b]) => (a < b ? -1 : 1));
  const notShown = counters.length - COUNTERS_SHOWN;
  const rows = [
    typeof result?.results === 'number' && ['results', count(result.results)],
    progress.skipped > 0 && ['skipped', count(progress.skipped)],
    ...counters.slice(0, COUNTERS_SHOWN).map(([name, sum]) => [name, count(sum)]),
  ].filter((row) => row !== false);
  return [
    `${job.id} ${subjectOf(job)}: ${jobProgressLine(job)}`,
    ...table(rows).map((line) => `  ${line}`),
    ...(notShown > 0 ? [`  and ${count(notShown)} more counters, which --json lists`] : []),
    ...(problem ? [`${problem.cause}. ${problem.fix}`] : []),
    ...(error ? [error] : []),
  ];
}

export function jobListLines(jobs: JobOverview[]): string[] {
  if (jobs.length === 0) return ['There are no jobs.'];
  return table(jobs.map((job) => [job.id, job.createdAt, subjectOf(job), jobProgressLine(job)]));
}

export function itemLines(items: ItemStatus[]): string[] {
  const rows = items.map((it) => [
    it.item,
    it.phase,
    it.size,
    it.state,
    it.attempts,
    it.worker ?? '',
    it.error ?? '',
  ]);
  return table([['ITEM', 'PHASE', 'SIZE', 'STATE', 'ATTEMPTS', 'WORKER', 'ERROR'], ...rows]);
}

export function scheduleLines(schedules: Schedule[]): string[] {
  if (schedules.length === 0) return ['There are no schedules.'];
  return table(
    schedules.map((it) => [
      it.name,
      it.cron ?? `every ${it.every}`,
      subjectOf(it as object),
      `next ${it.next ?? '-'}`,
    ]),
  );
}
