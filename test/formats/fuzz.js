import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect } from 'vitest';

const WORKER = fileURLToPath(new URL('fuzz-worker.js', import.meta.url));

/** Damages the samples at random in a process of its own, which must end within its memory and time. */
export async function fuzz(settings, samples) {
  const running = promisify(execFile)(process.execPath, ['--max-old-space-size=200', WORKER], {
    timeout: 80_000,
  });
  const small = samples.filter(({ length }) => length < 20_000).map((bytes) => bytes.toString('base64'));
  running.child.stdin.end(JSON.stringify({ settings, samples: small }));
  const { indexed, failed, peakMegabytes } = JSON.parse((await running).stdout);
  expect(Math.min(indexed, failed)).toBeGreaterThan(20);
  // Buffers lie outside the heap, so its cap does not cover them.
  expect(peakMegabytes).toBeLessThan(500);
}
