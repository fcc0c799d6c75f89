import type { GenerationStatus, RiverStatus } from '../replies/status.ts';
import { pause } from '../support/waiting.ts';
import { type ClientOptions, call, riverPath } from './client.ts';
import { count } from './output.ts';

const POLL_MS = 250;
const BAR_WIDTH = 24;
const PULSE_WIDTH = 6;

/** A grid cannot say how many of its keys match, so without a total the bar travels instead of filling. */
function bar(share: number | undefined, tick: number): string {
  const start = share === undefined ? tick % (BAR_WIDTH - PULSE_WIDTH + 1) : 0;
  const length = share === undefined ? PULSE_WIDTH : Math.round(Math.min(1, share) * BAR_WIDTH);
  return `[${(' '.repeat(start) + '='.repeat(length)).padEnd(BAR_WIDTH)}]`;
}

export function progressLine({ state, progress, pending }: GenerationStatus, tick = 0): string {
  if (!progress) return `${bar(undefined, tick)} ${state}, ${count(pending)} pending`;
  const { compared, documents, scanned, firstLoad, cause, resumed } = progress;
  const share = firstLoad || documents === 0 ? undefined : (compared + scanned) / (2 * documents);
  const done =
    scanned > 0
      ? `${count(scanned)} keys read`
      : `${count(compared)} of ${count(documents)} documents compared`;
  const details = [!firstLoad && `cause ${cause}`, resumed && 'resumed'].filter(Boolean);
  const why = details.length > 0 ? ` (${details.join(', ')})` : '';
  return `${bar(share, tick)} ${state}${why}: ${done}, ${count(pending)} pending`;
}

/** Follows a river until `watched` gives nothing, drawing its progress on a terminal. A problem ends the wait. */
export async function follow(
  options: ClientOptions,
  name: string,
  watched: (status: RiverStatus) => GenerationStatus | null | undefined,
): Promise<RiverStatus> {
  const draws = process.stderr.isTTY && !options.json;
  try {
    for (let tick = 0; ; tick++) {
      const status = await call<RiverStatus>(options, 'GET', riverPath(name, '/_status'));
      const part = watched(status);
      if (!part || part.state === 'blocked' || part.state === 'paused') return status;
      if (draws) process.stderr.write(`\r\x1b[K${progressLine(part, tick)}`);
      await pause(POLL_MS);
    }
  } finally {
    if (draws) process.stderr.write('\r\x1b[K');
  }
}

export const followLoad = (options: ClientOptions, name: string) =>
  follow(options, name, (status) => (status.state === 'live' ? undefined : status));
