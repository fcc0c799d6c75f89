export * from './client/index.ts';
export type {
  FormatModule,
  StepContext,
  StepDocument,
  StepModule,
  StepValue,
} from './document/step-module.ts';
export type { JobStatus } from './jobs/job-status.ts';
export { type LocalRunOptions, runJobLocally } from './jobs/local-run.ts';
export type * from './jobs/map-reduce/module.ts';
export type { JobRequest } from './jobs/map-reduce/request.ts';
export { type RunningSidecar, serve } from './serve.ts';
export type { ServeOptions } from './settings.ts';
export { Refusal } from './support/refusal.ts';
