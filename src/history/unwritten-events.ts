import { encodeLuaJson } from '../redis/lua-json.ts';
import type { NewEvent } from './event.ts';

export const MAX_TEXT_LENGTH = 500;
export const MAX_UNWRITTEN = 200;
/** These may repeat without end. Each event of another kind keeps a row of its own. */
const MERGED_KINDS: NewEvent['kind'][] = ['gap', 'reconcile', 'problem'];
const ROUTINE_CAUSES = ['schedule', 'flush', 'request'];

/** An event as append.lua takes it, but for its age. */
interface Unwritten {
  seq: number;
  /** By `performance.now()`. */
  at: number;
  /** The event and its sidecar as JSON. Repeats have the same. */
  text: string;
  /** When there are too many events, the largest group loses one. */
  group: string;
  merges: boolean;
}

function shorten(text: string): string {
  if (text.length <= MAX_TEXT_LENGTH) return text;
  return `${text.slice(0, MAX_TEXT_LENGTH - 1).replace(/\p{Surrogate}$/u, '')}…`;
}

/** One sidecar's events that the state store has not confirmed yet, oldest first. */
export class UnwrittenEvents {
  private events: Unwritten[] = [];
  private seq = 0;
  private dropped = 0;
  private readonly node: string;

  constructor(node: string) {
    this.node = node;
  }

  get isEmpty(): boolean {
    return this.events.length === 0;
  }

  add({ kind, message, index, cause }: NewEvent): void {
    if (this.events.length >= MAX_UNWRITTEN) this.dropOne();
    this.events.push({
      seq: ++this.seq,
      at: performance.now(),
      text: encodeLuaJson({ node: this.node, kind, message: shorten(message), index, cause }),
      group: cause && ROUTINE_CAUSES.includes(cause) ? 'routine' : kind,
      merges: MERGED_KINDS.includes(kind),
    });
  }

  /** Hands the events to `write`, and forgets them once that has worked. */
  async drain(
    write: (events: (Omit<Unwritten, 'at'> & { ageMs: number })[]) => Promise<unknown>,
  ): Promise<void> {
    if (this.isEmpty) return;
    const [now, last] = [performance.now(), this.seq];
    await write(this.events.map(({ at, ...event }) => ({ ...event, ageMs: now - at })));
    this.events = this.events.filter(({ seq }) => seq > last);
    const { dropped } = this;
    this.dropped = 0;
    if (dropped === 0) return;
    this.add({
      kind: 'problem',
      message: `Up to ${dropped} events were left out while the history could not be written`,
    });
    await this.drain(write);
  }

  clear(): void {
    this.events = [];
    this.dropped = 0;
  }

  /** From the middle of the largest group, since how an outage began and how it ended matter most. */
  private dropOne(): void {
    const groups = [...new Set(this.events.map(({ group }) => group))];
    const largest = groups
      .map((name) => this.events.filter(({ group }) => group === name))
      .reduce((most, each) => (each.length > most.length ? each : most));
    this.events = this.events.filter((event) => event !== largest[largest.length >> 1]);
    this.dropped++;
  }
}
