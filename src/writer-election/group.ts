import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { fieldsOf } from '../redis/dial.ts';
import { Script } from '../redis/script.ts';
import { PROTOCOL_VERSION } from '../state-store/protocol.ts';
import type { StateStore } from '../state-store/state-store.ts';
import type { ProblemError } from '../support/problem.ts';
import { ProblemTracker } from '../support/problem-tracker.ts';
import { timings } from '../support/timings.ts';
import { pause, untilNextBeat } from '../support/waiting.ts';

const HEARTBEAT = new Script(new URL('heartbeat.lua', import.meta.url));

interface NodeReport {
  protocol: number;
  /** How many rivers it listens for. */
  load: number;
  /** Whether it can reach the search server. */
  fit: boolean;
}

/** The live sidecars of a namespace. It only decides who should hold a lease; the leases decide who does. */
export class Group {
  /** Tells this process from another that was given the same node id. */
  readonly processId = randomUUID();
  load = 0;
  /** Set while the state store answers but takes no writes, so that no lease can be held. */
  readonly problems: ProblemTracker;
  private others = new Map<string, NodeReport>();
  private lastRequestAt = 0;
  private readonly keys: string[];
  readonly store: StateStore;
  readonly nodeId: string;
  readonly isFit: () => boolean;
  readonly log: Logger;

  constructor(store: StateStore, nodeId: string, isFit: () => boolean, log: Logger) {
    this.store = store;
    this.nodeId = nodeId;
    this.isFit = isFit;
    this.log = log;
    this.problems = new ProblemTracker(log);
    this.keys = [store.key('group', 'node-times'), store.nodesKey];
  }

  get nodes(): string[] {
    return [this.nodeId, ...this.others.keys()].sort();
  }

  async run(signal: AbortSignal): Promise<void> {
    this.store.bus.on('left', (node) => this.others.delete(node), signal);
    while (!signal.aborted) {
      try {
        await this.beat();
        this.problems.clear();
      } catch (error) {
        if (this.store.problem) this.problems.current = undefined;
        else this.problems.set((error as ProblemError).problem);
      }
      await pause(untilNextBeat(timings.leaseRenewalMs), signal);
    }
    this.store.bus.broadcast('left', this.nodeId);
    await this.store.use((redis) => redis.hdel(this.store.nodesKey, this.nodeId)).catch(() => {});
  }

  isLeastLoaded(): boolean {
    return [...this.others.values()].every(({ load, fit }) => !fit || load >= this.load);
  }

  /** Whether to ask a busier node for one river. Loads are a beat old, so it says yes once in two beats. */
  shouldTakeFrom(node: string): boolean {
    const busier = (this.others.get(node)?.load ?? 0) > this.load + 1;
    if (!busier || performance.now() - this.lastRequestAt < 2.5 * timings.leaseRenewalMs) return false;
    this.lastRequestAt = performance.now();
    return true;
  }

  /** Deals partitions round the fit nodes, starting with `first`. */
  nodeFor(partition: number, first: string): string {
    const fit = this.nodes.filter((node) =>
      node === this.nodeId ? this.isFit() : this.others.get(node)?.fit,
    );
    const order = [first, ...fit.filter((node) => node !== first)];
    return order[partition % order.length] as string;
  }

  private async beat(): Promise<void> {
    const report: NodeReport = { protocol: PROTOCOL_VERSION, load: this.load, fit: this.isFit() };
    const reply = await this.store.run(HEARTBEAT, this.keys, [
      this.nodeId,
      JSON.stringify(report),
      timings.leaseMs,
    ]);
    this.others = new Map([...fieldsOf(reply)].map(([node, text]) => [node, JSON.parse(text as string)]));
    this.others.delete(this.nodeId);
  }
}
