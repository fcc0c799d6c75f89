import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** User and system time so far. Like `peakMegabytes`, it needs Linux. */
export function cpuSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

export const peakMegabytes = (pid) =>
  Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

export async function secondsOf(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const median = (values) => percentile(values, 0.5);

export const round = (value) =>
  Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 4 });

/** The median, then the lowest and the highest. */
export const spread = (values) =>
  `${round(median(values))} (${round(Math.min(...values))} to ${round(Math.max(...values))})`;

/** Runs each contender once a round, starting each round with another, and gives the results by contender. */
export async function interleave(repeats, contenders) {
  const names = Object.keys(contenders);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (let at = 0; at < names.length; at++) {
      const name = names[(repeat + at) % names.length];
      results[name].push(await contenders[name]());
    }
  }
  return results;
}

/** Round by round, so that a slow spell of the machine hits both sides. */
export const ratios = (runs, references, key) => runs.map((run, at) => run[key] / references[at][key]);
