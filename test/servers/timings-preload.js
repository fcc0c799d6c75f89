// `startSidecar` has a sidecar process import this before its own code, to apply the `timings` option.
import { timings } from '../../src/support/timings.ts';

Object.assign(timings, JSON.parse(new URL(import.meta.url).searchParams.get('timings')));
