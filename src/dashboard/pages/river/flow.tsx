import type { ComponentChildren } from 'preact';
import type { RiverStatus, TargetStatus } from '../../api/replies.ts';
import { count, duration, moment, rate } from '../../format.ts';
import { BEHIND_MS, failingTargets, failuresByIndex } from '../../status/assessment.ts';
import type { Sample } from '../../status/history.ts';
import type { Tone } from '../../tone.ts';

interface StageProps {
  title: string;
  figure: string;
  unit: string;
  alarm?: Tone | false;
  /** Facts. */
  children: ComponentChildren;
}

const Stage = ({ title, figure, unit, alarm, children }: StageProps) => (
  <li class="card stage" aria-label={title}>
    <h2>{title}</h2>
    <p class="figure">
      <b class={alarm ? `alarm ${alarm}` : ''}>{figure}</b> <span class="muted">{unit}</span>
    </p>
    <dl>{children}</dl>
  </li>
);

/** A fact without a value is left out. */
const Fact = ({ name, value }: { name: string; value: ComponentChildren }) =>
  value ? (
    <div>
      <dt>{name}</dt>
      <dd>{value}</dd>
    </div>
  ) : null;

const NoHolder = () => <span class="alarm warn">no holder</span>;

/** The holders of a target's partitions, each named once. */
function holdersOf({ writers }: TargetStatus) {
  const nodes = [...new Set(writers)].filter(Boolean).join(', ');
  return writers.includes(null) ? (
    <>
      {nodes} <NoHolder />
    </>
  ) : (
    nodes
  );
}

/** A change's way from the grid to the index, with who does each step. */
export function Flow({ river, latest }: { river: RiverStatus; latest: Sample | undefined }) {
  const { counters, targets, lagMs, failures, heldDeletes } = river;
  const gaps = Object.entries(river.gaps).map(([cause, times]) => `${cause} ${count(times)}`);
  const reconciledAt = Math.min(...targets.map((target) => target.reconciledAt ?? 0));
  const reconcileCause = targets.find((target) => target.reconciledAt === reconciledAt)?.reconcileCause;
  return (
    <ol class="flow">
      <Stage title="Grid" figure={rate(latest?.events)} unit="events">
        <Fact name="Source" value={[river.type, river.feed].filter(Boolean).join(', ')} />
        <Fact name="Listener" value={river.listener ?? <NoHolder />} />
        <Fact name="Events" value={count(counters.events)} />
        <Fact name="Skipped" value={counters.skipped > 0 && count(counters.skipped)} />
      </Stage>
      <Stage title="Change map" figure={duration(lagMs)} unit="lag" alarm={lagMs >= BEHIND_MS && 'bad'}>
        <Fact name="Pending" value={count(river.pending)} />
        <Fact name="Coalesced" value={count(counters.coalesced)} />
        <Fact name="Gaps" value={gaps.join(', ') || 'none'} />
      </Stage>
      <Stage title="Writer" figure={rate(latest?.writes)} unit="writes">
        {targets.map((target) => (
          <Fact
            key={target.index}
            name={targets.length > 1 ? `Lease of ${target.index}` : 'Lease'}
            value={holdersOf(target)}
          />
        ))}
        <Fact name="Indexed" value={count(counters.indexed)} />
        <Fact name="Deleted" value={count(counters.deleted)} />
      </Stage>
      <Stage
        title="Index"
        figure={
          failingTargets(river)
            .map((target) => count(target.failures))
            .join(' + ') || '0'
        }
        unit={failures === 1 ? 'failure' : 'failures'}
        alarm={failures > 0 && 'warn'}
      >
        <Fact name="Name" value={targets.map(({ index }) => index).join(', ')} />
        <Fact name="Failures by index" value={targets.length > 1 && failuresByIndex(river)} />
        <Fact name="Reconciled" value={reconciledAt ? moment(reconciledAt) : 'not yet'} />
        <Fact name="Its cause" value={reconcileCause} />
        <Fact name="Held deletes" value={count(heldDeletes)} />
        <Fact name="Kept for rollback" value={river.previous > 0 && count(river.previous)} />
      </Stage>
    </ol>
  );
}
