import type { EmbedStep } from '../document/embed/settings.ts';
import { embedOneText, PROBE_TEXT } from '../document/embed/vector-size.ts';
import type { EmbedTexts } from '../document/results.ts';
import type { ProblemError } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';
import type { Reveal } from '../support/secrets.ts';
import { Endpoint } from './endpoint.ts';
import { checkInstalled, LocalModel } from './local-model.ts';
import type { Model } from './model.ts';

/** Previews may name any number of models, and each local one is a process. */
const MOST_IDLE = { local: 2, endpoints: 200 };

/** A sidecar's embedding models. Steps that name the same one in the same way share its process or its limits. */
export class Models {
  /** The one that was used last is last. */
  private readonly models = new Map<string, Model>();
  private isClosed = false;
  private readonly reveal: Reveal;
  private readonly directory: string | undefined;

  constructor(reveal: Reveal, directory: string | undefined) {
    this.reveal = reveal;
    this.directory = directory;
  }

  /** Refuses a step that lacks its package or its secret here. It asks no model. */
  check({ url, apiKey }: EmbedStep): void {
    try {
      if (url === undefined) checkInstalled();
      else if (apiKey !== undefined) this.reveal(apiKey);
    } catch (error) {
      const { cause, fix } = (error as ProblemError).problem;
      throw new Refusal(400, 'invalid_river', `An embed step cannot run. ${cause}. ${fix}`);
    }
  }

  readonly embed =
    (step: EmbedStep, signal?: AbortSignal): EmbedTexts =>
    (texts, deliver, dimensions) =>
      this.modelOf(step).embed(texts, deliver, { signal, dimensions });

  /** One text, at once. It is not stored. */
  async vectorOf(step: EmbedStep, text: string): Promise<number[]> {
    const caller = { isQuery: true };
    const answer = await embedOneText(
      (texts, deliver) => this.modelOf(step).embed(texts, deliver, caller),
      text,
    );
    if (typeof answer === 'string') return JSON.parse(answer);
    throw new Refusal(400, 'invalid_request', `The text cannot be embedded: ${answer.error}`);
  }

  readonly measure = async (step: EmbedStep) => (await this.vectorOf(step, PROBE_TEXT)).length;

  close(): void {
    this.isClosed = true;
    for (const model of this.models.values()) model.close();
  }

  private modelOf(step: EmbedStep): Model {
    const { text: _text, into: _into, maxCharacters: _most, pooling = 'mean', ...settings } = step;
    const name = JSON.stringify([settings, pooling]);
    const { models, reveal, directory } = this;
    if (this.isClosed) throw new Error('the sidecar is stopping');
    if (!models.has(name)) this.closeUnused();
    const model =
      models.get(name) ??
      (step.url === undefined
        ? new LocalModel({ model: step.model, pooling, directory })
        : new Endpoint(step, reveal));
    models.delete(name);
    models.set(name, model);
    return model;
  }

  private closeUnused(): void {
    const left = { ...MOST_IDLE };
    for (const [name, model] of [...this.models].reverse()) {
      if (!model.isIdle || left[model instanceof LocalModel ? 'local' : 'endpoints']-- > 0) continue;
      model.close();
      this.models.delete(name);
    }
  }
}
