import { EventEmitter } from 'node:events';
import { Cluster, type Redis, type RedisOptions } from 'ioredis';
import { timings } from '../support/timings.ts';
import { shareRuns } from '../support/waiting.ts';
import { dial, hangUp, hello } from './dial.ts';
import { type Address, addressText, type RedisEndpoint } from './endpoint.ts';
import { buildNodeOptions } from './node-options.ts';
import {
  clusterTopology,
  type Primary,
  requirePrimary,
  sentinelTopology,
  type Topology,
} from './topology.ts';

const TOPOLOGY_CHECK_MS = 1000;

export const placesOf = ({ primaries }: Topology) => primaries.map(addressText).join();
const slotsOf = ({ primaries }: Topology) => primaries.map(({ slots }) => slots.join()).join(' ');

/**
 * An unbroken connection to a Redis server, Cluster or Sentinel group. It closes for good when a
 * connection drops or the set of primaries changes, because writes may have been lost at that moment.
 */
export class RedisLink extends EventEmitter<{ close: [Error]; resharded: [] }> {
  client!: Redis | Cluster;
  topology!: Topology;
  mode: 'standalone' | 'cluster' | 'sentinel' = 'standalone';
  closedBy: Error | undefined;
  /** It looks like a lone server and has refused keys of several slots, as Redis Cloud's clustered databases do. */
  private isShardedProxy = false;
  private readonly connections = new Set<Redis | Cluster>();
  private readTopology!: () => Promise<Topology>;
  private timer: NodeJS.Timeout | undefined;
  readonly endpoint: RedisEndpoint;
  private readonly currentEndpoint: () => RedisEndpoint;

  private constructor(endpoint: RedisEndpoint, currentEndpoint: () => RedisEndpoint) {
    super();
    this.endpoint = endpoint;
    this.currentEndpoint = currentEndpoint;
  }

  /** `currentEndpoint` is asked at each later dial, as a link may outlive its password. */
  static async open(
    endpoint: RedisEndpoint,
    seed: Address,
    currentEndpoint = () => endpoint,
  ): Promise<RedisLink> {
    const link = new RedisLink(endpoint, currentEndpoint);
    try {
      await (endpoint.sentinel ? link.followSentinel(seed, endpoint.sentinel) : link.followNode(seed));
      if (link.closedBy) throw link.closedBy;
    } catch (error) {
      link.close();
      throw error;
    }
    if (link.mode !== 'standalone')
      link.timer = setInterval(() => link.confirm().catch(() => {}), TOPOLOGY_CHECK_MS);
    return link;
  }

  /** Sends the commands that `send` starts in one write, where they go to one server. Each write is a system call. */
  together<T>(send: () => Promise<T>[]): Promise<T[]> {
    const stream = this.client instanceof Cluster ? undefined : this.client.stream;
    stream?.cork();
    try {
      return Promise.all(send());
    } finally {
      stream?.uncork();
    }
  }

  /** Rejects unless the primaries are still the same. */
  readonly confirm = shareRuns(async () => {
    try {
      const before = this.topology;
      this.topology = await this.readTopology();
      if (placesOf(this.topology) !== placesOf(before)) this.close(new Error('the primaries changed'));
      else if (slotsOf(this.topology) !== slotsOf(before)) this.emit('resharded');
    } catch (error) {
      this.close(error as Error);
    }
    if (this.closedBy) throw this.closedBy;
  });

  /** The primaries and their slots, in a form that is the same on every sidecar. A lone server has many names. */
  get layout(): string {
    return this.mode === 'standalone' ? '' : `${placesOf(this.topology)} ${slotsOf(this.topology)}`;
  }

  /** Whether one script or command may name any keys. */
  get spansSlots(): boolean {
    return this.mode !== 'cluster' && !this.isShardedProxy;
  }

  /** True if the error says that it may not. `spansSlots` is then false from now on. */
  learnSlotLimit(error: unknown): boolean {
    const isRefusal = /CROSSSLOT/.test((error as Error).message);
    this.isShardedProxy ||= isRefusal;
    return isRefusal;
  }

  /** A connection of the caller's own to one primary, on the endpoint's database. */
  async dial({ host, port }: Primary, overrides?: RedisOptions): Promise<Redis> {
    return this.selectOn(await dial(this.currentEndpoint(), { host, port }, overrides));
  }

  /** Ties a connection's life to the link's, both ways. */
  adopt<T extends Redis | Cluster>(connection: T): T {
    this.connections.add(connection);
    connection.on('error', (error) => this.close(error));
    connection.once('end', () => this.close(new Error('the connection closed')));
    if (this.closedBy) connection.disconnect();
    return connection;
  }

  close(reason = new Error('the connection was closed')): void {
    if (this.closedBy) return;
    this.closedBy = reason;
    clearInterval(this.timer);
    for (const connection of this.connections) hangUp(connection);
    this.emit('close', reason);
  }

  private async selectOn(node: Redis): Promise<Redis> {
    try {
      // Not the `db` option: when that fails, ioredis carries on in database 0.
      if (this.endpoint.db !== 0) await node.select(this.endpoint.db);
      return node;
    } catch (error) {
      node.disconnect();
      throw error;
    }
  }

  private async followSentinel(
    seed: Address,
    { masterName, ...login }: NonNullable<RedisEndpoint['sentinel']>,
  ) {
    const sentinel = this.adopt(
      await dial({ ...this.endpoint, username: undefined, password: undefined, ...login }, seed),
    );
    this.mode = 'sentinel';
    this.readTopology = () => sentinelTopology(sentinel, masterName);
    this.topology = await this.readTopology();
    this.client = this.adopt(await this.dial(this.topology.primaries[0] as Primary));
    await requirePrimary(this.client);
  }

  private async followNode(seed: Address) {
    const node = this.adopt(await this.selectOn(await dial(this.endpoint, seed)));
    if ((await hello(node)).get('mode') !== 'cluster') {
      this.client = node;
      this.readTopology = () =>
        requirePrimary(node).then(() => ({ primaries: [{ ...seed, slots: [] }], nodes: [] }));
      this.topology = await this.readTopology();
      return;
    }
    this.mode = 'cluster';
    this.readTopology = () => clusterTopology(node, this.endpoint);
    this.topology = await this.readTopology();
    const cluster = new Cluster([{ ...seed }], {
      lazyConnect: true,
      enableReadyCheck: false,
      clusterRetryStrategy: () => null,
      slotsRefreshTimeout: timings.redisTimeoutMs,
      // Host names must reach TLS unresolved.
      dnsLookup: (host, done) => done(null, host),
      redisOptions: {
        ...buildNodeOptions(this.endpoint, this.topology.nodes),
        // A Valkey 9 Cluster has numbered databases. The seed has shown that this one exists.
        db: this.endpoint.clusterDb ?? this.endpoint.db,
        connectTimeout: timings.redisTimeoutMs,
        socketTimeout: timings.redisTimeoutMs,
        disconnectTimeout: 0,
      },
    });
    this.client = this.adopt(cluster);
    cluster.on('node error', (error) => this.close(error));
    await cluster.connect();
    // ioredis drops the seed when the Cluster knows that node by another address, as it does for any host name.
    const isSeed = ({ options }: Redis) => options.host === seed.host && options.port === seed.port;
    const keepsSeed = cluster.nodes().some(isSeed);
    cluster.on('-node', (gone: Redis) => {
      if (keepsSeed || !isSeed(gone)) this.close(new Error('the connection to a cluster node closed'));
    });
  }
}
