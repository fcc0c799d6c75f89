import { useState } from 'preact/hooks';
import { riverPath } from '../../api/client.ts';
import { usePolled } from '../../api/polling.ts';
import type { FailureList, RiverStatus } from '../../api/replies.ts';
import { count, moment } from '../../format.ts';
import { failuresByIndex } from '../../status/assessment.ts';

const PAGE_SIZE = 10;
const NO_FAILURES: FailureList = { total: 0, unlisted: 0, failures: [] };

interface FailuresProps {
  river: RiverStatus;
  explain(id: string): void;
  /** Shows the failures in the index that is being built. */
  rebuild?: boolean;
}

export function Failures({ river, explain, rebuild = false }: FailuresProps) {
  const [from, setFrom] = useState(0);
  const path = riverPath(river.name, `_failures?from=${from}&size=${PAGE_SIZE}&rebuild=${rebuild}`);
  const { data, error } = usePolled<FailureList>(path);
  const { total, unlisted, failures } = data ?? NO_FAILURES;
  const listed = total - unlisted;
  if (from > 0 && from >= listed) setFrom(0);
  const shown = (rebuild && river.rebuild) || river;
  const title = rebuild ? 'Failures in the new index' : 'Failures';
  const turn = (label: string, to: number) => {
    const exists = to >= 0 && to < listed;
    return (
      <button type="button" aria-disabled={!exists} onClick={() => exists && setFrom(to)}>
        {label}
      </button>
    );
  };
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>
          {title}{' '}
          <span class="muted">
            {data && (shown.targets.length > 1 ? failuresByIndex(shown) : count(total))}
          </span>
        </h2>
        {unlisted > 0 && (
          <span class="muted">The list is full: {count(unlisted)} more are only counted.</span>
        )}
        {listed > PAGE_SIZE && (
          <>
            <span class="muted">
              {count(from + 1)} to {count(Math.min(listed, from + PAGE_SIZE))}
            </span>
            <div class="buttons">
              {turn('Newer', from - PAGE_SIZE)}
              {turn('Older', from + PAGE_SIZE)}
            </div>
          </>
        )}
      </div>
      {error && <p class="message bad">{error.message}</p>}
      <table class="failures">
        <thead>
          <tr>
            <th>Id</th>
            <th>Reason</th>
            <th>When</th>
          </tr>
        </thead>
        <tbody>
          {failures.map(({ id, reason, timestamp, index }) => (
            <tr key={`${index} ${id}`}>
              <td>
                <button type="button" class="id" title="Explain this id" onClick={() => explain(id)}>
                  {id}
                </button>
              </td>
              <td>
                {reason}
                {shown.targets.length > 1 && <small>in {index}</small>}
              </td>
              <td class="muted">{moment(timestamp)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
