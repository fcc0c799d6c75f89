import PQueue from 'p-queue';
import { type EmbedStep, MAX_TEXT_BYTES } from '../document/embed/settings.ts';
import { chunks, chunksByWeight } from '../support/batches.ts';
import { ProblemError } from '../support/problem.ts';
import type { Reveal } from '../support/secrets.ts';
import { describeEndpoint, EndpointRefusal, requestVectors } from './endpoint-request.ts';
import { type Caller, type Deliver, type Model, runInTurn } from './model.ts';
import { InvalidVectorError, SuspectTextError, TextIsolation } from './text-isolation.ts';

/** OpenAI takes 2,048, and other servers of the same API far fewer. */
const DEFAULT_BATCH_SIZE = 32;
const DEFAULT_CONCURRENCY = 4;
const LEAST_REST_MS = 100;
/** The statuses with which a server rejects a text. */
const REJECTION_STATUSES = [400, 413, 422];

/** llama.cpp answers 500 for a text that exceeds its batch size. */
function classifyError(error: unknown): unknown {
  if (!(error instanceof EndpointRefusal)) return error;
  const { status, serverMessage, problem } = error;
  if (status !== 500 && !REJECTION_STATUSES.includes(status)) return error;
  const reason = `the model refuses the text with HTTP ${status}${serverMessage && `: ${serverMessage}`}`;
  return new SuspectTextError(problem, reason, status === 500);
}

/** An OpenAI-compatible embeddings endpoint. */
export class Endpoint implements Model {
  private readonly requests: PQueue;
  /** Until then every call fails with this, and sends nothing. */
  private resting: { until: number; error: ProblemError } | undefined;
  private readonly isolation: TextIsolation;
  private readonly closing = new AbortController();
  private readonly step: EmbedStep;
  private readonly reveal: Reveal;

  constructor(step: EmbedStep, reveal: Reveal) {
    this.step = step;
    this.reveal = reveal;
    this.requests = new PQueue({ concurrency: step.concurrency ?? DEFAULT_CONCURRENCY });
    this.isolation = new TextIsolation(describeEndpoint(step), (texts) => this.request(texts));
  }

  get isIdle(): boolean {
    return this.requests.pending === 0;
  }

  embed(texts: string[], deliver: Deliver, caller: Caller): Promise<void> {
    const { batchSize = DEFAULT_BATCH_SIZE, dimensions = caller.dimensions } = this.step;
    const batches = [...chunks([...texts.entries()], batchSize)].flatMap((batch) => [
      ...chunksByWeight(batch, ([, text]) => Buffer.byteLength(text), MAX_TEXT_BYTES),
    ]);
    return runInTurn(this.requests, batches, caller, (batch) =>
      this.isolation.embedBatch(batch, deliver, dimensions).catch((error) => this.rest(error)),
    );
  }

  close(): void {
    this.closing.abort();
  }

  private async request(texts: string[]): Promise<unknown[][]> {
    const { step, resting } = this;
    if (resting && performance.now() < resting.until) throw resting.error;
    const key = step.apiKey === undefined ? undefined : this.reveal(step.apiKey).trim();
    return requestVectors(step, key, texts, this.closing.signal).catch((error) => {
      // A Retry-After also applies to the requests that would isolate a text.
      throw error.waitMs > 0 ? error : classifyError(error);
    });
  }

  /** After any outage, so that the batches in the queue need not each wait for their own. */
  private rest(error: ProblemError): never {
    if (error instanceof InvalidVectorError) throw error;
    const until =
      performance.now() + Math.max(LEAST_REST_MS, error instanceof EndpointRefusal ? error.waitMs : 0);
    // A copy, which no text can be blamed for.
    if (error !== this.resting?.error && until > (this.resting?.until ?? 0))
      this.resting = { until, error: new ProblemError(error.problem.cause, error.problem.fix) };
    throw error;
  }
}
