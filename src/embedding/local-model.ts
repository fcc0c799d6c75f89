import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import PQueue from 'p-queue';
import { chunks } from '../support/batches.ts';
import { resolveEntryPoint } from '../support/entry-point.ts';
import { notInstalled } from '../support/optional-package.ts';
import { ProblemError } from '../support/problem.ts';
import { pause } from '../support/waiting.ts';
import { PACKAGE, type Reply, type Setup } from './local-protocol.ts';
import { type Caller, type Deliver, type Model, runInTurn } from './model.ts';
import { InvalidVectorError, SuspectTextError, TextIsolation } from './text-isolation.ts';

const MAIN = resolveEntryPoint('local-main', import.meta.url);
const BATCH_SIZE = 16;
/** The first start downloads the model. */
const LOAD_MS = 15 * 60_000;
/** After this long the texts are handed back, so that status shows what they wait for. */
const LOAD_NOTICE_MS = 20_000;
const BATCH_MS = 2 * 60_000;
const IDLE_MS = 30 * 60_000;
const REST_MS = 5000;

export function checkInstalled(): void {
  try {
    createRequire(import.meta.url).resolve(PACKAGE);
  } catch {
    throw notInstalled('package', `${PACKAGE}@4`);
  }
}

type ReplyOrTimeout = Reply | { error: string; isTimeout: true };

/** The child's next reply, or why none came. */
async function replyOf(child: ChildProcess, limitMs: number): Promise<ReplyOrTimeout> {
  const { promise, resolve } = Promise.withResolvers<ReplyOrTimeout>();
  const onExit = (code: number, signal: string) => {
    // The next request starts a new process only if this one counts as disconnected.
    if (child.connected) child.disconnect();
    resolve({ error: `its process ended (${signal ?? code})` });
  };
  const onError = ({ message }: Error) => resolve({ error: message });
  using _timer = setTimeout(resolve, limitMs, {
    error: `it gave no answer within ${limitMs / 60_000} minutes`,
    isTimeout: true,
  });
  child.on('message', resolve).on('exit', onExit).on('error', onError);
  const reply = await promise;
  child.off('message', resolve).off('exit', onExit).off('error', onError);
  return reply;
}

/** A model in a process of its own, since its native code blocks a thread, and a crash of it ends the process. */
export class LocalModel implements Model {
  private readonly turns = new PQueue({ concurrency: 1 });
  private process: { child: ChildProcess; loaded: Promise<Reply> } | undefined;
  private idle: NodeJS.Timeout | undefined;
  private resting: { until: number; error: ProblemError } | undefined;
  private readonly isolation: TextIsolation;
  private readonly setup: Setup;

  constructor(setup: Setup) {
    this.setup = setup;
    this.isolation = new TextIsolation(`The model "${setup.model}"`, (texts) => this.run(texts));
  }

  get isIdle(): boolean {
    return this.turns.pending === 0;
  }

  embed(texts: string[], deliver: Deliver, caller: Caller): Promise<void> {
    // Each text of a batch is padded to its longest.
    const items = [...texts.entries()].sort(([, a], [, b]) => a.length - b.length);
    return runInTurn(this.turns, [...chunks(items, BATCH_SIZE)], caller, (batch) =>
      this.isolation.embedBatch(batch, deliver, caller.dimensions).catch((error) => {
        if (!(error instanceof SuspectTextError) || error instanceof InvalidVectorError) throw error;
        this.stop();
        this.rest(error.problem.cause, error.problem.fix);
      }),
    );
  }

  close(): void {
    this.stop();
    this.resting = { until: Infinity, error: new ProblemError('The sidecar is stopping', 'Ask another.') };
  }

  private async run(texts: string[]): Promise<unknown[][]> {
    if (this.resting && performance.now() < this.resting.until) throw this.resting.error;
    clearTimeout(this.idle);
    try {
      const child = await this.loadedChild();
      child.send(texts);
      const reply = await replyOf(child, BATCH_MS);
      const fix = 'Check that the sidecar has the memory for it.';
      if ('vectors' in reply || 'isTimeout' in reply) return this.accept(reply, 'failed', fix);
      const message = reply.error.slice(0, 300);
      const cause = `The model "${this.setup.model}" failed: ${message}`;
      throw new SuspectTextError({ cause, fix }, `the model fails on the text: ${message}`, true);
    } finally {
      this.idle = setTimeout(this.stop, IDLE_MS).unref();
    }
  }

  private async loadedChild(): Promise<ChildProcess> {
    if (!this.process?.child.connected) {
      checkInstalled();
      const child = fork(MAIN, [JSON.stringify(this.setup)], {
        execArgv: [],
        stdio: ['ignore', 2, 2, 'ipc'],
      });
      this.process = { child: child.on('error', () => {}), loaded: replyOf(child, LOAD_MS) };
    }
    const { child, loaded } = this.process;
    const waited = new AbortController();
    const reply = await Promise.race([loaded, pause(LOAD_NOTICE_MS, waited.signal)]).finally(() =>
      waited.abort(),
    );
    if (!reply)
      this.rest(
        `The model "${this.setup.model}" is still being downloaded or loaded`,
        'Wait. If it does not end, check the way to Hugging Face.',
      );
    const fix =
      'Name a model on Hugging Face that has ONNX weights. Let the sidecar download it into --models DIR, or put it there.';
    this.accept(reply, 'cannot be loaded', fix);
    return child;
  }

  private accept(reply: Reply, what: string, fix: string): unknown[][] {
    if ('vectors' in reply) return reply.vectors;
    this.stop();
    this.rest(`The model "${this.setup.model}" ${what}: ${reply.error.slice(0, 300)}`, fix);
  }

  private rest(cause: string, fix: string): never {
    const error = new ProblemError(cause, fix);
    this.resting = { until: Math.max(this.resting?.until ?? 0, performance.now() + REST_MS), error };
    throw error;
  }

  private readonly stop = (): void => {
    this.process?.child.kill('SIGKILL');
    this.process = undefined;
  };
}
