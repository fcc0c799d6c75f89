import PQueue from 'p-queue';
import { MEBIBYTE, SIDECAR_MEMORY_MB } from '../support/memory-budget.ts';
import type { Limits } from './protocol.ts';
import { StepProcess } from './step-process.ts';

const MAX_PROCESSES = 8;
const IDLE_MS = 60_000;

/**
 * Returns how many processes of `memoryMb` fit in a container beside the sidecar's own, from 1 to MAX_PROCESSES.
 * `containerBytes` is 0 without a limit, as `process.constrainedMemory` reports it.
 */
export function computeProcessLimit({ memoryMb }: Limits, containerBytes: number): number {
  const fittingCount = Math.floor(((containerBytes || Infinity) / MEBIBYTE - SIDECAR_MEMORY_MB) / memoryMb);
  return Math.max(1, Math.min(MAX_PROCESSES, fittingCount));
}

interface Idle {
  process: StepProcess;
  moduleUrl: string | undefined;
  timer: NodeJS.Timeout;
}

/** Lends processes, first come first served. Each holds one module, or else serves every JSONata step. */
export class ProcessPool {
  readonly #turns: PQueue;
  readonly #all = new Set<StepProcess>();
  /** Longest idle first. */
  readonly #idle = new Set<Idle>();
  #closed = false;
  private readonly limits: Limits;

  constructor(limits: Limits) {
    this.limits = limits;
    this.#turns = new PQueue({ concurrency: computeProcessLimit(limits, process.constrainedMemory()) });
  }

  /** Rejects if the module does not load or the pool is closed. */
  use<T>(moduleUrl: string | undefined, work: (process: StepProcess) => Promise<T>): Promise<T> {
    return this.#turns.add(async () => {
      this.#refuseIfClosed();
      const process = this.#reuse(moduleUrl) ?? (await this.#start(moduleUrl));
      const result = await work(process);
      this.#refuseIfClosed();
      if (process.death === undefined) {
        const idle: Idle = {
          process,
          moduleUrl,
          timer: setTimeout(() => this.#retire(idle), IDLE_MS).unref(),
        };
        this.#idle.add(idle);
      }
      return result;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const idle of this.#idle) this.#wake(idle);
    await Promise.all([...this.#all].map((process) => process.stop()));
  }

  #refuseIfClosed(): void {
    if (this.#closed) throw new Error('the sidecar is stopping');
  }

  #reuse(moduleUrl: string | undefined): StepProcess | undefined {
    for (const idle of this.#idle) if (idle.process.death !== undefined) this.#wake(idle);
    const idle = [...this.#idle].findLast((idle) => idle.moduleUrl === moduleUrl);
    return idle && this.#wake(idle);
  }

  async #start(moduleUrl: string | undefined): Promise<StepProcess> {
    const [longestIdle] = this.#idle;
    if (longestIdle && this.#idle.size + this.#turns.pending > this.#turns.concurrency)
      this.#retire(longestIdle);
    const process = new StepProcess({ ...this.limits, moduleUrl });
    this.#all.add(process);
    void process.ended.then(() => this.#all.delete(process));
    await process.loaded();
    return process;
  }

  #wake(idle: Idle): StepProcess {
    clearTimeout(idle.timer);
    this.#idle.delete(idle);
    return idle.process;
  }

  #retire(idle: Idle): void {
    void this.#wake(idle).stop();
  }
}
