import type { NewEvent } from '../../history/event.ts';
import type { Registry } from './registry.ts';

/** For the sidecar that has just changed a river's record. The others follow the change without recording it. */
export function recordEvent(registry: Registry, name: string, event: NewEvent): void {
  registry.known.find((river) => river.name === name)?.history.record(event);
}
