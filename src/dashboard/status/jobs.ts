import type { JobOverview } from '../api/replies.ts';
import { moment } from '../format.ts';

export const isAtWork = (job: JobOverview) => !job.finishedAt;

export const titleOf = (job: JobOverview) =>
  job.type === 'verify' ? `Verify ${job.river}` : `Map-reduce ${job.module}`;

/** What tells two jobs of one module apart. */
export function particularsOf({ id, input, output, schedule, startedAt, createdAt }: JobOverview): string {
  const { keys, hash, cache, map, query } = input ?? {};
  const entries = [keys ?? hash ?? cache ?? map ?? input?.type].flat().join(', ');
  const flow =
    input && `${entries}${query && query !== 'true' ? ` where ${query}` : ''} into ${output?.prefix}`;
  const start = startedAt ? `started ${moment(startedAt)}` : `submitted ${moment(createdAt)}`;
  return [id, flow, start, schedule && `on the schedule ${schedule}`].filter(Boolean).join(' · ');
}
