import type { ClientOptions } from '@elastic/elasticsearch';
import { createSigningConnection } from './aws-signing.ts';
import { NodePool } from './node-pool.ts';
import { rejectPartialReply } from './partial-reply.ts';
import { parseKeepingSources } from './raw-sources.ts';
import { type ErrorCause, SearchError } from './search-error.ts';
import { SearchNode, type SearchRequest } from './search-node.ts';

export { ReplyTooLarge, type SearchRequest } from './search-node.ts';

export interface SearchClientOptions extends Pick<ClientOptions, 'auth' | 'tls'> {
  /** The URL of a single node, or in `nodes` those of several nodes of one cluster. */
  node?: string;
  nodes?: string[];
  /** If set, each request is signed for Amazon OpenSearch Service in this region. */
  awsRegion?: string;
}

/** The only client of the search server. It never resends a write that may have reached a node. */
export class SearchClient {
  readonly pool: NodePool;

  constructor({ node, nodes = node ? [node] : [], awsRegion, ...options }: SearchClientOptions) {
    const signing = awsRegion ? { Connection: createSigningConnection(awsRegion) } : {};
    this.pool = new NodePool(nodes.map((url) => new SearchNode(url, { ...signing, ...options })));
  }

  /** Returns the parsed reply. Throws SearchError for an error status, or a reply that lacks a shard. */
  async json<T>(request: SearchRequest): Promise<T> {
    return rejectPartialReply(request, parseReply<T>(await this.bytes(request)));
  }

  /** Like `json`, but each `_source` is an index into `sources`, since parsing would round 64-bit integers. */
  async jsonWithSources<T>(
    request: SearchRequest,
    maxBytes: number,
  ): Promise<{ reply: T; sources: Buffer[] }> {
    const { reply, sources } = parseKeepingSources<T>(await this.bytes(request, maxBytes));
    return { reply: rejectPartialReply(request, reply), sources };
  }

  /** Undefined for a 404. */
  async find<T>(request: SearchRequest): Promise<T | undefined> {
    try {
      return await this.json<T>(request);
    } catch (error) {
      if (error instanceof SearchError && error.status === 404) return undefined;
      throw error;
    }
  }

  /** Returns the unparsed reply, which is not checked for missing shards. */
  async bytes(request: SearchRequest, maxBytes = Infinity): Promise<Buffer> {
    const { status, body } = await this.pool.send(request, maxBytes);
    if (status < 300) return body;
    throw SearchError.refused(status, causeIn(body));
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}

export function parseReply<T>(reply: Buffer): T {
  try {
    return JSON.parse(reply.toString());
  } catch {
    throw SearchError.refused(502, { reason: 'the reply is not JSON; is a proxy answering in its place?' });
  }
}

function causeIn(body: Buffer): ErrorCause {
  try {
    // Amazon OpenSearch Service words its own errors as `message` or `Message`.
    const { error, message, Message } = JSON.parse(body.toString());
    return typeof error === 'object' && error ? error : { reason: error ?? message ?? Message };
  } catch {
    // A proxy's error page says no more than its status.
    return {};
  }
}
