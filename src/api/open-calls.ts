import type { FastifyReply } from 'fastify';
import { Refusal } from '../support/refusal.ts';
import { pollUntil, unlessAborted } from '../support/waiting.ts';

/** A client that does not read its reply must not hold up the stop. */
const LAST_REPLIES_MS = 500;

function shuttingDown(reply: FastifyReply): Refusal {
  reply.header('connection', 'close');
  return new Refusal(503, 'shutting_down', 'This sidecar is stopping. Send the call to another one.');
}

/** The calls that await their reply. When the sidecar stops, each is told so before its connection is closed. */
export class OpenCalls {
  private readonly calls = new Set<AbortController>();
  private readonly stopping: AbortSignal;

  constructor(stopping: AbortSignal) {
    this.stopping = stopping;
    stopping.addEventListener('abort', () => {
      for (const call of this.calls) call.abort();
    });
  }

  /** The handler's signal aborts when the client goes away or the sidecar stops. */
  async run<T>(reply: FastifyReply, handle: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (this.stopping.aborted) throw shuttingDown(reply);
    const call = new AbortController();
    this.calls.add(call);
    reply.raw.once('close', () => {
      this.calls.delete(call);
      call.abort();
    });
    try {
      // What a handler finds in a half-stopped sidecar is not true of the river, so its answer is not awaited.
      return await unlessAborted(handle(call.signal), this.stopping);
    } catch (error) {
      throw this.stopping.aborted ? shuttingDown(reply) : error;
    }
  }

  async awaitReplies(): Promise<void> {
    await pollUntil(async () => this.calls.size === 0, AbortSignal.timeout(LAST_REPLIES_MS)).catch(() => {});
  }
}
