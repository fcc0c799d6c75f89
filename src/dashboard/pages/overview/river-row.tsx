import type { ComponentChildren } from 'preact';
import type { RiverStatus } from '../../api/replies.ts';
import { Pill } from '../../components/pill.tsx';
import { type Field, Sparkline } from '../../components/plot.tsx';
import { count, duration, rate } from '../../format.ts';
import { riverLink } from '../../location.ts';
import { BEHIND_MS, failuresByIndex, standingOf } from '../../status/assessment.ts';
import { isMeasured, type Sample } from '../../status/history.ts';
import { workOf } from '../../status/work.ts';

interface StageProps {
  label: string;
  figure: string;
  note: ComponentChildren;
  alarm?: boolean;
  children?: ComponentChildren;
}

const Stage = ({ label, figure, note, alarm, children }: StageProps) => (
  <td data-label={label}>
    <div class="reading">
      <div>
        <b class={alarm ? 'alarm bad' : ''}>{figure}</b>
        <small>{note}</small>
      </div>
      {children}
    </div>
  </td>
);

interface RiverRowProps {
  river: RiverStatus;
  samples: Sample[];
  trusted: boolean;
  at: number;
}

export function RiverRow({ river, samples, trusted, at }: RiverRowProps) {
  const { name, lagMs, pending, failures, writers, targets } = river;
  const latest = samples.at(-1);
  const spark = (field: Field, least: number) => (
    <Sparkline samples={samples} field={field} least={least} at={at} />
  );
  return (
    <tr>
      <th scope="row">
        <div class="title">
          <a href={riverLink(name)}>{name}</a>
          <Pill {...standingOf(river, trusted)} />
        </div>
        {workOf(river).map(({ title, detail }) => (
          <small key={title}>
            {title}: {detail}
          </small>
        ))}
      </th>
      {isMeasured(river) ? (
        <>
          <Stage label="Grid" figure={rate(latest?.events)} note={river.type}>
            {spark('events', 10)}
          </Stage>
          <Stage
            label="Change map"
            figure={duration(lagMs)}
            alarm={lagMs >= BEHIND_MS}
            note={`${count(pending)} pending`}
          >
            {spark('lagMs', 1000)}
          </Stage>
          <Stage
            label="Writer"
            figure={rate(latest?.writes)}
            note={[...new Set(writers)].join(', ') || 'no holder'}
          >
            {spark('writes', 10)}
          </Stage>
          <Stage
            label="Index"
            figure={targets.map(({ index }) => index).join(', ')}
            note={failures > 0 ? <span class="alarm warn">{failuresByIndex(river)}</span> : 'no failures'}
          />
        </>
      ) : (
        <td colspan={4} class="muted">
          Its figures cannot be read.
        </td>
      )}
    </tr>
  );
}
