import { duration } from '../format.ts';
import { BREAK_MS, type Sample } from '../status/history.ts';

const SHORTEST_SPAN_MS = 30_000;

export type Field = Exclude<keyof Sample, 'at' | 'totals'>;

interface Timeline {
  samples: Sample[];
  /** The time at the right edge. */
  at: number;
}

interface SeriesProps extends Timeline {
  field: Field;
  ceiling: number;
}

const spanOf = (samples: Sample[], at: number) => Math.max(SHORTEST_SPAN_MS, at - (samples[0]?.at ?? at));

/** The next of 1, 2, 5, 10, 20… at or above every value, and at least `least`. */
function ceilingOf(samples: Sample[], fields: Field[], least: number): number {
  const peak = Math.max(least, ...samples.flatMap((sample) => fields.map((field) => sample[field] ?? 0)));
  const unit = 10 ** Math.floor(Math.log10(peak));
  return unit * ([1, 2, 5].find((step) => unit * step >= peak) ?? 10);
}

/** Stretches of points in a 100 by 100 box. */
function stretchesOf({ samples, field, ceiling, at }: SeriesProps): string[][][] {
  const span = spanOf(samples, at);
  const stretches: string[][][] = [];
  let last: Sample | undefined;
  for (const sample of samples) {
    const value = sample[field];
    if (value === undefined) continue;
    if (!last || sample.at - last.at > BREAK_MS) stretches.push([]);
    const point = [1 - (at - sample.at) / span, 1 - value / ceiling];
    stretches.at(-1)?.push(point.map((share) => (share * 100).toFixed(1)));
    last = sample;
  }
  return stretches;
}

function Series(props: SeriesProps) {
  const stretches = stretchesOf(props);
  const line = stretches.map((points) => `M${points.join('L')}h0`).join('');
  const area = stretches.map((points) => `M${points[0]?.[0]},100L${points.join('L')}V100Z`).join('');
  return (
    <g class={props.field}>
      <path class="area" d={area} />
      <path class="line" d={line} />
    </g>
  );
}

export const Sparkline = ({ samples, field, least, at }: Timeline & { field: Field; least: number }) => (
  <svg class="sparkline" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
    <Series samples={samples} field={field} ceiling={ceilingOf(samples, [field], least)} at={at} />
  </svg>
);

interface PlotProps extends Timeline {
  title: string;
  series: { field: Field; label: string }[];
  format(value: number): string;
  least: number;
}

export function Plot({ title, samples, series, format, least, at }: PlotProps) {
  const fields = series.map(({ field }) => field);
  const ceiling = ceilingOf(samples, fields, least);
  const latest = samples.at(-1)?.at === at ? samples.at(-1) : undefined;
  return (
    <figure class="card plot">
      <figcaption class="card-head">
        <h2>{title}</h2>
        {series.map(({ field, label }) => (
          <span key={field} class={`key ${field}`}>
            {label} <b>{latest?.[field] === undefined ? '–' : format(latest[field])}</b>
          </span>
        ))}
      </figcaption>
      <div class="axes" aria-hidden="true">
        <div class="ticks">
          {[1, 0.5, 0].map((share) => (
            <span key={share}>{format(ceiling * share)}</span>
          ))}
        </div>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          <path class="rules" d="M0 0H100M0 50H100M0 100H100" />
          {fields.map((field) => (
            <Series key={field} samples={samples} field={field} ceiling={ceiling} at={at} />
          ))}
        </svg>
        <div class="times">
          <span>{duration(spanOf(samples, at))} ago</span>
          <span>now</span>
        </div>
      </div>
    </figure>
  );
}
