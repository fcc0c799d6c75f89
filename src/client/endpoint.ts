import { RiverError } from './error.ts';
import { parseObject } from './json.ts';
import type { ErrorReply } from './types.ts';

const PROBE_TIMEOUT_MS = 1000;
export const PROBE_INTERVAL_MS = 500;

/** Higher is better. */
export const HEALTH = { silent: 0, unready: 1, ready: 2 };

export interface Request {
  method: 'GET' | 'POST';
  path: string;
  body?: string;
  /** A field of the reply, which tells it from that of a server that answers 200 to anything. */
  expects?: string;
}

/** `unsent`: the sidecar cannot have acted on the request, as no connection was made or it refuses all river calls. */
export type Outcome = { reply: object } | { error: RiverError; unsent?: boolean };

type NetworkError = Error & { code?: string; syscall?: string; errors?: NetworkError[] };

/** The codes for a connection that took too long, and for a certificate that was not accepted. */
const BEFORE_THE_REQUEST = /UND_ERR_CONNECT_TIMEOUT|CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE/;

/** A name with several addresses fails with an error for each. */
const failedToConnect = ({ code, syscall, errors }: NetworkError): boolean =>
  errors?.every(failedToConnect) ??
  (syscall === 'connect' || syscall === 'getaddrinfo' || BEFORE_THE_REQUEST.test(String(code)));

/** One sidecar's REST API. */
export class Endpoint {
  /** A private field, so that logging a client does not print it. */
  readonly #token: string | undefined;
  private probe: { at: number; health: Promise<number> } | undefined;
  readonly url: string;

  constructor(url: string, token: string | undefined) {
    this.url = url;
    this.#token = token;
  }

  /** Never rejects. */
  async send({ method, path, body, expects }: Request, signal: AbortSignal): Promise<Outcome> {
    const headers: Record<string, string> = this.#token ? { authorization: `Bearer ${this.#token}` } : {};
    try {
      const response = await fetch(this.url + path, { method, body, headers, signal, redirect: 'manual' });
      const reply = parseObject(await response.text());
      if (response.ok && reply && (!expects || expects in reply)) return { reply };
      const error = this.refusal(response.status, reply);
      return { error, unsent: error.type === 'upgrade_pending' };
    } catch (thrown) {
      const cause = ((thrown as Error)?.cause ?? thrown ?? {}) as NetworkError;
      const detail = typeof cause.code === 'string' ? cause.code : cause.message;
      return { error: this.noAnswer(String(detail)), unsent: failedToConnect(cause) };
    }
  }

  /** One of `HEALTH`. However many calls are waiting, they share a probe. */
  health(): Promise<number> {
    const at = performance.now();
    if (!this.probe || at - this.probe.at >= PROBE_INTERVAL_MS)
      this.probe = { at, health: this.askReadiness() };
    return this.probe.health;
  }

  noAnswer(detail: string): RiverError {
    return this.error(undefined, 'no_answer', `No answer came (${detail}).`);
  }

  private async askReadiness(): Promise<number> {
    const outcome = await this.send(
      { method: 'GET', path: '/readyz' },
      AbortSignal.timeout(PROBE_TIMEOUT_MS),
    );
    if ('reply' in outcome) return HEALTH.ready;
    return outcome.error.status === undefined ? HEALTH.silent : HEALTH.unready;
  }

  private refusal(status: number, reply: Partial<ErrorReply> | undefined): RiverError {
    const { type, reason } = reply?.error ?? {};
    if (typeof type === 'string' && typeof reason === 'string') return this.error(status, type, reason);
    const complaint = `${this.url} answers HTTP ${status}, and not as a sidecar does. Check the URL and any proxy.`;
    return this.error(status, 'unexpected_reply', complaint);
  }

  /** A proxy may quote the request's headers. */
  private error(status: number | undefined, type: string, reason: string): RiverError {
    const hide = (text: string) => (this.#token ? text.replaceAll(this.#token, '***') : text);
    return new RiverError(status, hide(type), hide(reason));
  }
}
