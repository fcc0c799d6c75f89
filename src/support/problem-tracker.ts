import type { Logger } from 'pino';
import type { Problem } from './problem.ts';

const REPEAT_MS = 60_000;

/** The current problem of one part of a river. However long or fitful an outage, it logs about once a minute. */
export class ProblemTracker {
  current: Problem | undefined;
  private loggedAt = -Infinity;
  private owesRecoveryLine = false;
  private readonly log: Logger;
  private readonly changed: () => void;

  constructor(log: Logger, changed: () => void = () => {}) {
    this.log = log;
    this.changed = changed;
  }

  set(problem: Problem): void {
    const isNew = problem.cause !== this.current?.cause || problem.fix !== this.current.fix;
    this.current = problem;
    if (performance.now() - this.loggedAt > REPEAT_MS) {
      this.loggedAt = performance.now();
      this.owesRecoveryLine = true;
      this.log.warn({ fix: problem.fix }, problem.cause);
    }
    if (isNew) this.changed();
  }

  clear(): void {
    if (!this.current) return;
    if (this.owesRecoveryLine) this.log.info({ from: this.current.cause }, 'recovered');
    this.owesRecoveryLine = false;
    this.current = undefined;
    this.changed();
  }
}
