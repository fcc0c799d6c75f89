import type { Logger } from 'pino';
import type { Problem } from '../support/problem.ts';
import { ProblemTracker } from '../support/problem-tracker.ts';
import type { NewEvent } from './event.ts';

/**
 * Gives a function to call with one part's problem whenever that may have changed. It records each change until
 * `signal` aborts: a problem that a part drops because it stops has not ended.
 */
export function problemRecorder(
  record: (event: NewEvent) => void,
  signal: AbortSignal,
): (problem: Problem | undefined) => void {
  let last: string | undefined;
  return (problem) => {
    if (signal.aborted || problem?.cause === last) return;
    record({ kind: 'problem', message: problem?.cause ?? `This problem has ended: ${last}` });
    last = problem?.cause;
  };
}

/** A tracker for one term, whose problems also go into the history, as they begin and end. */
export function recordedProblems(
  log: Logger,
  record: (event: NewEvent) => void,
  term: { signal: AbortSignal; announce(): void },
): ProblemTracker {
  const note = problemRecorder(record, term.signal);
  const problems = new ProblemTracker(log, () => {
    note(problems.current);
    term.announce();
  });
  return problems;
}
