import { useEffect, useState } from 'preact/hooks';
import { CallError, call } from './client.ts';

const POLL_MS = 2000;
const PATIENCE_MS = 20_000;

/** The last good `data`, when that came (`at`), and the `error` of the latest request. */
export type Polled<Reply> = ({ data: Reply; at: number } | { data?: undefined; at?: undefined }) & {
  error?: CallError;
};

const wakers = new Set<() => void>();

/** Has everything that is polled asked for again now. */
export function refresh(): void {
  for (const wake of wakers) wake();
}

document.addEventListener('visibilitychange', refresh);

/** Asks for `path` again and again, one request at a time, until the token is refused. */
export function usePolled<Reply>(path: string): Polled<Reply> {
  const [state, setState] = useState<Polled<Reply>>({});
  useEffect(() => {
    let ended = false;
    let wake = () => {};
    const waker = () => wake();
    async function poll() {
      while (!ended) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const outcome = await call<Reply>('GET', path, { signal: AbortSignal.timeout(PATIENCE_MS) }).then(
          (data) => ({ data, at: Date.now(), error: undefined }),
          (error: unknown) => ({ error: CallError.from(error) }),
        );
        if (ended) return;
        setState((before) => ({ ...before, ...outcome }));
        if (outcome.error?.status === 401) return;
        const timer = setTimeout(wake, POLL_MS);
        await woken;
        clearTimeout(timer);
      }
    }
    wakers.add(waker);
    poll();
    return () => {
      ended = true;
      wakers.delete(waker);
    };
  }, [path]);
  return state;
}

/** The time, and a render each second, so that an answer grows old on screen even if no other comes. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
