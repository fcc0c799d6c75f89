import { findVectorDefect, PROBE_TEXT } from '../document/embed/vector-size.ts';
import { chunks } from '../support/batches.ts';
import { digestOf } from '../support/digest.ts';
import { ProblemError } from '../support/problem.ts';
import type { Deliver, Item } from './model.ts';

/** How often a text must fail, each time after a successful probe, unless the model has rejected it explicitly. */
const CONFIRMATION_COUNT = 5;
const MAX_FAILING_TEXTS = 20_000;

/** A request failed in a way that one of its texts may have caused. It is an outage if the probe text fails too. */
export class SuspectTextError extends ProblemError {
  /** The failure reason for the entry, if a text is the cause. */
  readonly reason: string;
  /** False if the model rejected the request explicitly. True for errors that an unstable model also returns. */
  readonly mayBeTransient: boolean;

  constructor({ cause, fix }: ProblemError['problem'], reason: string, mayBeTransient: boolean) {
    super(cause, fix);
    this.reason = reason;
    this.mayBeTransient = mayBeTransient;
  }
}

/** The model works, and its vectors do not fit the caller's index. Other callers may expect another size. */
export class InvalidVectorError extends SuspectTextError {}

/** Returns one vector for each text. Throws SuspectTextError, or any other error for an outage. */
export type RequestVectors = (texts: string[]) => Promise<unknown[][]>;

/** Sends batches to one model, validates the vectors, and separates the texts that fail from an outage of the model. */
export class TextIsolation {
  /** The digests of the texts whose last request ended in a failure that is retried. */
  private readonly failingTexts = new Set<string>();
  private readonly modelLabel: string;
  private readonly requestVectors: RequestVectors;

  /** `modelLabel` is the subject of error messages. */
  constructor(modelLabel: string, requestVectors: RequestVectors) {
    this.modelLabel = modelLabel;
    this.requestVectors = requestVectors;
  }

  /** Delivers a vector or a failure for each item. Rejects for an outage. `dimensions` is the expected vector size. */
  async embedBatch(items: Item[], deliver: Deliver, dimensions: number | undefined): Promise<void> {
    const sendProbe = () => this.requestValidVectors([PROBE_TEXT], dimensions);
    const sendItems = async (batch: Item[]): Promise<SuspectTextError | undefined> => {
      try {
        const texts = batch.map(([, text]) => text);
        const vectors = await this.requestValidVectors(texts, dimensions);
        for (const [offset, [index]] of batch.entries()) deliver(index, JSON.stringify(vectors[offset]));
        return undefined;
      } catch (error) {
        if (error instanceof SuspectTextError) return error;
        throw error;
      }
    };
    const confirmFailure = async (item: Item, attemptCount: number): Promise<void> => {
      await sendProbe();
      const error = await sendItems([item]);
      if (!error) return;
      if (error.mayBeTransient && attemptCount > 1) return confirmFailure(item, attemptCount - 1);
      if (error.mayBeTransient) this.addFailingText(item);
      deliver(item[0], { error: error.reason, ...(error.mayBeTransient && { mayPass: true }) });
    };
    const sendOrBisect = async (batch: Item[]): Promise<void> => {
      if (batch.length === 0 || !(await sendItems(batch))) return;
      if (batch.length === 1) return confirmFailure(batch[0] as Item, CONFIRMATION_COUNT);
      await sendProbe();
      for (const half of chunks(batch, Math.ceil(batch.length / 2))) await sendOrBisect(half);
    };

    const knownFailures = new Set(items.filter((item) => this.removeFailingText(item)));
    await sendOrBisect(items.filter((item) => !knownFailures.has(item)));
    for (const item of knownFailures) await confirmFailure(item, 1);
  }

  private addFailingText([, text]: Item): void {
    if (this.failingTexts.size >= MAX_FAILING_TEXTS) this.failingTexts.clear();
    this.failingTexts.add(digestOf(text));
  }

  private removeFailingText([, text]: Item): boolean {
    return this.failingTexts.size > 0 && this.failingTexts.delete(digestOf(text));
  }

  private async requestValidVectors(texts: string[], dimensions: number | undefined): Promise<unknown[][]> {
    const vectors = await this.requestVectors(texts);
    const defect = vectors.map((vector) => findVectorDefect(vector, dimensions)).find(Boolean);
    if (!defect) return vectors;
    const problem = {
      cause: `${this.modelLabel} returns ${defect}`,
      fix: 'Check which model runs under that name, and "dimensions" of the embed step. If the index is mapped for another size, run a _reindex.',
    };
    throw new InvalidVectorError(problem, `the model returns ${defect}`, true);
  }
}
