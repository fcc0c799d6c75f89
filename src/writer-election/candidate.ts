import { randomUUID } from 'node:crypto';
import { Script } from '../redis/script.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { timings } from '../support/timings.ts';
import { pause, untilNextBeat, Wakeup } from '../support/waiting.ts';
import type { Group } from './group.ts';
import { Term } from './term.ts';

const ACQUIRE = new Script(new URL('acquire.lua', import.meta.url));
/** How long a free lease is left to the nodes of each better rank. */
const GRACE_MS = 150;

export interface Holder<Report> {
  node: string;
  report: Partial<Report>;
}

export interface Role<Report extends object> {
  /** Whether this node should have the lease rather than its holder. */
  wantsLease(holder: Holder<Report>): boolean;
  /** Its place in the queue for a free lease. With 0 it takes the lease at once. */
  rank(): number;
  /** Works until the term's signal aborts. Returning or throwing sooner gives the lease up. */
  serve(term: Term): Promise<void>;
  report(): Report;
}

export async function holderOf<Report>(store: StateStore, key: string): Promise<Holder<Report> | undefined> {
  const [node, report, expiresAt] = await store.use((redis) =>
    redis.hmget(key, 'node', 'report', 'expiresAt'),
  );
  if (expiresAt && Number(expiresAt) < Number((await store.use((redis) => redis.time()))[0]) * 1000)
    return undefined;
  return node ? { node, report: JSON.parse(report ?? '{}') } : undefined;
}

/** One node's standing candidacy for one lease. */
export class Candidate<Report extends object> {
  term: Term | undefined;
  /** The holder when last seen, if it is another node. */
  holder: Holder<Report> | undefined;
  /** That of the last other holder. Undefined if none was seen. */
  private holderPresence: string | undefined;
  private readonly wakeup = new Wakeup();
  private readonly group: Group;
  readonly key: string;
  private readonly role: Role<Report>;

  constructor(group: Group, key: string, role: Role<Report>) {
    this.group = group;
    this.key = key;
    this.role = role;
  }

  get hasSeenHolder(): boolean {
    return this.holderPresence !== undefined;
  }

  /** Bids again at once, because what the role's answers depend on has changed. */
  readonly reconsider = this.wakeup.notify;

  async run(signal: AbortSignal): Promise<void> {
    const { store } = this.group;
    const stop = () => {
      this.term?.end();
      this.wakeup.notify();
    };
    const lose = () => this.term?.lose();
    const checkHolder = () => this.isHolderGone && this.reconsider();
    signal.addEventListener('abort', stop, { once: true });
    store.on('down', lose).on('up', this.reconsider);
    store.presence.on('gone', checkHolder);
    store.bus.on(`free ${this.key}`, this.reconsider, signal);
    for (let freeSince = Infinity; !signal.aborted;) {
      const outcome = await this.bid(Math.max(0, performance.now() - freeSince)).catch(
        () => timings.leaseRenewalMs,
      );
      freeSince = outcome === 'free' ? Math.min(freeSince, performance.now()) : Infinity;
      if (outcome instanceof Term) await this.hold(outcome, signal);
      else if (!signal.aborted) await this.wakeup.wait(outcome === 'free' ? GRACE_MS + 1 : outcome);
    }
    store.off('down', lose).off('up', this.reconsider);
    store.presence.off('gone', checkHolder);
  }

  private get isHolderGone(): boolean {
    return this.group.store.presence.isGone(this.holderPresence ?? '');
  }

  /** A term, `free` for a lease left to a better node, or the milliseconds until the next bid. */
  private async bid(freeForMs: number): Promise<Term | 'free' | number> {
    const { store, nodeId, processId } = this.group;
    const evictsExpiringKeys = await store.memoryBudget.checkEvictsExpiringKeys();
    const token = randomUUID();
    const take = freeForMs >= this.role.rank() * GRACE_MS;
    const ask = this.holder !== undefined && this.role.wantsLease(this.holder);
    const presences = [store.presence.id ?? '', (this.isHolderGone && this.holderPresence) || ''];
    const askedAt = performance.now();
    const reply = await store.run<number | 'free' | [string, string, number, string]>(
      ACQUIRE,
      [this.key],
      [
        nodeId,
        processId,
        token,
        timings.leaseMs,
        Number(take),
        Number(ask),
        ...presences,
        Number(evictsExpiringKeys),
      ],
    );
    if (!Array.isArray(reply)) {
      this.holder = undefined;
      if (reply === 'free') return reply;
      return new Term(store, this.key, token, { askedAt, overlapMs: reply }, () => this.role.report());
    }
    const [node, report, leftMs, presence] = reply;
    this.holder = { node, report: JSON.parse(report) };
    this.holderPresence = presence;
    if (presence) store.presence.watch(presence);
    return Math.min(untilNextBeat(timings.leaseRenewalMs), Math.max(leftMs, 0) + 5);
  }

  private async hold(term: Term, signal: AbortSignal): Promise<void> {
    const began = performance.now();
    this.term = term;
    if (signal.aborted) term.end();
    void term.keepRenewed();
    await this.role
      .serve(term)
      .catch((error) => this.group.log.debug({ err: error, lease: this.key }, 'term ended'));
    this.term = undefined;
    await term.release();
    this.group.store.bus.broadcast(`free ${this.key}`);
    // Stand back for the node that asked, and do not spin when terms keep failing at once.
    if (term.handedOver) await pause(timings.leaseRenewalMs, signal);
    else await pause(Math.max(0, GRACE_MS - (performance.now() - began)), signal);
  }
}
