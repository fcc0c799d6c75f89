import type { Readable } from 'node:stream';
import { Client, type ClientOptions, errors, Transport } from '@elastic/elasticsearch';
import { stringifyJson } from '../document/json.ts';
import { messageOf } from '../support/problem.ts';
import { timings } from '../support/timings.ts';
import { unlessAborted } from '../support/waiting.ts';

export interface SearchRequest {
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Segments, which are escaped here. */
  path: string[];
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  /** In place of `body`, where it holds documents as they were stored. */
  jsonText?: string;
  bulkBody?: Buffer;
  timeoutMs?: number;
}

export interface SearchResponse {
  status: number;
  body: Buffer;
}

export class ReplyTooLarge extends Error {}

/** A request got no complete response. It cannot have reached the server only if `kind` is `unsent`. */
export class TransportError extends Error {
  readonly kind: 'unsent' | 'interrupted' | 'timeout';

  constructor(kind: TransportError['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

/**
 * Matches the errors of name resolution and of connecting. The client keeps their message but not their code. If all
 * addresses of a host name fail, Node's AggregateError has no message, and the client writes `connection failed (URL)`.
 */
const CONNECT_ERROR = /^(connect E[A-Z]+|getaddrinfo |Connect Timeout Error|connection failed \()/;

/** OpenSearch fails Elastic's product check and media types; plain JSON suits it and Elasticsearch alike. */
class PlainTransport extends Transport {
  constructor(options: ConstructorParameters<typeof Transport>[0]) {
    super({ ...options, productCheck: undefined, vendoredHeaders: undefined });
  }
}

/** The connections to one URL of `--elasticsearch`, and the requests in flight on them. */
export class SearchNode {
  readonly origin: string;
  private readonly client: Client;
  private readonly requestsInFlight = new Set<AbortController>();

  constructor(url: string, options: ClientOptions) {
    this.origin = new URL(url).origin;
    this.client = new Client({
      Transport: PlainTransport,
      maxRetries: 0,
      compression: false,
      // The default, `replace`, clones the request for each error, with one object key for each byte of a bulk body:
      // 2 GB of heap for a body of 10 MB.
      redaction: { type: 'remove' },
      requestTimeout: timings.searchRequestTimeoutMs,
      ...options,
      node: url,
    });
  }

  /** Returns the response, whatever its status. Throws TransportError, or ReplyTooLarge past `maxBytes`. */
  async send(request: SearchRequest, maxBytes = Infinity): Promise<SearchResponse> {
    const { timeoutMs = timings.searchRequestTimeoutMs } = request;
    const createTimeoutError = () => new TransportError('timeout', `no answer within ${timeoutMs / 1000} s`);
    const controller = new AbortController();
    using _timer = setTimeout(() => controller.abort(createTimeoutError()), timeoutMs);
    this.requestsInFlight.add(controller);
    try {
      // The client ignores the signal of a request until its connection is established.
      return await unlessAborted(this.exchange(request, controller.signal, maxBytes), controller.signal);
    } catch (error) {
      if (error instanceof ReplyTooLarge || error instanceof TransportError) throw error;
      if (error instanceof errors.TimeoutError) throw createTimeoutError();
      // The client names the socket's local port, which would make the message differ for each attempt.
      const message = messageOf(error).replace(/ - Local: .*/, '');
      throw new TransportError(CONNECT_ERROR.test(message) ? 'unsent' : 'interrupted', message);
    } finally {
      this.requestsInFlight.delete(controller);
    }
  }

  abortRequests(reason: string): void {
    for (const controller of this.requestsInFlight)
      controller.abort(new TransportError('interrupted', reason));
  }

  async close(): Promise<void> {
    this.abortRequests('the client is closed');
    await this.client.close();
  }

  private async exchange(
    { method, path, query = {}, body, jsonText, bulkBody }: SearchRequest,
    signal: AbortSignal,
    maxBytes: number,
  ): Promise<SearchResponse> {
    const reply = await this.client.transport.request<Readable>(
      {
        method,
        path: `/${path.map(encodeURIComponent).join('/')}`,
        querystring: query,
        body: body === undefined ? jsonText : stringifyJson(body),
        bulkBody,
      },
      {
        meta: true,
        asStream: true,
        signal,
        headers: {
          accept: 'application/json',
          'content-type': bulkBody ? 'application/x-ndjson' : 'application/json',
        },
      },
    );
    const chunks: Buffer[] = [];
    let byteCount = 0;
    for await (const chunk of reply.body) {
      byteCount += chunk.length;
      if (byteCount > maxBytes) throw new ReplyTooLarge();
      chunks.push(chunk);
    }
    return { status: reply.statusCode, body: Buffer.concat(chunks) };
  }
}
