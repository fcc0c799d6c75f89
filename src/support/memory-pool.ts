/** The fraction of a pool that is divided evenly among its owners. The remainder is shared. */
const GUARANTEED_FRACTION = 1 / 2;
/** With fewer owners, each one's guarantee stays this small, so that an owner that is added later finds its own free. */
const MIN_OWNER_COUNT = 4;
/** The fraction of the shared bytes that one owner may use. */
const MAX_SHARED_FRACTION = 2 / 3;

/** What a pool divides its bytes among: an index, a listener or a river. Compared by identity. */
export type Owner = object | string;

interface Waiter {
  owner: Owner;
  minBytes: number;
  maxBytes: number;
  grant(bytes: number): void;
}

/**
 * Accounts for bytes of memory, and divides them fairly. Each owner has a guarantee that no other owner can use, so
 * one that never releases its bytes cannot block another. Beyond it, owners use the shared bytes in order of arrival.
 * An owner without shared bytes is granted any minimum while some shared bytes are free, so an item of any size
 * progresses, and the pool exceeds its capacity by at most that one item.
 */
export class MemoryPool {
  readonly capacityBytes: number;
  usedBytes = 0;
  private readonly bytesByOwner = new Map<Owner, number>();
  private readonly waiters = new Set<Waiter>();
  private readonly getOwnerCount: () => number;

  /** `getOwnerCount` includes the owners that use no bytes at present. */
  constructor(capacityBytes: number, getOwnerCount: () => number) {
    this.capacityBytes = capacityBytes;
    this.getOwnerCount = getOwnerCount;
  }

  get waiterCount(): number {
    return this.waiters.size;
  }

  /** Returns the bytes that `owner` could be granted now. */
  getAvailableBytes(owner: Owner): number {
    const freeSharedBytes = this.hasWaiter(owner) ? 0 : this.getFreeSharedBytes();
    return this.computeAvailableBytes(owner, freeSharedBytes);
  }

  /** Grants `minBytes` to `maxBytes` and returns that number, or returns undefined if `minBytes` are not available. */
  tryAcquire(owner: Owner, minBytes: number, maxBytes = minBytes): number | undefined {
    const freeSharedBytes = this.hasWaiter(owner) ? 0 : this.getFreeSharedBytes();
    const bytes = this.computeGrant({ owner, minBytes, maxBytes }, freeSharedBytes);
    if (bytes !== undefined) this.record(owner, bytes);
    return bytes;
  }

  /**
   * Like `tryAcquire`, but waits for the bytes. Rejects when `signal` aborts. To prevent a deadlock, the calling task
   * must hold no bytes of this pool.
   */
  async acquire(owner: Owner, minBytes: number, maxBytes: number, signal?: AbortSignal): Promise<number> {
    signal?.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<number>();
    const waiter = { owner, minBytes, maxBytes, grant: resolve };
    const cancel = () => {
      this.waiters.delete(waiter);
      reject(signal?.reason);
      this.serveWaiters();
    };
    signal?.addEventListener('abort', cancel);
    this.waiters.add(waiter);
    this.serveWaiters();
    return promise.finally(() => signal?.removeEventListener('abort', cancel));
  }

  /** Adds bytes that are already allocated, regardless of any limit. A negative number releases bytes. */
  adjust(owner: Owner, bytes: number): void {
    this.record(owner, bytes);
    if (bytes < 0) this.serveWaiters();
  }

  private get guaranteedBytes(): number {
    return Math.floor(
      (this.capacityBytes * GUARANTEED_FRACTION) / Math.max(MIN_OWNER_COUNT, this.getOwnerCount()),
    );
  }

  private get sharedBytes(): number {
    return this.capacityBytes * (1 - GUARANTEED_FRACTION);
  }

  private hasWaiter(owner: Owner): boolean {
    return this.waiters.size > 0 && this.waiters.values().some((waiter) => waiter.owner === owner);
  }

  private getFreeSharedBytes(): number {
    const { guaranteedBytes } = this;
    let freeBytes = this.sharedBytes;
    for (const bytes of this.bytesByOwner.values()) freeBytes -= Math.max(0, bytes - guaranteedBytes);
    return Math.max(0, freeBytes);
  }

  private computeAvailableBytes(owner: Owner, freeSharedBytes: number): number {
    const excessBytes = (this.bytesByOwner.get(owner) ?? 0) - this.guaranteedBytes;
    const ownerLimit = this.sharedBytes * MAX_SHARED_FRACTION - Math.max(0, excessBytes);
    return Math.floor(Math.max(0, -excessBytes) + Math.max(0, Math.min(freeSharedBytes, ownerLimit)));
  }

  private computeGrant({ owner, minBytes, maxBytes }: Omit<Waiter, 'grant'>, freeSharedBytes: number) {
    const availableBytes = this.computeAvailableBytes(owner, freeSharedBytes);
    if (availableBytes >= minBytes) return Math.max(minBytes, Math.min(maxBytes, availableBytes));
    const usesSharedBytes = (this.bytesByOwner.get(owner) ?? 0) > this.guaranteedBytes;
    return freeSharedBytes > 0 && !usesSharedBytes ? minBytes : undefined;
  }

  private record(owner: Owner, bytes: number): void {
    const ownerBytes = (this.bytesByOwner.get(owner) ?? 0) + bytes;
    if (ownerBytes > 0) this.bytesByOwner.set(owner, ownerBytes);
    else this.bytesByOwner.delete(owner);
    this.usedBytes += bytes;
  }

  /** While an owner has a waiter, its later requests get no shared bytes, so small items cannot starve a large one. */
  private serveWaiters(): void {
    if (this.waiters.size === 0) return;
    const skippedOwners = new Set<Owner>();
    let freeSharedBytes = this.getFreeSharedBytes();
    for (const waiter of this.waiters) {
      const bytes = this.computeGrant(waiter, skippedOwners.has(waiter.owner) ? 0 : freeSharedBytes);
      if (bytes === undefined) {
        skippedOwners.add(waiter.owner);
        continue;
      }
      this.waiters.delete(waiter);
      this.record(waiter.owner, bytes);
      freeSharedBytes = this.getFreeSharedBytes();
      waiter.grant(bytes);
    }
  }
}

/** The bytes of a pool that one task holds for `owner`. Disposal releases them. */
export class Reservation {
  bytes = 0;
  private readonly pool: MemoryPool;
  private readonly owner: Owner;

  constructor(pool: MemoryPool, owner: Owner) {
    this.pool = pool;
    this.owner = owner;
  }

  /** Adds `minBytes` to `maxBytes` and returns that number, or returns undefined if `minBytes` are not available. */
  tryGrow(minBytes: number, maxBytes = minBytes): number | undefined {
    const bytes = this.pool.tryAcquire(this.owner, minBytes, maxBytes);
    this.bytes += bytes ?? 0;
    return bytes;
  }

  /** Releases what it holds, then waits for `minBytes` to `maxBytes` and returns that number. */
  async reacquire(minBytes: number, maxBytes: number, signal?: AbortSignal): Promise<number> {
    this.resize(0);
    this.bytes = await this.pool.acquire(this.owner, minBytes, maxBytes, signal);
    return this.bytes;
  }

  /** Sets the size regardless of any limit. */
  resize(bytes: number): void {
    const difference = bytes - this.bytes;
    this.bytes = bytes;
    if (difference !== 0) this.pool.adjust(this.owner, difference);
  }

  [Symbol.dispose](): void {
    this.resize(0);
  }
}
