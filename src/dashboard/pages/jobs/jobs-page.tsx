import { usePolled } from '../../api/polling.ts';
import type { JobList, JobOverview, VerifyReport } from '../../api/replies.ts';
import { JobsAtWork } from '../../components/jobs-at-work.tsx';
import { Pill } from '../../components/pill.tsx';
import { count, duration, moment, plural } from '../../format.ts';
import { verifySummary } from '../../status/differences.ts';
import { isAtWork, particularsOf, titleOf } from '../../status/jobs.ts';
import type { Tone } from '../../tone.ts';

const TONES: Record<JobOverview['state'], Tone> = {
  waiting: 'busy',
  running: 'busy',
  completed: 'good',
  failed: 'bad',
  cancelled: 'idle',
};

function outcomeOf({ state, type, error, result, progress, output }: JobOverview) {
  if (state !== 'completed') return error;
  // The server has one type for the results of all jobs.
  if (type === 'verify')
    return `${verifySummary(result as VerifyReport)}. An entry counts once for each index of the river.`;
  return `${count(progress.read)} read, ${plural(progress.written, 'result')} at ${output?.prefix}`;
}

function EndedJob({ job }: { job: JobOverview }) {
  const { state, startedAt, finishedAt } = job;
  if (!finishedAt) return null;
  return (
    <tr>
      <th scope="row">
        <div class="title">
          {titleOf(job)}
          <Pill tone={TONES[state]} label={state} />
        </div>
        <small>{particularsOf(job)}</small>
      </th>
      <td>{outcomeOf(job)}</td>
      <td class="muted">
        {moment(finishedAt)}
        {startedAt && <small>took {duration(Date.parse(finishedAt) - Date.parse(startedAt))}</small>}
      </td>
    </tr>
  );
}

export function JobsPage() {
  const { data, error } = usePolled<JobList>('_jobs');
  const jobs = data?.jobs ?? [];
  const ended = jobs.filter((job) => !isAtWork(job));
  return (
    <>
      <div class="page-head">
        <h1>Jobs</h1>
      </div>
      {error && <p class="message bad">{error.message}</p>}
      <JobsAtWork jobs={jobs} />
      {ended.length > 0 && (
        <section class="card" aria-label="Ended jobs">
          <table class="jobs">
            <thead>
              <tr>
                <th>Job</th>
                <th>Outcome</th>
                <th>Ended</th>
              </tr>
            </thead>
            <tbody>
              {ended.map((job) => (
                <EndedJob key={job.id} job={job} />
              ))}
            </tbody>
          </table>
        </section>
      )}
      {data && jobs.length === 0 && (
        <p class="card empty">
          No jobs yet. <code>POST /_jobs</code> starts a map-reduce over the grid.
        </p>
      )}
    </>
  );
}
