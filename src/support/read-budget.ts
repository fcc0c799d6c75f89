import type { Reservation } from './memory-pool.ts';

/** A value is in memory twice: as a document, and in a `_bulk` body or as the stored document that it is compared with. */
const COPY_COUNT = 2;
/** The objects that describe one entry, and its action line in a `_bulk` body. */
export const ENTRY_OVERHEAD_BYTES = 160;
export const MAX_CHUNK_BYTES = 4 * 1024 * 1024;

/**
 * Yields each of `chunks`, and empties it when the consumer requests the next one. A suspended generator references
 * the chunk that it yielded last, which would otherwise stay in memory without a reservation.
 */
export async function* clearConsumedChunks<Item>(chunks: AsyncIterable<Item[]>): AsyncGenerator<Item[]> {
  for await (const chunk of chunks) {
    yield chunk;
    chunk.length = 0;
  }
}

/** Reserves memory for one task that reads values in chunks. Sizes are those of the values, without their copies. */
export class ReadBudget {
  private retainedBytes = 0;
  private chunkBytes = 0;
  private readonly reservation: Reservation;
  private readonly signal: AbortSignal | undefined;
  private readonly releaseRetained: (() => Promise<void>) | undefined;

  /** `releaseRetained` frees what the consumer retains of earlier chunks. It is called before each wait. */
  constructor(reservation: Reservation, signal?: AbortSignal, releaseRetained?: () => Promise<void>) {
    this.reservation = reservation;
    this.signal = signal;
    this.releaseRetained = releaseRetained;
  }

  /**
   * Waits until `minBytes` are available for the next chunk, and returns the size that it may have. That exceeds
   * `maxBytes` only if `minBytes` does. The consumer must be done with the previous chunk. Rejects if the signal aborts.
   */
  async reserveChunk(minBytes: number, maxBytes = MAX_CHUNK_BYTES): Promise<number> {
    this.releaseChunk();
    const range = [minBytes * COPY_COUNT, maxBytes * COPY_COUNT] as const;
    let bytes = this.reservation.tryGrow(...range);
    if (bytes === undefined) {
      if (this.retainedBytes > 0) await this.releaseRetained?.();
      bytes = await this.reservation.reacquire(...range, this.signal);
    }
    this.chunkBytes = Math.floor(bytes / COPY_COUNT);
    return this.chunkBytes;
  }

  /** Releases the reservation of the current chunk, except for what the consumer retains. */
  releaseChunk(): void {
    this.chunkBytes = 0;
    this.retain(this.retainedBytes);
  }

  /** Records the size of what the consumer retains of all chunks so far, which may exceed what was reserved. */
  retain(bytes: number): void {
    this.retainedBytes = bytes;
    this.reservation.resize(Math.max(bytes, this.chunkBytes) * COPY_COUNT);
  }

  [Symbol.dispose](): void {
    this.reservation.resize(0);
  }
}
