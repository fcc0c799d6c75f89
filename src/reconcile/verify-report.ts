const SAMPLES = 10;
export const DIFFERENCES = ['missing', 'stale', 'orphaned', 'failed'] as const;

export type Difference = (typeof DIFFERENCES)[number];
/** `pending`: ids that differ and were not judged, because a change of them was on its way. */
export type VerifyReport = Record<Difference | 'checked' | 'pending', number> & {
  samples: Record<Difference, string[]>;
};

export function emptyReport(): VerifyReport {
  const samples = { missing: [], stale: [], orphaned: [], failed: [] };
  return { checked: 0, missing: 0, stale: 0, orphaned: 0, failed: 0, pending: 0, samples };
}

export function addReport(total: VerifyReport, part: VerifyReport): VerifyReport {
  total.checked += part.checked;
  total.pending += part.pending;
  for (const kind of DIFFERENCES) {
    total[kind] += part[kind];
    total.samples[kind] = [...total.samples[kind], ...part.samples[kind]].slice(0, SAMPLES);
  }
  return total;
}

export function countDifference(report: VerifyReport, kind: Difference, id: string): void {
  if (report[kind]++ < SAMPLES) report.samples[kind].push(id);
}
