import { type Readable, Transform } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Sidecar } from '../sidecar.ts';
import { MEBIBYTE } from '../support/memory-budget.ts';
import { type MemoryPool, type Owner, Reservation } from '../support/memory-pool.ts';
import { Refusal } from '../support/refusal.ts';

/** The socket, request, timers and promises of one call. */
const CALL_OVERHEAD_BYTES = 16 * 1024;
/** A body is in memory as bytes, as text, and as parsed values. */
const BODY_COPY_COUNT = 3;
/** The objects and collection entries that a call keeps for each id. */
const ID_OVERHEAD_BYTES = 300;

/** The reservation of one call in the `calls` pool. Its methods throw a 429 Refusal if the bytes are not available. */
export class CallMemory {
  private isHandlerRunning = false;
  private readonly reservation: Reservation;
  private readonly pool: MemoryPool;

  constructor(pool: MemoryPool, river: Owner, reply: FastifyReply) {
    this.pool = pool;
    this.reservation = new Reservation(pool, river);
    // A handler may outlive its connection, and holds the memory until it returns.
    reply.raw.once('close', () => this.isHandlerRunning || this.reservation.resize(0));
  }

  reserveBody(bodyBytes: number): void {
    this.grow(bodyBytes * BODY_COPY_COUNT + (this.reservation.bytes === 0 ? CALL_OVERHEAD_BYTES : 0));
  }

  reserveIds(idCount: number): void {
    if (idCount > 0) this.grow(idCount * ID_OVERHEAD_BYTES);
  }

  /** Keeps the reservation until `handle` settles, and then releases it. */
  async runHandler<Result>(handle: () => Promise<Result>): Promise<Result> {
    using _reservation = this.reservation;
    this.isHandlerRunning = true;
    return await handle();
  }

  /** Requests the new total as one item, since the pool lets a single item exceed a river's limit. */
  private grow(bytes: number): void {
    const totalBytes = this.reservation.bytes + bytes;
    this.reservation.resize(0);
    if (this.reservation.tryGrow(totalBytes) !== undefined) return;
    const [used, capacity] = [this.pool.usedBytes, this.pool.capacityBytes].map((size) =>
      (size / MEBIBYTE).toFixed(1),
    );
    throw new Refusal(
      429,
      'memory_budget_exceeded',
      `The _flush and _changes calls in progress on this sidecar use ${used} of ${capacity} MiB, and this river's share has no room for ${totalBytes} more bytes. Nothing was stored. Retry after the Retry-After delay, send fewer calls or ids at once, or use another sidecar. If calls are slow, check the river's _status.`,
    );
  }
}

const memoryByRequest = new WeakMap<FastifyRequest, CallMemory>();

/** Returns undefined for a route without `usesMemoryBudget`. */
export const findCallMemory = (request: FastifyRequest) => memoryByRequest.get(request);

/** Returns a hook that reserves memory for a request's body before it is read. */
export function createBodyReservationHook({ services, registry }: Sidecar) {
  return async (request: FastifyRequest, reply: FastifyReply, payload: Readable): Promise<Readable> => {
    const { name } = request.params as { name: string };
    // Unregistered names have one share among them, so that their number does not raise the total.
    const memory = new CallMemory(services.memory.pools.calls, registry.has(name) ? name : '', reply);
    memoryByRequest.set(request, memory);
    const declaredBytes = Number(request.headers['content-length'] ?? 0);
    // Fastify answers 413 to a longer body without reading it.
    if (declaredBytes <= request.routeOptions.bodyLimit) memory.reserveBody(declaredBytes);
    if (request.headers['transfer-encoding'] === undefined) return payload;
    const meter = new Transform({
      transform(chunk: Buffer, _encoding, callback) {
        try {
          memory.reserveBody(chunk.length);
        } catch (error) {
          return callback(error as Error);
        }
        callback(null, chunk);
      },
    });
    // `pipeline` would destroy the socket before the 429 is sent.
    payload.on('error', (error) => meter.destroy(error));
    return payload.pipe(meter);
  };
}
