import { usePolled } from '../../api/polling.ts';
import type { JobList } from '../../api/replies.ts';
import { ConcernList } from '../../components/concern-list.tsx';
import { JobsAtWork } from '../../components/jobs-at-work.tsx';
import { Verdict } from '../../components/verdict.tsx';
import { verdictOf } from '../../status/assessment.ts';
import type { Snapshot } from '../../status/history.ts';
import { RiverTable } from './river-table.tsx';

function Jobs() {
  const { data, error } = usePolled<JobList>('_jobs');
  return data && !error && <JobsAtWork jobs={data.jobs} />;
}

const Welcome = () => (
  <>
    <section class="card empty">
      <h1>No rivers yet</h1>
      <p>A river keeps a search index in step with the entries of a grid.</p>
      <a class="button primary" href="#new">
        Create a river
      </a>
    </section>
    <Jobs />
  </>
);

export function OverviewPage(snapshot: Snapshot) {
  const { rivers, trusted } = snapshot;
  if (rivers.length === 0) return trusted && <Welcome />;
  return (
    <>
      {trusted && <Verdict {...verdictOf(rivers)} />}
      <ConcernList rivers={rivers} named />
      <Jobs />
      <RiverTable {...snapshot} />
    </>
  );
}
