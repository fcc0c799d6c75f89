import type { JobOverview } from '../api/replies.ts';
import { count, plural, sentence } from '../format.ts';
import { actions } from '../status/actions.ts';
import { isAtWork, particularsOf, titleOf } from '../status/jobs.ts';
import { ActionButton } from './action-button.tsx';
import { Progress } from './progress.tsx';

function JobAtWork({ job }: { job: JobOverview }) {
  const { state, master, problem } = job;
  const { phase, done, total, splitting, read } = job.progress;
  const items =
    total === 0
      ? 'finding the keys'
      : `${count(done)} of ${splitting ? 'at least ' : ''}${plural(total, 'item')}`;
  const detail =
    state === 'waiting'
      ? 'waiting for a worker'
      : `${phase ?? state}: ${items}, ${count(read)} read${master ? `, led by ${master}` : ''}`;
  return (
    <>
      <Progress
        title={titleOf(job)}
        detail={detail}
        note={particularsOf(job)}
        share={splitting || total === 0 ? undefined : done / total}
      >
        <ActionButton action={actions.cancelJob(job)} />
      </Progress>
      {problem && (
        <p class="message warn">
          {sentence(problem.cause)} {sentence(problem.fix)}
        </p>
      )}
    </>
  );
}

/** Those of `jobs` that have not ended. */
export function JobsAtWork({ jobs }: { jobs: JobOverview[] }) {
  const atWork = jobs.filter(isAtWork);
  if (atWork.length === 0) return null;
  return (
    <section class="card" aria-label="Jobs at work">
      {atWork.map((job) => (
        <JobAtWork key={job.id} job={job} />
      ))}
    </section>
  );
}
