import { isIPv6 } from 'node:net';
import { messageOf, ProblemError } from '../../support/problem.ts';
import type { Reveal } from '../../support/secrets.ts';
import { getServerName } from '../../support/tls-server-name.ts';
import { CallError, NOT_READY } from './call-errors.ts';
import type { Settings } from './settings.ts';
import {
  type CacheService,
  type Call,
  loadStubs,
  REQUEST_TYPES,
  type Replies,
  type Request,
  type StreamedReplies,
  type Stubs,
  type TlsCredentials,
  type UnaryCalls,
} from './stubs.ts';

export interface Timeouts {
  /** The limit for a unary call, and for each message of a stream. It is read at the start of each request. */
  requestTimeoutMs: number;
}

export const DEFAULT_TIMEOUTS: Readonly<Timeouts> = { requestTimeoutMs: 7000 };

const createTimeoutError = (timeoutMs: number) => new Error(`no answer within ${timeoutMs} ms`);

/** A request's fields, spelled as in the names of their setters. */
type Fields = Record<string, unknown>;

/** One connection to one proxy, for one cache. */
export class Connection {
  /** A call went unanswered, so the connection may be half-open and should be replaced. */
  suspect = false;
  private readonly calls = new Set<Call>();
  readonly target: string;
  readonly service: CacheService;
  private readonly stubs: Stubs;
  private readonly settings: Settings;
  private readonly timeouts: Timeouts;

  private constructor(
    target: string,
    service: CacheService,
    stubs: Stubs,
    settings: Settings,
    timeouts: Timeouts,
  ) {
    this.target = target;
    this.service = service;
    this.stubs = stubs;
    this.settings = settings;
    this.timeouts = timeouts;
  }

  /** Asks every address at once and keeps the first to answer, so that a frozen proxy delays nothing. */
  static async open(
    settings: Settings,
    reveal: Reveal,
    maxReplyBytes: number,
    timeouts: Timeouts,
  ): Promise<Connection> {
    const stubs = await loadStubs();
    const credentials = credentialsOf(stubs, settings.tls, reveal);
    const servername = typeof settings.tls === 'object' && settings.tls.servername;
    const options = {
      'grpc.max_receive_message_length': maxReplyBytes,
      // Without a pool of its own, a new channel would share the half-open socket that it is to replace.
      'grpc.use_local_subchannel_pool': 1,
      'grpc.enable_http_proxy': 0,
      'grpc.enable_channelz': 0,
      'grpc.service_config_disable_resolution': 1,
      ...(servername && { 'grpc.ssl_target_name_override': servername }),
    };
    const candidates = settings.address.map(({ host, port }) => {
      const target = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
      return new Connection(
        target,
        new stubs.CacheService(`dns:${target}`, credentials, options),
        stubs,
        settings,
        timeouts,
      );
    });
    let chosen: Connection | undefined;
    try {
      chosen = await Promise.any(candidates.map((each) => each.probe().then(() => each)));
      return chosen;
    } catch (error) {
      const errors: CallError[] = (error as AggregateError).errors;
      throw errors.find(({ refused }) => refused) ?? errors[0];
    } finally {
      for (const each of candidates) if (each !== chosen) each.close();
    }
  }

  /** Succeeds only if the proxy and the storage members behind it answer. */
  async probe(): Promise<void> {
    // Without storage members isEmpty only waits, and would succeed if one came back empty in time.
    const ready = this.call('isReady').then((reply) => {
      if (!reply.getValue()) throw new CallError(this.target, NOT_READY);
    });
    await Promise.all([ready, this.call('isEmpty')]);
  }

  request(method: keyof typeof REQUEST_TYPES, fields: Fields): Request {
    const request = new this.stubs.messages[REQUEST_TYPES[method]]();
    for (const [name, value] of Object.entries({
      Scope: this.settings.scope,
      Cache: this.settings.cache,
      ...fields,
    }))
      (request[`set${name}`] as (value: unknown) => void).call(request, value);
    return request;
  }

  call<Method extends keyof Replies>(method: Method, fields: Fields = {}): Promise<Replies[Method]> {
    const service: UnaryCalls = this.service;
    const { requestTimeoutMs } = this.timeouts;
    return new Promise((resolve, reject) => {
      const deadline = Date.now() + requestTimeoutMs;
      const call = service[method](this.request(method, fields), { deadline }, (error, reply) => {
        this.calls.delete(call);
        if (!error) return resolve(reply);
        // The proxy keeps the deadline too. If it acts first, the error says only that the call was cancelled.
        reject(this.failure(Date.now() >= deadline ? createTimeoutError(requestTimeoutMs) : error));
      });
      this.calls.add(call);
    });
  }

  /** The time limit is for each message that is awaited: the consumer may pause as long as it likes. */
  async *stream<Method extends keyof StreamedReplies>(
    method: Method,
    fields: Fields,
  ): AsyncGenerator<StreamedReplies[Method]> {
    const call = this.service[method](this.request(method, fields)).on('error', () => {});
    this.calls.add(call);
    let awaiting = true;
    const { requestTimeoutMs } = this.timeouts;
    using silence = setTimeout(() => {
      if (awaiting) call.destroy(createTimeoutError(requestTimeoutMs));
    }, requestTimeoutMs);
    try {
      for await (const message of call) {
        awaiting = false;
        yield message;
        awaiting = true;
        silence.refresh();
      }
    } catch (error) {
      throw this.failure(error);
    } finally {
      this.calls.delete(call);
      call.cancel();
    }
  }

  close(): void {
    for (const call of this.calls) call.cancel();
    this.service.close();
  }

  private failure(error: unknown): CallError {
    const failure = new CallError(this.target, error);
    this.suspect ||= !failure.refused && !failure.oversize;
    return failure;
  }
}

/**
 * grpc-js always sets `servername`, even to an IP address, and has no option to omit it. It also sets `host`, so the
 * certificate is still verified against that address, or against `grpc.ssl_target_name_override` if that is set.
 */
function omitIpServerName(credentials: TlsCredentials): TlsCredentials {
  const createConnector = credentials._createSecureConnector;
  credentials._createSecureConnector = (...args) => {
    const connector = createConnector.apply(credentials, args);
    const options = connector.connectionOptions;
    options.servername &&= getServerName(options.servername);
    return connector;
  };
  return credentials;
}

function credentialsOf({ credentials }: Stubs, tls: Settings['tls'], reveal: Reveal): unknown {
  if (!tls) return credentials.createInsecure();
  const secrets = tls === true ? [] : [tls.ca, tls.key, tls.cert];
  const [ca, key, cert] = secrets.map((secret) => (secret ? Buffer.from(reveal(secret)) : undefined));
  try {
    return omitIpServerName(credentials.createSsl(ca, key, cert));
  } catch (error) {
    throw new ProblemError(
      `coherence.tls cannot be used: ${messageOf(error)}`,
      'Give `ca`, `cert` and `key` as PEM text, with `cert` and `key` together and the key unencrypted.',
    );
  }
}
