import { Endpoint, type Request } from './endpoint.ts';
import { type Call, Failover } from './failover.ts';
import { toJson } from './json.ts';
import {
  checkedTimeout,
  checkedToken,
  checkedUrls,
  checkOptions,
  DEFAULT_TIMEOUT_MS,
  explainPath,
  pathSegment,
  type RiverClientOptions,
} from './options.ts';
import type {
  Change,
  ChangesReply,
  EmbedReply,
  Explanation,
  FailureList,
  FlushReply,
  RiverHistory,
  RiverStatus,
} from './types.ts';

/** The most of a `_flush`'s time that is kept back, so that the sidecar's 408 arrives and names the cause. */
const REPLY_MARGIN_MS = 1000;

export interface CallOptions {
  /** Milliseconds for the whole call, over all sidecars. */
  timeout?: number | undefined;
  /** Ends the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

function queryOf(options: object, parameters: string[]): string {
  const given = Object.entries(options).filter(
    ([name, value]) => parameters.includes(name) && value !== undefined,
  );
  return given.length > 0
    ? `?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]))}`
    : '';
}

function flushAttempt(riverPath: string, body: string | undefined, remainingMs: number): Request {
  const waitMs = Math.max(1, Math.floor(remainingMs - Math.min(REPLY_MARGIN_MS, remainingMs / 5)));
  return { method: 'POST', path: `${riverPath}/_flush?timeout=${waitMs}ms`, body, expects: 'result' };
}

/** Calls one river, through whichever of its sidecars works. A failed call rejects with a `RiverError`. */
export class RiverClient {
  private readonly sidecars: Failover;
  private readonly path: string;
  private readonly timeout: number;

  constructor({ urls, river, token, timeout = DEFAULT_TIMEOUT_MS }: RiverClientOptions) {
    this.sidecars = new Failover(checkedUrls(urls).map((url) => new Endpoint(url, checkedToken(token))));
    this.path = `/_river/${pathSegment(river, 'river')}`;
    this.timeout = checkedTimeout(timeout);
  }

  /** Waits until search shows the earlier changes: those of `ids`, or else all. Look at the reply's `failures`. */
  async flush(
    options: CallOptions & { ids?: readonly Change['id'][] | ReadonlySet<Change['id']> | undefined } = {},
  ): Promise<FlushReply> {
    checkOptions(options, ['ids']);
    const { ids } = options;
    const body = ids === undefined ? undefined : toJson({ ids: ids instanceof Set ? [...ids] : ids });
    return this.call((remainingMs) => flushAttempt(this.path, body, remainingMs), true, options);
  }

  /** The river's state, lag, problem and counters. */
  async status(options: CallOptions = {}): Promise<RiverStatus> {
    return this.get<RiverStatus>('_status', 'state', options);
  }

  /** The river's latest events, newest first. */
  async history(options: CallOptions & { size?: number | undefined } = {}): Promise<RiverHistory> {
    return this.get<RiverHistory>('_history', 'events', options, ['size']);
  }

  /** One id's entry, the document that it makes, and what the index holds. */
  async explain(id: Change['id'], options: CallOptions = {}): Promise<Explanation> {
    return this.get<Explanation>(explainPath(id), 'verdict', options);
  }

  /** The entries that cannot be indexed, newest first. */
  async failures(
    options: CallOptions & { from?: number | undefined; size?: number | undefined } = {},
  ): Promise<FailureList> {
    return this.get<FailureList>('_failures', 'failures', options, ['from', 'size']);
  }

  /** The vector of a query's text, by the river's own model. `index` and `field` choose among several models. */
  async embed(
    text: string,
    options: CallOptions & { index?: string | undefined; field?: string | undefined } = {},
  ): Promise<EmbedReply> {
    checkOptions(options, ['index', 'field']);
    const body = toJson({ text, index: options.index, field: options.field });
    return this.call(
      () => ({ method: 'POST', path: `${this.path}/_embed`, body, expects: 'vector' }),
      true,
      options,
    );
  }

  /** Submits change requests. Once a sidecar may have them, they are sent again only if each has a `timestamp`. */
  async changes(changes: Change | readonly Change[], options: CallOptions = {}): Promise<ChangesReply> {
    checkOptions(options, []);
    const list = [changes].flat();
    if (list.length === 0) return { accepted: 0, superseded: 0 };
    const body = list.map(toJson).join('\n');
    // Without a timestamp, a copy that arrives late would undo a newer change.
    const repeatable = list.every((change) => typeof change?.timestamp === 'number');
    const path = `${this.path}/_changes`;
    return this.call(() => ({ method: 'POST', path, body, expects: 'accepted' }), repeatable, options);
  }

  private get<Reply>(
    route: string,
    expects: keyof Reply & string,
    options: CallOptions,
    parameters: string[] = [],
  ): Promise<Reply> {
    checkOptions(options, parameters);
    const path = `${this.path}/${route}${queryOf(options, parameters)}`;
    return this.call(() => ({ method: 'GET', path, expects }), true, options);
  }

  private call<Reply>(attempt: Call['attempt'], repeatable: boolean, options: CallOptions): Promise<Reply> {
    const timeout = checkedTimeout(options.timeout ?? this.timeout);
    return this.sidecars.run({ attempt, repeatable, timeout, signal: options.signal }) as Promise<Reply>;
  }
}
