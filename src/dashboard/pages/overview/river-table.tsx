import { useMemo } from 'preact/hooks';
import type { RiverStatus } from '../../api/replies.ts';
import { count } from '../../format.ts';
import { useKept } from '../../kept.ts';
import { concernsOf } from '../../status/concerns.ts';
import type { Snapshot } from '../../status/history.ts';
import { RiverRow } from './river-row.tsx';

const namesOf = (river: RiverStatus) => [river.name, ...river.targets.map(({ index }) => index)];

/** By name, so that rows stay where they are while states change. */
export function RiverTable({ rivers, history, trusted, at }: Snapshot) {
  const [filter, setFilter] = useKept('filter', '');
  const [onlyWithProblems, setOnlyWithProblems] = useKept('only with problems', false);
  // The page is drawn every second for its clock; the rows only when they change.
  const rows = useMemo(() => {
    const wanted = filter.trim().toLowerCase();
    return rivers
      .filter((river) => namesOf(river).some((name) => name.toLowerCase().includes(wanted)))
      .filter((river) => !onlyWithProblems || concernsOf([river]).length > 0)
      .map((river) => (
        <RiverRow
          key={river.name}
          river={river}
          samples={history.get(river.name) ?? []}
          trusted={trusted}
          at={at}
        />
      ));
  }, [rivers, history, trusted, at, filter, onlyWithProblems]);
  return (
    <section class="card" aria-label="Rivers">
      <div class="card-head">
        <h2>
          Rivers <span class="muted">{count(rivers.length)}</span>
        </h2>
        <label class="inline">
          <input
            type="checkbox"
            checked={onlyWithProblems}
            onChange={({ currentTarget }) => setOnlyWithProblems(currentTarget.checked)}
          />
          Only with problems
        </label>
        <input
          type="search"
          value={filter}
          aria-label="Filter rivers"
          placeholder="Filter by river or index"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
      </div>
      <table class="rivers">
        <thead>
          <tr>
            <th>River</th>
            <th class="flows">
              Grid <span>events</span>
            </th>
            <th class="flows">
              Change map <span>lag</span>
            </th>
            <th class="flows">
              Writer <span>writes</span>
            </th>
            <th>Index</th>
          </tr>
        </thead>
        <tbody>{rows}</tbody>
      </table>
      {rows.length === 0 && <p class="empty">No river matches.</p>}
    </section>
  );
}
