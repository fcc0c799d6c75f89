import { type IdChange, mergeOps, type Op } from '../change-map/change.ts';
import type { MemoryAccount } from '../support/memory-budget.ts';
import type { Reservation } from '../support/memory-pool.ts';

const MAX_IDS = 200_000;
const MAX_CHARACTERS = 20_000_000;
/** The share of those that one part may take. */
const PART = 0.6;
/** A Map entry and a string's header. */
const ID_OVERHEAD_BYTES = 64;
/** Memory is reserved in steps, so that most ids cost one comparison. */
const RESERVATION_STEP_BYTES = 16 * 1024;

class Part {
  readonly ops = new Map<string, Op>();
  characters = 0;
  readonly number: number;

  constructor(number: number) {
    this.number = number;
  }
}

/** Ids that were heard and are not yet marked. They coalesce in numbered parts, so that older ones can be let go. */
export class ChangeBuffer {
  size = 0;
  private characters = 0;
  private readonly closed: Part[] = [];
  private open = new Part(1);
  private isMemoryLow = false;
  private readonly memory: MemoryAccount;
  private readonly reservation: Reservation;
  private readonly overflowed: () => void;

  /** `overflowed` is called when ids are dropped at the buffer's own cap, or at that of `memory`. */
  constructor(memory: MemoryAccount, overflowed: () => void) {
    this.memory = memory;
    this.reservation = memory.createReservation('events');
    this.overflowed = overflowed;
  }

  /** It should be emptied before it overflows. */
  get isFilling(): boolean {
    return this.isMemoryLow || this.size >= MAX_IDS * PART || this.characters >= MAX_CHARACTERS * PART;
  }

  /** False if the id was already waiting. */
  add(id: string, op: Op): boolean {
    const { open } = this;
    const earlier = open.ops.get(id);
    open.ops.set(id, mergeOps(earlier, op));
    if (earlier) return false;
    this.size++;
    this.characters += id.length;
    open.characters += id.length;
    // So that an overflow spares the newest ids.
    if (open.ops.size >= MAX_IDS * PART || open.characters >= MAX_CHARACTERS * PART) this.close();
    if (this.size >= MAX_IDS || this.characters >= MAX_CHARACTERS || !this.reserveMemory()) {
      if (this.closed.length === 0) this.close();
      this.discard((this.closed[0] as Part).number);
      this.overflowed();
    }
    return true;
  }

  /** Ends the part that takes new ids, and gives its number. */
  close(): number {
    const { open } = this;
    if (open.ops.size > 0) this.closed.push(open);
    this.open = new Part(open.number + 1);
    return open.number;
  }

  /** Forgets the parts up to this one. Gives whether they held any id. */
  discard(upTo: number): boolean {
    const before = this.size;
    while (this.closed[0] && this.closed[0].number <= upTo) {
      const { ops, characters } = this.closed.shift() as Part;
      this.size -= ops.size;
      this.characters -= characters;
    }
    this.reservation.resize(this.bytes);
    this.isMemoryLow = false;
    return this.size < before;
  }

  /** Empties the buffer. Oldest first; an id may come more than once. */
  take(): IdChange[] {
    const last = this.close();
    const changes = this.closed.flatMap(({ ops }) => [...ops]);
    this.discard(last);
    return changes;
  }

  private get bytes(): number {
    return this.size * ID_OVERHEAD_BYTES + this.characters;
  }

  /** Returns whether the reservation covers the buffered ids. */
  private reserveMemory(): boolean {
    const missingBytes = this.bytes - this.reservation.bytes;
    if (missingBytes <= 0) return true;
    const grantedBytes = this.reservation.tryGrow(missingBytes, RESERVATION_STEP_BYTES);
    this.isMemoryLow = this.bytes > (this.bytes + this.memory.getAvailableBytes('events')) * PART;
    return grantedBytes !== undefined;
  }
}
