import { type Endpoint, HEALTH, type Outcome, PROBE_INTERVAL_MS, type Request } from './endpoint.ts';
import { RiverError } from './error.ts';
import { pause } from './signals.ts';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 1000;

export interface Call {
  /** The request of one attempt. */
  attempt(remainingMs: number): Request;
  /** Whether it does no harm if two sidecars carry it out. */
  repeatable: boolean;
  timeout: number;
  signal: AbortSignal | undefined;
}

const isUnavailable = ({ status }: RiverError) => status === undefined || [502, 503, 504].includes(status);

/** The next call may fare better elsewhere, but a wrong URL or token is not worth waiting for. */
const isMisconfigured = ({ status, type }: RiverError) =>
  type === 'unexpected_reply' || status === 401 || status === 403;

function timedOut(timeout: number, reasons: Map<Endpoint, string>): RiverError {
  const lines = [...reasons].map(([{ url }, reason]) => `\n${url}: ${reason}`);
  return new RiverError(
    undefined,
    'timeout',
    `No sidecar completed the call within ${timeout} ms.${lines.join('')}`,
  );
}

function notRepeated({ url }: Endpoint, { status, type, reason }: RiverError): RiverError {
  const warning = `${url} may have carried out the call, so it was not sent again.`;
  return new RiverError(status, type, `${reason} ${warning}`);
}

/** Sends every call to one sidecar, and changes to another when that one fails. */
export class Failover {
  private current: Endpoint;
  private readonly endpoints: Endpoint[];

  constructor(endpoints: Endpoint[]) {
    this.endpoints = endpoints;
    this.current = endpoints[0] as Endpoint;
  }

  async run({ attempt, repeatable, timeout, signal }: Call): Promise<object> {
    const deadline = performance.now() + timeout;
    const expiry = new AbortController();
    const ended = signal ? AbortSignal.any([signal, expiry.signal]) : expiry.signal;
    const timer = setTimeout(() => expiry.abort(), timeout);
    const reasons = new Map<Endpoint, string>();
    try {
      for (let attempts = 1; !ended.aborted; attempts++) {
        const endpoint = this.current;
        const request = attempt(deadline - performance.now());
        const outcome = await this.send(endpoint, request, repeatable, ended);
        if ('reply' in outcome) return outcome.reply;
        if (ended.aborted) {
          if (!reasons.has(endpoint)) reasons.set(endpoint, 'It had not answered yet.');
          this.prepareNextCall(endpoint);
          break;
        }
        const { error, unsent } = outcome;
        if (!isUnavailable(error)) {
          this.prepareNextCall(endpoint, error);
          throw error;
        }
        this.leave(endpoint);
        if (!repeatable && !unsent) throw notRepeated(endpoint, error);
        reasons.set(endpoint, error.reason);
        const rounds = attempts / this.endpoints.length;
        if (Number.isInteger(rounds))
          await pause(Math.min(FIRST_PAUSE_MS * 2 ** (rounds - 1), LONGEST_PAUSE_MS), ended);
      }
      signal?.throwIfAborted();
      throw timedOut(timeout, reasons);
    } finally {
      clearTimeout(timer);
      expiry.abort();
    }
  }

  /** Otherwise calls that fail sooner than a probe would stay with a broken sidecar for ever. */
  private prepareNextCall(failed: Endpoint, error?: RiverError): void {
    if (error && isMisconfigured(error)) this.leave(failed);
    else void this.leaveIfWorse(failed);
  }

  private async send(
    endpoint: Endpoint,
    request: Request,
    repeatable: boolean,
    ended: AbortSignal,
  ): Promise<Outcome> {
    const over = new AbortController();
    const signal = AbortSignal.any([ended, over.signal]);
    try {
      return await Promise.race([endpoint.send(request, signal), this.watch(endpoint, repeatable, signal)]);
    } finally {
      over.abort();
    }
  }

  /** A `_flush` may rightly take long, so only a probe tells a sidecar that works from one that is frozen. */
  private async watch(endpoint: Endpoint, repeatable: boolean, signal: AbortSignal): Promise<Outcome> {
    // A sidecar that is merely unready may yet carry out a call that no other can be asked to.
    const shouldGiveUp = async () =>
      (await this.leaveIfWorse(endpoint)) && (repeatable || (await endpoint.health()) === HEALTH.silent);
    do await pause(PROBE_INTERVAL_MS, signal);
    while (!signal.aborted && !(await shouldGiveUp()));
    return { error: endpoint.noAnswer('it is silent or not ready') };
  }

  /** If no other sidecar does better, waiting is the best chance of an answer. */
  private async leaveIfWorse(endpoint: Endpoint): Promise<boolean> {
    const others = this.endpoints.filter((other) => other !== endpoint);
    if (others.length === 0) return false;
    const health = await endpoint.health();
    if (health === HEALTH.ready) return false;
    const better = await Promise.any(
      others.map(async (other) => ((await other.health()) > health ? other : Promise.reject())),
    ).catch(() => undefined);
    if (better) this.leave(endpoint, better);
    return better !== undefined;
  }

  /** Of several calls that fail on one sidecar, only the first moves on, so none is skipped. */
  private leave(failed: Endpoint, next = this.endpoints[this.endpoints.indexOf(failed) + 1]): void {
    if (this.current === failed) this.current = next ?? (this.endpoints[0] as Endpoint);
  }
}
