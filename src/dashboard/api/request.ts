import { useEffect, useRef, useState } from 'preact/hooks';
import { CallError, call, type Method } from './client.ts';
import { useRecovery } from './recovery.ts';

const RETRY_MS = 3000;
const TYPING_PAUSE_MS = 500;

export interface RequestOutcome<Reply> {
  isBusy: boolean;
  answer?: Reply;
  error?: CallError;
  /** When the answer or the error came. */
  at?: number;
}

export interface ApiRequest<Reply> extends RequestOutcome<Reply> {
  send(method: Method, path: string, body?: string): Promise<void>;
  /** Asks the same again, without a sign, unless it is still waiting. */
  renew(): void;
  cancel(): void;
}

/**
 * A request that changes nothing, made on demand. A newer one, or leaving the page, cancels it; the last answer stays
 * meanwhile. One that meets an outage is repeated until that ends, unless it `isCostly`.
 */
export function useRequest<Reply>({ isCostly = false } = {}): ApiRequest<Reply> {
  const [state, setState] = useState<RequestOutcome<Reply>>({ isBusy: false });
  const latest = useRef<{ abort: AbortController; ask(): Promise<void>; isOpen: boolean } | undefined>(
    undefined,
  );
  useEffect(() => () => latest.current?.abort.abort(), []);

  function cancel() {
    latest.current?.abort.abort();
    latest.current = undefined;
    setState({ isBusy: false });
  }

  function send(method: Method, path: string, body?: string) {
    latest.current?.abort.abort();
    const abort = new AbortController();
    const { signal } = abort;
    async function ask() {
      request.isOpen = true;
      const outcome = await call<Reply>(method, path, { body, signal, exact: true }).then(
        (answer) => ({ answer }),
        (error: unknown) => ({ error: CallError.from(error) }),
      );
      request.isOpen = false;
      if (!signal.aborted) setState({ ...outcome, isBusy: false, at: Date.now() });
    }
    const request = { abort, ask, isOpen: false };
    latest.current = request;
    setState(({ answer, at }) => ({ answer, at, isBusy: true }));
    return ask();
  }

  function renew() {
    if (!latest.current?.isOpen) latest.current?.ask();
  }

  useEffect(() => {
    if (!state.error?.isOutage || isCostly) return;
    const timer = setTimeout(renew, RETRY_MS);
    return () => clearTimeout(timer);
  }, [state]);
  useRecovery(() => isCostly && state.error?.isOutage && cancel());

  return { ...state, send, renew, cancel };
}

/** Posts `text` whenever typing pauses. Without a `path` it asks nothing. */
export function useTypedRequest<Reply>(path: string | undefined, text: string): ApiRequest<Reply> {
  const request = useRequest<Reply>();
  const [sent, setSent] = useState<string>();
  useEffect(() => {
    if (path === undefined) return request.cancel();
    const timer = setTimeout(() => {
      request.send('POST', path, text);
      setSent(text);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [path, text]);
  return { ...request, isBusy: request.isBusy || (path !== undefined && sent !== text) };
}
