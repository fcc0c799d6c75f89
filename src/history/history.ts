import { randomBytes } from 'node:crypto';
import { Script } from '../redis/script.ts';
import type { RiverEvent } from '../replies/rivers.ts';
import type { StateStore } from '../state-store/state-store.ts';
import { chunks } from '../support/batches.ts';
import { ProblemError } from '../support/problem.ts';
import { shareRuns } from '../support/waiting.ts';
import type { NewEvent } from './event.ts';
import { UnwrittenEvents } from './unwritten-events.ts';

export const EVENTS_KEPT = 200;
const FORMAT = 1;
const APPEND = new Script(new URL('append.lua', import.meta.url));
/** After the last event. It removes the key of a deleted river if every sidecar died before it could. */
const KEY_KEPT_MS = 90 * 24 * 3_600_000;
/** Repeats further apart keep their own rows, so a merged row means that it went on for the whole time. */
const MERGE_WINDOW_MS = 10 * 60_000;
const RETRY_MS = 1000;

function eventOf(member: string, score: string): RiverEvent {
  const { text, count, firstMs } = JSON.parse(member);
  const repeats = count > 1 ? { count, firstTimestamp: firstMs } : {};
  return { timestamp: Math.floor(Number(score) / 1000), ...JSON.parse(text), ...repeats };
}

/** A river's latest events. They are kept in the state store, and dated by its clock. */
export class History {
  private readonly key: string;
  /** Lets the script tell the events that it has stored already, when its reply was lost. */
  private readonly writer = randomBytes(6).toString('hex');
  private readonly unwritten: UnwrittenEvents;
  private isRetryDue = false;
  private isRemoved = false;
  private readonly store: StateStore;
  private readonly river: string;

  /** With `registered` in the key, a late write or removal for a deleted river cannot touch its successor. */
  constructor(store: StateStore, river: string, node: string, registered = 0) {
    this.store = store;
    this.river = river;
    this.key = store.key(river, `history:${registered}`);
    this.unwritten = new UnwrittenEvents(node);
  }

  /** It neither waits nor fails. */
  record(event: NewEvent): void {
    if (this.isRemoved) return;
    this.unwritten.add(event);
    if (!this.isRetryDue) void this.write();
  }

  /** Writes what has been recorded. If that fails, it resolves all the same and is tried again later. */
  readonly write = shareRuns(async () => {
    const settings = [FORMAT, EVENTS_KEPT, KEY_KEPT_MS, MERGE_WINDOW_MS, this.writer];
    await this.unwritten
      .drain((events) => this.store.run(APPEND, [this.key], [...settings, JSON.stringify(events)]))
      .catch(() => this.retryLater());
  });

  /** Newest first. */
  async read(size: number): Promise<RiverEvent[]> {
    if (!this.unwritten.isEmpty) await this.write();
    const reply = await this.store.use((redis) =>
      redis.zrevrangebyscore(this.key, '+inf', '-inf', 'WITHSCORES'),
    );
    const rows = new Map([...chunks(reply, 2)] as [string, string][]);
    this.checkFormat(Number(rows.get('format') ?? FORMAT));
    rows.delete('format');
    return [...rows].slice(0, size).map(([member, score]) => eventOf(member, score));
  }

  /** For good: later events are ignored. While the state store is away, it is put off until its return. */
  async remove(): Promise<void> {
    this.isRemoved = true;
    this.unwritten.clear();
    // A write under way would make the key again.
    await this.write();
    await this.store
      .use((redis) => redis.unlink(this.key))
      .catch(() => this.store.once('up', () => this.remove()));
  }

  private checkFormat(format: number): void {
    if (format === FORMAT) return;
    throw new ProblemError(
      `The history of "${this.river}" is stored in format ${format}, and this grid-river reads format ${FORMAT}`,
      'Upgrade this sidecar.',
    );
  }

  private retryLater(): void {
    if (this.isRetryDue) return;
    this.isRetryDue = true;
    const retry = () => {
      this.isRetryDue = false;
      void this.write();
    };
    // A server that is connected and refuses gives no sign when it works again.
    if (this.store.problem) this.store.once('up', retry);
    else setTimeout(retry, RETRY_MS).unref();
  }
}
