import type { Logger } from 'pino';
import { sweepResults } from '../../search-index/result-sweep.ts';
import { messageOf } from '../../support/problem.ts';
import { pause } from '../../support/waiting.ts';
import type { Target } from './target.ts';

const FIRST_MS = 10 * 60_000;
const EVERY_MS = 6 * 3_600_000;

/** Until the signal aborts. One sweep serves all generations, so a rebuild runs none. */
export async function keepSweepingResults(
  targets: Target[],
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const target = targets.find(({ index }) => index.spec.hasResults);
  for (let waitMs = FIRST_MS; target && !signal.aborted; waitMs = EVERY_MS) {
    await pause(waitMs, signal, { ref: false });
    if (signal.aborted || !target.indexRole().serving) continue;
    await sweepResults(target.index.client, target.index.owner, Date.now(), signal).catch((error) => {
      if (!signal.aborted) log.warn(`unused results could not be swept: ${messageOf(error)}`);
    });
  }
}
