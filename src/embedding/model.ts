import type PQueue from 'p-queue';
import type { Result } from '../document/results.ts';

export type Deliver = (at: number, result: Result) => void;
export type Item = [at: number, text: string];

export interface Caller {
  /** It goes before the texts that wait. */
  isQuery?: boolean;
  /** Once it aborts, no more of the caller's texts are sent. Someone else is about to pay for them. */
  signal?: AbortSignal;
  /** The size that the vectors must have. */
  dimensions?: number;
}

export interface Model {
  /** As MakeResults. */
  embed(texts: string[], deliver: Deliver, caller: Caller): Promise<void>;
  readonly isIdle: boolean;
  close(): void;
}

/** Rejects with the first failure, but only once all batches have ended. */
export async function runInTurn(
  queue: PQueue,
  batches: Item[][],
  { isQuery = false, signal }: Caller,
  run: (batch: Item[]) => Promise<void>,
): Promise<void> {
  const unlessAborted = (batch: Item[]) => (signal?.aborted ? Promise.reject(signal.reason) : run(batch));
  const runs = batches.map((batch) => queue.add(() => unlessAborted(batch), { priority: Number(isQuery) }));
  for (const result of await Promise.allSettled(runs)) if (result.status === 'rejected') throw result.reason;
}
