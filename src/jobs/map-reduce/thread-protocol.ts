import type { ChunkRange } from '../state/staging.ts';
import type { MapSettings } from './map-task.ts';
import type { TaskHost } from './task-host.ts';

export type Task =
  { name: 'reduces' } | { name: 'map'; settings: MapSettings } | { name: 'reduce'; runs: ChunkRange[] };

export type ToThread = { task: Task } | { answer: unknown };

/** The host answers calls in the order in which they were made. */
export type FromThread =
  { call: keyof TaskHost; argument: unknown } | { result: unknown } | { failure: string };
