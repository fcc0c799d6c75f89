/** What is wrong and what to do about it, as `_status.problem` shows it. */
export interface Problem {
  cause: string;
  fix: string;
}

/** A library's message may end in a full stop, and those who show a cause add their own. */
const asCause = (text: string) => text.replace(/(?<!\.)\.$/, '');

/** An outage whose remedy is known. The work is retried, and status shows the problem meanwhile. */
export class ProblemError extends Error {
  readonly problem: Problem;

  constructor(cause: string, fix: string) {
    super(asCause(cause));
    this.problem = { cause: this.message, fix };
  }
}

export function messageOf(error: unknown): string {
  // Node reports a refused connection to a name with several addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The error's own problem if it has one, otherwise its message with the given context and fix. */
export function problemOf(error: unknown, context: string, fix: string): Problem {
  return error instanceof ProblemError
    ? error.problem
    : { cause: asCause(`${context}: ${messageOf(error)}`), fix };
}
