/** A value as a module sees it. An integer beyond 2^53 is a bigint. */
export type StepValue = string | number | bigint | boolean | null | StepValue[] | StepDocument;

export interface StepDocument {
  [field: string]: StepValue;
}

export interface StepContext {
  /** The entry's key, which is the document's `_id`. */
  readonly id: string;
  /** Aborted when the document's time is up. Pass it to `fetch` and the like. */
  readonly signal: AbortSignal;
}

/**
 * The default export of a `{"module": NAME}` step. It returns the document to index, or null to keep the entry
 * out of the index. If it throws or returns anything else, that document alone fails.
 */
export type StepModule<Input = StepDocument, Output extends object = object> = (
  document: Input,
  context: StepContext,
) => Output | null | Promise<Output | null>;

/** The default export of a `"format": {"module": NAME}`. It gets a value's stored bytes, unpacked, and is otherwise like a step. */
export type FormatModule<Output extends object = object> = StepModule<Buffer, Output>;
