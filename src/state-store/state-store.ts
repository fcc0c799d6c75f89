import { EventEmitter } from 'node:events';
import type { Cluster, Redis } from 'ioredis';
import type { Logger } from 'pino';
import { RedisConnector } from '../redis/connector.ts';
import { isOutOfMemory } from '../redis/dial.ts';
import type { RedisEndpoint } from '../redis/endpoint.ts';
import type { RedisLink } from '../redis/link.ts';
import type { Argument, Script } from '../redis/script.ts';
import { spansSlots } from '../redis/slots.ts';
import { stateKey } from '../redis/state-keys.ts';
import type { Primary } from '../redis/topology.ts';
import { messageOf, type Problem, ProblemError } from '../support/problem.ts';
import { ProblemTracker } from '../support/problem-tracker.ts';
import { timings } from '../support/timings.ts';
import { backoffMs, pause, Wakeup } from '../support/waiting.ts';
import { Bus } from './bus.ts';
import { BusLog } from './bus-log.ts';
import { Presence } from './presence.ts';
import { checkGroupProtocol, type OlderSidecarsError } from './protocol.ts';
import { checkScriptSupport } from './script-support.ts';
import { StateMemoryBudget } from './state-memory-budget.ts';

const PROTOCOL_POLL_MS = 250;
const BUS_LOG_POLL_MS = 50;
const CONNECTING: Problem = { cause: 'Redis (the state store) is not connected yet', fix: 'Wait a moment.' };

/**
 * The Redis that holds leases, change maps and counters. `down` means that anything in it may have been
 * lost or rolled back; commands fail at once until `up`, and none is ever sent twice. It is also down while
 * the group has a sidecar of an older protocol, which keeps this process from taking leases or migrating state.
 * `idle` is emitted at each check meanwhile.
 */
export class StateStore extends EventEmitter<{ up: []; down: []; idle: [] }> {
  readonly bus: Bus;
  readonly presence = new Presence((id) => this.key('group', `presence:${id}`));
  readonly memoryBudget = new StateMemoryBudget((commands) => this.use(commands));
  problem: Problem | undefined = CONNECTING;
  /** Counts connections, so that a caller can tell whether its work spanned two. */
  session = 0;
  /** Set from when an older sidecar is seen in the group until the store is up again. */
  olderSidecars: OlderSidecarsError | undefined;
  /** The hash of each live sidecar's report, by node id. */
  readonly nodesKey: string;
  private link: RedisLink | undefined;
  private readonly busLog: BusLog;
  private readonly connector: RedisConnector;
  private readonly wakeup = new Wakeup();
  private readonly problems: ProblemTracker;
  private closed = false;
  readonly endpoint: RedisEndpoint;
  readonly namespace: string;
  private readonly log: Logger;

  constructor(endpoint: RedisEndpoint, namespace: string, log: Logger) {
    super();
    this.endpoint = endpoint;
    this.namespace = namespace;
    this.log = log;
    this.setMaxListeners(0);
    this.problems = new ProblemTracker(log);
    this.busLog = new BusLog(this.key('group', 'bus-log'));
    this.bus = new Bus(this.key('group', 'bus'), (channel, text) =>
      this.use((redis) => Promise.all([redis.publish(channel, text), this.busLog.append(redis, text)])),
    );
    this.nodesKey = this.key('group', 'nodes');
    // In a Cluster, the stored state is in database 0 whatever the URL names.
    this.connector = new RedisConnector(
      () => ({ ...endpoint, clusterDb: 0 }),
      'the state store',
      (link) => checkScriptSupport(link, this.nodesKey),
    );
    void this.stayConnected();
  }

  key(tag: string, name: string): string {
    return stateKey(this.namespace, tag, name);
  }

  /** Its first attempt to connect has neither worked nor failed. */
  get isConnecting(): boolean {
    return this.problem === CONNECTING;
  }

  get mode(): RedisLink['mode'] | undefined {
    return this.link?.mode;
  }

  /** Its primaries, in a form that is the same on every sidecar. */
  get topology(): string {
    return this.link?.layout ?? '';
  }

  /** Whether one script may name any keys. */
  spansSlots(): Promise<boolean> {
    return this.use(() => spansSlots(this.currentLink(), this.namespace));
  }

  /** Runs commands. Whatever goes wrong comes back as a ProblemError. */
  async use<T>(commands: (redis: Redis | Cluster) => Promise<T>): Promise<T> {
    const link = this.currentLink();
    try {
      return await commands(link.client);
    } catch (error) {
      // The server was demoted, and its name may lead to the new primary by now.
      if (messageOf(error).startsWith('READONLY')) link.close(error as Error);
      throw this.connector.explain(error);
    }
  }

