import type { Difference, VerifyReport } from '../api/replies.ts';
import { count, plural } from '../format.ts';

const DIFFERENCES: Difference[] = ['missing', 'stale', 'orphaned', 'failed'];

export const differencesIn = (report: VerifyReport) => DIFFERENCES.filter((kind) => report[kind] > 0);

export function verifySummary(report: VerifyReport, isPaused = false): string {
  const { checked, pending } = report;
  const found = differencesIn(report).map((kind) => `${count(report[kind])} ${kind}`);
  const why = isPaused ? 'the river is paused' : 'a change still waits to be written';
  if (pending > 0) found.push(`${plural(pending, 'was', 'were')} not compared, as ${why}`);
  return `${plural(checked, 'entry', 'entries')} checked: ${found.join(', ') || 'no differences'}`;
}
