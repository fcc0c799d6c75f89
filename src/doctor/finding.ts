import type { Finding } from '../replies/sidecar.ts';
import { messageOf, ProblemError } from '../support/problem.ts';

export type { Finding };
export type Verdict = Omit<Finding, 'subject' | 'check'>;

export type Check = (name: string, examine: () => Promise<Verdict>) => Promise<boolean>;

export const ok = (detail: string): Verdict => ({ result: 'ok', detail });
export const skip = (detail: string): Verdict => ({ result: 'skip', detail });
export const warn = (detail: string, fix?: string): Verdict => ({ result: 'warn', detail, fix });
export const fail = (detail: string, fix?: string): Verdict => ({ result: 'fail', detail, fix });

export function failureOf(error: unknown): Verdict {
  if (!(error instanceof ProblemError)) return fail(messageOf(error));
  return fail(error.problem.cause, error.problem.fix.replace(' The sidecar keeps trying.', ''));
}

/** Collects the checks of one subject. A check that throws has failed; each tells whether it passed. */
export async function findingsOf(
  subject: string,
  run: (check: Check) => Promise<unknown>,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  await run(async (check, examine) => {
    const verdict = await examine().catch(failureOf);
    findings.push({ subject, check, ...verdict });
    return verdict.result !== 'fail';
  });
  return findings;
}
