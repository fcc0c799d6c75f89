import type { EmbedTexts, Result, ResultValidator } from '../results.ts';

/** A text that every model accepts. It measures a model's vector size, and tells an outage from a failing text. */
export const PROBE_TEXT = 'test';

/** Returns why an index cannot hold `vector`, as the object of "returns", or undefined if it can. */
export function findVectorDefect(vector: unknown[], dimensions: number | undefined): string | undefined {
  if (dimensions !== undefined && vector.length !== dimensions)
    return `a vector of ${vector.length} dimensions, where ${dimensions} are expected`;
  const isFinite32 = (value: unknown) => typeof value === 'number' && Number.isFinite(Math.fround(value));
  return vector.every(isFinite32) ? undefined : 'a vector with a value that is not a finite 32-bit number';
}

export interface VectorValidator extends ResultValidator {
  /** The size that new vectors must have. It is defined once `prepare` has resolved. */
  readonly dimensions: number | undefined;
}

export interface VectorSizeSources {
  /** The `dimensions` setting of the step. */
  configuredDimensions: number | undefined;
  /** Returns the size in the mapping of the step's field, if the mapping has one yet. */
  readMappedDimensions(): Promise<number | undefined>;
  /** Whether a later step runs user code, which may resize the vector before it is indexed. */
  mayBeResized: boolean;
  embed: EmbedTexts;
}

/**
 * The vector size that an embed step expects: from its settings, else from the index mapping, else from the model.
 * A cached vector never decides it, so a wrong one cannot determine the mapping of a new index.
 */
export class VectorSize {
  private mappedDimensions: number | undefined;
  private measuredDimensions: number | undefined;
  private measurement: Promise<number> | undefined;
  private readonly sources: VectorSizeSources;

  constructor(sources: VectorSizeSources) {
    this.sources = sources;
  }

  /** Returns a validator for one batch. Only its `prepare` may send a request to the model. */
  async createValidator(): Promise<VectorValidator> {
    const { configuredDimensions, readMappedDimensions, mayBeResized } = this.sources;
    const mapped = configuredDimensions ?? this.mappedDimensions ?? (await readMappedDimensions());
    this.mappedDimensions = mapped;
    const validator = {
      dimensions: (mayBeResized ? configuredDimensions : mapped) ?? this.measuredDimensions,
      isValid: (result: string) => !findVectorDefect(JSON.parse(result), validator.dimensions ?? mapped ?? 0),
      prepare: async () => {
        validator.dimensions ??= await this.measureModel();
      },
    };
    return validator;
  }

  /** Forgets the size after an outage, since the index or the model may have been replaced. */
  invalidate(): void {
    this.mappedDimensions = undefined;
    this.measuredDimensions = undefined;
    this.measurement = undefined;
  }

  private measureModel(): Promise<number> {
    this.measurement ??= embedOneText(this.sources.embed, PROBE_TEXT)
      .then((result) => {
        if (typeof result === 'object') throw new Error(result.error);
        this.measuredDimensions = JSON.parse(result).length as number;
        return this.measuredDimensions;
      })
      .catch((error) => {
        this.invalidate();
        throw error;
      });
    return this.measurement;
  }
}

export async function embedOneText(embed: EmbedTexts, text: string): Promise<Result> {
  let response: Result = { error: 'the model returned no vector' };
  await embed([text], (_index, result) => {
    response = result;
  });
  return response;
}
