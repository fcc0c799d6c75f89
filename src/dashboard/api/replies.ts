// The only file here that imports from the server, and only types: a changed reply fails the dashboard's check.
export type { Difference, VerifyReport } from '../../reconcile/verify-report.ts';
export type * from '../../replies/index.ts';
export type { Problem } from '../../support/problem.ts';
