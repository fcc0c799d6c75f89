import { messageOf } from '../support/problem.ts';
import { timings } from '../support/timings.ts';
import { pause } from '../support/waiting.ts';
import { SearchError } from './search-error.ts';
import { type SearchNode, type SearchRequest, type SearchResponse, TransportError } from './search-node.ts';

/** The statuses of a proxy whose upstream server is down. */
const GATEWAY_STATUSES = [502, 503, 504];
/** A scroll's next page is not among them: the server advances the cursor even if the response is lost. */
const IDEMPOTENT_ENDPOINTS = ['_search', '_count', '_mget', '_refresh'];

const isIdempotent = ({ method, path }: SearchRequest) =>
  method === 'GET' || IDEMPOTENT_ENDPOINTS.includes(path.at(-1) as string);

/** Returns why the node cannot serve requests, or undefined if it can. A denied probe still proves that it responds. */
async function probeNode(node: SearchNode): Promise<string | undefined> {
  try {
    const { status, body } = await node.send({
      method: 'GET',
      path: ['_cluster', 'state', 'master_node'],
      timeoutMs: timings.searchProbeTimeoutMs,
    });
    if (GATEWAY_STATUSES.includes(status)) return `HTTP ${status}`;
    return status === 200 && JSON.parse(String(body)).master_node === null ? 'it has no master' : undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Distributes requests round-robin over the nodes that respond. It replaces the pool of `@elastic/transport`, in which
 * a streamed response never marks a node alive and an aborted request never marks one dead.
 *
 * A request without a response excludes its node. All nodes are probed while one is excluded or a request is slow.
 * A node that fails its probe while another passes is dead, and its requests are aborted. So a single node, or a
 * cluster that is slow as a whole, keeps its requests until they time out.
 */
export class NodePool {
  readonly nodes: SearchNode[];
  private readonly exclusionReasons = new Map<SearchNode, string>();
  private readonly closeController = new AbortController();
  private nextIndex = 0;
  private slowRequestCount = 0;
  private isProbing = false;

  constructor(nodes: SearchNode[]) {
    this.nodes = nodes;
  }

  /** Returns one message for each excluded node. */
  listWarnings(): string[] {
    return [...this.exclusionReasons].map(
      ([{ origin }, reason]) => `The search node ${origin} is excluded until it passes a probe: ${reason}`,
    );
  }

  /**
   * Returns the response, whatever its status. An idempotent or unsent request moves to another node if its
   * connection fails. Throws SearchError if no response arrives, or ReplyTooLarge past `maxBytes`.
   */
  async send(request: SearchRequest, maxBytes: number): Promise<SearchResponse> {
    for (let candidates = this.nodes; ;) {
      const node = this.selectNode(candidates);
      try {
        return await this.sendToNode(node, request, maxBytes);
      } catch (error) {
        if (!(error instanceof TransportError)) throw error;
        const wasSent = error.kind !== 'unsent';
        const mayRetry = !wasSent || (error.kind === 'interrupted' && isIdempotent(request));
        candidates = candidates.filter((candidate) => candidate !== node);
        if (!mayRetry || candidates.length === 0 || this.closeController.signal.aborted)
          throw SearchError.unreachable(
            this.nodes.map(({ origin }) => origin).join(', '),
            error.message,
            wasSent,
          );
      }
    }
  }

  /** Probes every node once, and excludes or restores each. */
  async probeNodes(): Promise<void> {
    const failures = await Promise.all(
      this.nodes.map(async (node) => {
        const reason = await probeNode(node);
        if (reason === undefined) this.exclusionReasons.delete(node);
        return reason === undefined ? [] : [{ node, reason }];
      }),
    ).then((results) => results.flat());
    if (failures.length === this.nodes.length) return;
    for (const { node, reason } of failures) {
      this.exclusionReasons.set(node, reason);
      node.abortRequests(`the node ${node.origin} failed a probe: ${reason}`);
    }
  }

  async close(): Promise<void> {
    this.closeController.abort();
    await Promise.all(this.nodes.map((node) => node.close()));
  }

  /** Selects an excluded node only if all `candidates` are excluded. */
  private selectNode(candidates: SearchNode[]): SearchNode {
    const available = candidates.filter((node) => !this.exclusionReasons.has(node));
    const eligible = available.length > 0 ? available : candidates;
    return eligible[this.nextIndex++ % eligible.length] as SearchNode;
  }

  private async sendToNode(node: SearchNode, request: SearchRequest, maxBytes: number) {
    if (this.nodes.length === 1) return node.send(request, maxBytes);
    let isSlow = false;
    using _timer = setTimeout(() => {
      isSlow = true;
      this.slowRequestCount++;
      void this.runProbeLoop();
    }, timings.searchProbeIntervalMs);
    try {
      const response = await node.send(request, maxBytes);
      if (GATEWAY_STATUSES.includes(response.status)) void this.runProbeLoop();
      return response;
    } catch (error) {
      if (error instanceof TransportError) {
        if (!this.exclusionReasons.has(node)) this.exclusionReasons.set(node, error.message);
        void this.runProbeLoop();
      }
      throw error;
    } finally {
      if (isSlow) this.slowRequestCount--;
    }
  }

  /** Probes until no node is excluded and no request is slow. Returns at once if the loop is running already. */
  private async runProbeLoop(): Promise<void> {
    const { signal } = this.closeController;
    if (this.isProbing || signal.aborted) return;
    this.isProbing = true;
    do {
      await this.probeNodes();
      await pause(timings.searchProbeIntervalMs, signal, { ref: false });
    } while (!signal.aborted && this.exclusionReasons.size + this.slowRequestCount > 0);
    this.isProbing = false;
  }
}
