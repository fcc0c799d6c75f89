import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { resolveEntryPoint } from '../support/entry-point.ts';
import { buildJsonataProcessOptions } from './permissions.ts';
import { overTime, type Reply, type Request, type Setup } from './protocol.ts';

const MAIN = resolveEntryPoint('step-main', import.meta.url);
const LOAD_MS = 20_000;
const TICK_MS = 100;

/**
 * A process that runs users' steps. A worker thread would not do: when one large allocation passes a thread's heap
 * limit, as a growing array's does, V8 aborts the whole process.
 */
export class StepProcess {
  /** Why the process ended, once it has. */
  death: string | undefined;
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #setup: Setup;
  #onReply: ((reply: Reply) => void) | undefined;

  constructor(setup: Setup) {
    this.#setup = setup;
    const { flags, env, packageUrls } =
      setup.moduleUrl === undefined
        ? buildJsonataProcessOptions()
        : { flags: [], env: process.env, packageUrls: {} };
    this.#child = fork(MAIN, [JSON.stringify(setup), JSON.stringify(packageUrls)], {
      execArgv: [`--max-old-space-size=${Math.floor(setup.memoryMb * 0.75)}`, ...flags],
      env,
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    // A module may call process.send too.
    this.#child.on('message', (reply: Reply) => Array.isArray(reply?.results) && this.#onReply?.(reply));
    this.ended = new Promise((resolve) => {
      const end = (death: string) => {
        this.death ??= death;
        this.#onReply?.({ results: [], done: true });
        resolve();
      };
      this.#child.on('error', (error) => end(`its process failed: ${error.message}`));
      // V8 and the watchdog both end the process by a signal.
      this.#child.on('exit', (code, signal) =>
        end(
          signal
            ? `it passed the memory limit of ${setup.memoryMb} MB, or crashed (${signal})`
            : `it ended its process with exit code ${code}`,
        ),
      );
    });
  }

  /** Rejects with the reason if the step does not load. Call it once, straight after the constructor. */
  async loaded(): Promise<void> {
    const replies = await this.#replies(LOAD_MS, `it did not finish loading in ${LOAD_MS / 1000} s`);
    const reason = replies[0]?.loadError ?? this.death;
    if (reason === undefined) return;
    await this.stop(reason);
    throw new Error(reason);
  }

  /** The results that came before the turn ended or the process died. */
  async run(request: Request): Promise<Reply['results']> {
    if (this.death !== undefined) return [];
    // A failed send means that the process is gone, which its exit reports.
    this.#child.send(request, () => {});
    // The process times out a waiting document itself; silence beyond that is a loop.
    const replies = await this.#replies(this.#setup.documentMs + 500, overTime(this.#setup));
    return replies.flatMap((reply) => reply.results);
  }

  stop(reason = 'it was stopped'): Promise<void> {
    this.death ??= reason;
    this.#keepSidecarAlive(true);
    this.#child.kill('SIGKILL');
    return this.ended;
  }

  #replies(silenceMs: number, silenceMeans: string): Promise<Reply[]> {
    const replies: Reply[] = [];
    let silentMs = 0;
    // Counted in ticks, so that the time for which the sidecar itself was frozen or busy does not count.
    const ticker = setInterval(() => {
      silentMs += TICK_MS;
      if (silentMs > silenceMs) void this.stop(silenceMeans);
    }, TICK_MS);
    return new Promise((resolve) => {
      this.#onReply = (reply) => {
        silentMs = 0;
        replies.push(reply);
        if (!reply.done) return;
        clearInterval(ticker);
        this.#onReply = undefined;
        if (this.death === undefined) this.#keepSidecarAlive(false);
        resolve(replies);
      };
    });
  }

  #keepSidecarAlive(keep: boolean): void {
    for (const handle of [this.#child, this.#child.channel as Socket | undefined])
      handle?.[keep ? 'ref' : 'unref']();
  }
}
