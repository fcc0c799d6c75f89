import { MemoryPool, Reservation } from './memory-pool.ts';

export const MEBIBYTE = 2 ** 20;

/**
 * The capacity of each pool in bytes. The pools are separate because their users wait for each other: a call waits
 * for a reconcile, and a reconcile for batches. Tests replace the values before they start a sidecar.
 */
export const poolCapacities = {
  /** Values read from a source, their documents, and `_bulk` bodies. */
  batches: 96 * MEBIBYTE,
  /** The ids that writers have claimed. */
  claims: 16 * MEBIBYTE,
  /** The pages of stored documents that reconciles compare. */
  pages: 32 * MEBIBYTE,
  /** The ids that listeners have received and not yet marked. */
  events: 48 * MEBIBYTE,
  /** The bodies and ids of `_flush` and `_changes` calls in progress. */
  calls: 96 * MEBIBYTE,
};

/** The limit of the sidecar's own process: the pools, the runtime, and garbage that is not yet collected. */
export const SIDECAR_MEMORY_MB = 512;

type PoolName = keyof typeof poolCapacities;
type MemoryPools = Record<PoolName, MemoryPool>;

/** The share of one index, or of one listener, in each pool. */
export class MemoryAccount {
  private readonly pools: MemoryPools;

  constructor(pools: MemoryPools) {
    this.pools = pools;
  }

  createReservation(pool: PoolName): Reservation {
    return new Reservation(this.pools[pool], this);
  }

  getAvailableBytes(pool: PoolName): number {
    return this.pools[pool].getAvailableBytes(this);
  }
}

/** The memory that all rivers of a sidecar share. */
export class MemoryBudget {
  readonly pools: MemoryPools;
  private indexCount = 0;

  constructor() {
    const entries = Object.entries(poolCapacities).map(([name, bytes]) => [
      name,
      new MemoryPool(bytes, () => this.indexCount),
    ]);
    this.pools = Object.fromEntries(entries);
  }

  createAccount(): MemoryAccount {
    return new MemoryAccount(this.pools);
  }

  /** Sets a guarantee in each pool aside for `count` more indices, until `signal` aborts. */
  registerIndices(count: number, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.indexCount += count;
    signal.addEventListener('abort', () => (this.indexCount -= count), { once: true });
  }
}
