import { onTestFinished } from 'vitest';
import { timings } from '../../src/support/timings.ts';

/** Replaces timings of the sidecars in this process, until the test ends. */
export function overrideTimings(overrides) {
  const original = { ...timings };
  const unknownNames = Object.keys(overrides).filter((name) => !(name in timings));
  if (unknownNames.length > 0) throw new Error(`src/support/timings.ts has no ${unknownNames.join(', ')}`);
  Object.assign(timings, overrides);
  onTestFinished(() => void Object.assign(timings, original));
}
