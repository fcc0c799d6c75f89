import type { RiverStatus } from '../api/replies.ts';

const HISTORY_MS = 5 * 60_000;
/** Samples further apart than this are not joined: nothing is known of the time between them. */
export const BREAK_MS = 15_000;
/** Counters are written behind once a second, so a rate over a single poll would jitter. */
const RATE_WINDOW_MS = 7000;

export interface Sample {
  at: number;
  totals: { events: number; writes: number };
  lagMs: number;
  pending: number;
  /** Per second, like `writes`. Undefined where the rate is not known. */
  events: number | undefined;
  writes: number | undefined;
}

/** The recent samples of each river, by name. */
export type SampleHistory = Map<string, Sample[]>;

/** What the pages show of the latest answer to `GET /_river`. */
export interface Snapshot {
  rivers: RiverStatus[];
  history: SampleHistory;
  /** False while the statuses may no longer be true. */
  trusted: boolean;
  at: number;
}

/** A status without targets could not be read, and its zeros mean nothing. */
export const isMeasured = (river: RiverStatus) => river.targets.length > 0;

function withSample(samples: Sample[], { counters, lagMs, pending }: RiverStatus, at: number): Sample[] {
  const totals = { events: counters.events, writes: counters.indexed + counters.deleted };
  const last = samples.at(-1);
  const base = samples.find((sample) => at - sample.at <= RATE_WINDOW_MS) ?? last;
  const rateOf = (name: keyof Sample['totals']) => {
    // A total that fell was lost with the state store's data.
    if (!last || !base || at - last.at > BREAK_MS || at <= base.at) return undefined;
    if (totals[name] < Math.max(base.totals[name], last.totals[name])) return undefined;
    return ((totals[name] - base.totals[name]) * 1000) / (at - base.at);
  };
  return [...samples, { at, totals, lagMs, pending, events: rateOf('events'), writes: rateOf('writes') }];
}

/** Adds the samples of one more answer, and drops the old ones. */
export function extendHistory(history: SampleHistory, rivers: RiverStatus[], at: number): SampleHistory {
  return new Map(
    rivers.map((river) => {
      const recent = (history.get(river.name) ?? []).filter((sample) => at - sample.at <= HISTORY_MS);
      return [river.name, isMeasured(river) ? withSample(recent, river, at) : recent];
    }),
  );
}
