import { addAbortListener } from 'node:events';
import { Worker } from 'node:worker_threads';
import { resolveEntryPoint } from '../../support/entry-point.ts';
import type { TaskHost } from './task-host.ts';
import type { FromThread, Task, ToThread } from './thread-protocol.ts';

const THREAD_MAIN = resolveEntryPoint('thread-main', import.meta.url);

/** Runs a module's tasks, one at a time, off the event loop that renews leases and locks. */
export class ModuleThread {
  private readonly worker: Worker;
  private failure: Error | undefined;
  private current: { onMessage(message: FromThread): void; reject(error: Error): void } | undefined;

  constructor(modulePath: string, heapMb: number) {
    this.worker = new Worker(THREAD_MAIN, {
      workerData: modulePath,
      // Flags such as --input-type, which the host program may have, are refused in a thread.
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: heapMb, maxYoungGenerationSizeMb: 16 },
    });
    this.worker.on('message', (message: FromThread) =>
      'failure' in message ? this.end(new Error(message.failure)) : this.current?.onMessage(message),
    );
    this.worker.on('error', (error: NodeJS.ErrnoException) => {
      const overLimit = `The module needed more than ${heapMb} MB of heap. Keep less in memory, or raise "heapMb".`;
      this.end(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? new Error(overLimit) : error);
    });
    this.worker.on('exit', (code) => this.end(new Error(`The module called process.exit(${code})`)));
  }

  /** Any failure ends the thread, so a module can neither swallow the host's errors nor carry on after one. */
  async run<T>(task: Task, host: TaskHost, timeoutMs: number, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    if (this.failure) throw this.failure;
    const send = (message: ToThread) => this.worker.postMessage(message);
    const tooSlow = `The module ran for over ${timeoutMs / 1000} s on one item. Mend an endless loop, or raise "itemTimeout".`;
    using _timer = setTimeout(() => this.end(new Error(tooSlow)), timeoutMs);
    using _abortListener = addAbortListener(signal, () => this.end(signal.reason));
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    let answered = Promise.resolve();
    const onMessage = (message: FromThread) => {
      if ('result' in message) resolve(message.result as T);
      if (!('call' in message)) return;
      answered = answered
        .then(async () => send({ answer: await host[message.call](message.argument as never) }))
        .catch((error) => this.end(error));
    };
    this.current = { onMessage, reject };
    try {
      send({ task });
      return await promise;
    } finally {
      this.current = undefined;
    }
  }

  end(reason = new Error('The thread was ended')): void {
    this.failure ??= reason;
    this.current?.reject(this.failure);
    void this.worker.terminate();
  }
}