  run<T>(script: Script, keys: readonly string[], args?: readonly Argument[]): Promise<T> {
    return this.use((redis) => script.run<T>(redis, keys, args));
  }

  /** Rejects if a failover has happened that the next routine check would have found. */
  confirm(): Promise<void> {
    return this.use(() => this.currentLink().confirm());
  }

  close(): void {
    this.closed = true;
    this.connector.close();
    this.wakeup.notify();
  }

  private currentLink(): RedisLink {
    if (this.link) return this.link;
    const { cause, fix } = this.problem ?? CONNECTING;
    throw new ProblemError(cause, fix);
  }

  private async stayConnected(): Promise<void> {
    for (let attempt = 0; !this.closed; attempt++) {
      try {
        await this.connectAndWatch(await this.connector.link());
        attempt = -1;
      } catch (error) {
        this.report(error);
        if (!this.closed) await this.wakeup.wait(backoffMs(attempt, 1000));
      }
    }
  }

  private async connectAndWatch(link: RedisLink): Promise<void> {
    let subscriber: Redis;
    let isGroupCurrent = false;
    try {
      await this.waitForOlderSidecarsToLeave(link);
      isGroupCurrent = true;
      const serving =
        link.topology.primaries.find(({ slots }) => slots.length > 0) ?? link.topology.primaries[0];
      subscriber = link.adopt(await link.dial(serving as Primary));
      // A Cluster node counts only its own subscribers.
      const observer =
        link.mode === 'cluster' ? link.adopt(await link.dial(serving as Primary)) : link.client;
      const subscribe = () => this.trySubscribe(subscriber, observer);
      if (!(await subscribe())) this.pollBusLog(link, subscribe).catch((error) => link.close(error));
      if (link.closedBy) throw link.closedBy;
    } catch (error) {
      // The older sidecars have left, so they must not hide this error.
      if (isGroupCurrent) this.olderSidecars = undefined;
      link.close();
      throw error;
    }
    link.once('close', (reason) => {
      this.link = undefined;
      this.presence.leave();
      this.report(reason);
      this.emit('down');
      this.wakeup.notify();
    });
    this.link = link;
    this.problem = undefined;
    this.olderSidecars = undefined;
    this.session++;
    if (this.session === 1) this.log.info('connected to Redis');
    this.problems.clear();
    this.emit('up');
    while (!link.closedBy && !this.closed) {
      await this.wakeup.wait(timings.stateStoreHeartbeatMs);
      // A subscriber only listens, so nothing else would show that it is half-open.
      subscriber.ping().catch(() => {});
      this.busLog.checkForReader(link.client).catch(() => {});
      // A failed command closes the link by itself if the connection is at fault.
      this.olderSidecars = await checkGroupProtocol(link.client, this.nodesKey).catch(() => undefined);
      if (this.olderSidecars) link.close(this.olderSidecars);
    }
  }

  /** Joins the bus and the presence channel. Returns false if Redis refuses that because it is out of memory. */
  private async trySubscribe(subscriber: Redis, observer: Redis | Cluster): Promise<boolean> {
    try {
      await this.bus.listenOn(subscriber);
    } catch (error) {
      if (isOutOfMemory(error)) return false;
      throw error;
    }
    await this.presence.join(subscriber, observer);
    return true;
  }

  /** Delivers the bus's messages from its log, until `subscribe` returns true or the link closes. */
  private async pollBusLog(link: RedisLink, subscribe: () => Promise<boolean>): Promise<void> {
    do {
      for (const text of await this.busLog.readMessages(link.client)) this.bus.deliver(text);
      await pause(BUS_LOG_POLL_MS, undefined, { ref: false });
    } while (!link.closedBy && !(await subscribe()));
  }

  private async waitForOlderSidecarsToLeave(link: RedisLink): Promise<void> {
    for (let lastSeenAt = performance.now(); ; await this.wakeup.wait(PROTOCOL_POLL_MS)) {
      const olderSidecars = await checkGroupProtocol(link.client, this.nodesKey);
      if (olderSidecars) {
        this.olderSidecars = olderSidecars;
        lastSeenAt = performance.now();
      }
      if (!this.olderSidecars || performance.now() - lastSeenAt > timings.olderSidecarAbsenceMs) return;
      this.report(this.olderSidecars);
      this.emit('idle');
    }
  }

  private report(error: unknown): void {
    const { problem } = this.connector.explain(error);
    if (!this.closed) this.problems.set(problem);
    this.problem = problem;
  }
}
