// Each schema that these files export is a component of /openapi.json, under its own name.
export * from './common.ts';
export * from './discovery.ts';
export * from './inspection.ts';
export * from './jobs.ts';
export * from './rivers.ts';
export * from './sidecar.ts';
export * from './status.ts';
