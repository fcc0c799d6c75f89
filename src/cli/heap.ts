import { setFlagsFromString } from 'node:v8';

/**
 * On a machine with memory to spare, V8 lets the heap reach four times its live size before it collects, so a
 * long load would end far above a short one. For the commands only: a program that embeds a sidecar tunes its own.
 */
export function collectGarbageEarly(): void {
  setFlagsFromString('--heap-growing-percent=60');
}
