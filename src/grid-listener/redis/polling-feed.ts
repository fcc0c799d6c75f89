import { shareRuns } from '../../support/waiting.ts';
import type { Feed } from '../grid.ts';

const POLL_INTERVAL_MS = 1000;

type OnLost = (error: Error) => void;

/**
 * Opens a feed, and extends it with a `poll` for changes that have no event. That runs once before this resolves, then
 * periodically and after each barrier. If it rejects, the feed is lost.
 */
export async function openPollingFeed(
  open: (onLost: OnLost) => Promise<Feed>,
  poll: () => Promise<void>,
  onLost: OnLost,
): Promise<Feed> {
  let feed: Feed | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closeReason: Error | undefined;
  const close = (reason = new Error('the feed closed')) => {
    closeReason ??= reason;
    clearInterval(timer);
    feed?.close();
  };
  const lose = (error: Error) => {
    const wasOpen = timer !== undefined && !closeReason;
    close(error);
    if (wasOpen) onLost(error);
  };
  const runPoll = shareRuns(async () => {
    if (!closeReason) await poll().catch(lose);
    if (closeReason) throw closeReason;
  });
  const inner = await open(lose);
  feed = inner;
  await runPoll();
  if (closeReason) throw closeReason;
  timer = setInterval(() => runPoll().catch(() => {}), POLL_INTERVAL_MS);
  const { name, missesEmptyings, barrierProblem, barrier, catchUp, reportEmptyings } = inner;
  return {
    name,
    missesEmptyings,
    barrierProblem,
    get topology() {
      return inner.topology;
    },
    barrier: barrier && (() => barrier().then(runPoll)),
    catchUp: catchUp && (() => catchUp().then(runPoll)),
    reportEmptyings,
    close: () => close(),
  };
}
