import { messageOf, ProblemError } from '../support/problem.ts';
import { type Address, addressText, endpointText, type RedisEndpoint } from './endpoint.ts';
import { RedisLink } from './link.ts';

const FIXES: [RegExp, string][] = [
  [/NOAUTH|WRONGPASS/, 'Correct the user name and password.'],
  [/NOPERM|ACL failure/, 'Give the Redis user the permissions listed in docs/security.md.'],
  [/^OOM/, 'Raise maxmemory or free memory on that server.'],
  [
    /alert.*(certificate|unknown ca|handshake failure)/i,
    'Give a client certificate that the server trusts: --redis-cert and --redis-key, or redis.tls in a river.',
  ],
  [
    /certificate|self.signed/i,
    'Give the CA that signed its certificate, and use a host name that the certificate lists.',
  ],
  [/unknown command .hello/i, 'Use Redis 6.0 or later, or Redis Enterprise 7.2 or later.'],
  [
    /SELECT is not allowed|DB index is out of range/,
    "Take the database's number out of the URL, or name one that exists.",
  ],
  [/^LOADING/, 'Wait for Redis to load its data.'],
  [/^CLUSTERDOWN/, 'Bring back or fail over the primary that is down.'],
  [/^READONLY/, 'Point the URL at the primary, not at a replica.'],
  [/^NOREPLICAS/, 'Bring back its replicas, or lower min-replicas-to-write.'],
  [/^BUSY/, 'End the script that blocks it, with SCRIPT KILL.'],
  [/^MISCONF/, 'Mend the persistence error in the Redis log.'],
];

/** Keeps one link open on demand, and words its errors for an operator. */
export class RedisConnector {
  private opening: Promise<RedisLink> | undefined;
  private knownNodes: Address[] = [];
  private nextSeed = 0;
  private closed = false;
  private place = '';
  /** Asked at each connect, so that rotated secrets are picked up. */
  private readonly endpoint: () => RedisEndpoint;
  private readonly role: string;
  private readonly prepare: (link: RedisLink) => Promise<void>;

  constructor(
    endpoint: () => RedisEndpoint,
    role: string,
    prepare: (link: RedisLink) => Promise<void> = async () => {},
  ) {
    this.endpoint = endpoint;
    this.role = role;
    this.prepare = prepare;
  }

  link(): Promise<RedisLink> {
    this.opening ??= this.open().catch((error) => {
      this.opening = undefined;
      throw this.explain(error);
    });
    return this.opening;
  }

  explain(error: unknown): ProblemError {
    if (error instanceof ProblemError) return error;
    const message = messageOf(error);
    const fix = FIXES.find(([pattern]) => pattern.test(message))?.[1];
    return new ProblemError(
      `Redis (${this.role}) at ${this.place} ${fix ? 'refuses' : 'cannot be reached'}: ${message}`,
      fix ??
        'Check that Redis is running and that its URL is right (rediss:// if it speaks TLS). The sidecar keeps trying.',
    );
  }

  close(): void {
    this.closed = true;
    this.opening?.then(
      (link) => link.close(),
      () => {},
    );
  }

  private async open(): Promise<RedisLink> {
    if (this.closed) throw new Error('the connection was closed');
    const endpoint = this.endpoint();
    this.place = endpointText(endpoint);
    const link = await this.openAny(endpoint);
    try {
      await this.prepare(link);
      if (link.closedBy) throw link.closedBy;
    } catch (error) {
      link.close();
      throw error;
    }
    this.knownNodes = link.topology.nodes;
    link.prependOnceListener('close', () => {
      this.opening = undefined;
    });
    return link;
  }

  /** The node named in the URL may be the one that died, so a Cluster's other nodes are seeds too. */
  private async openAny(endpoint: RedisEndpoint): Promise<RedisLink> {
    const all = [...endpoint.addresses, ...this.knownNodes];
    const seeds = [...new Map(all.map((address) => [addressText(address), address])).values()];
    for (let left = seeds.length; ; this.nextSeed++) {
      try {
        return await RedisLink.open(endpoint, seeds[this.nextSeed % seeds.length] as Address, this.endpoint);
      } catch (error) {
        if (--left === 0 || this.closed) throw error;
      }
    }
  }
}
