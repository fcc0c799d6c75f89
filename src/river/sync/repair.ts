import type { Generation } from './generation.ts';
import { requireGrid } from './source/source.ts';
import type { Target } from './target.ts';

const BARRIER_MS = 5000;
const RETRY_TIMEOUT_MS = 10_000;

/** `running` is the live generation, and any rebuild. Returns the number of held deletes that it released. */
export async function requestReconcile(
  running: [Generation, ...Generation[]],
  releaseDeletes: boolean,
): Promise<number> {
  const [{ source, barriers }] = running;
  requireGrid(source, '_reconcile');
  // An emptying that is stored after a release withdraws it, so one that has already happened goes first.
  if (releaseDeletes) await barriers.pass('changes', AbortSignal.timeout(BARRIER_MS)).catch(() => {});
  const counts = await Promise.all(running.map(({ maps }) => maps.raiseGap('request', releaseDeletes)));
  return counts.reduce((sum, count) => sum + count);
}

/** Has every failed id read again. Gives how many were listed. */
export async function retryFailures(targets: Target[]): Promise<number> {
  let retried = 0;
  for (const { partitions } of targets) {
    const ids = await partitions.failedIds();
    retried += ids.length;
    // A reconcile finds the failures that the list had no room for, and those that the lane has none for now.
    const needsReconcile = (await partitions.inspect()).some(({ unlistedFailures }) => unlistedFailures > 0);
    const marked =
      !needsReconcile &&
      (await partitions.markScanned('add', ids, AbortSignal.timeout(RETRY_TIMEOUT_MS)).then(
        () => true,
        () => false,
      ));
    if (!marked) await partitions.raiseGap('request');
  }
  return retried;
}
