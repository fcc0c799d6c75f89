export interface JobContext {
  /** `key` is text (a number is turned into text), and `value` anything that JSON can hold. */
  write(key: string | number | bigint | boolean, value?: unknown): void;
  increment(counter: string, by?: number): void;
}

export type Reducer<Value> = (key: string, values: AsyncIterable<Value>, context: JobContext) => unknown;

/** What a map-reduce module exports. */
export interface MapReduceModule<Entry = unknown, Value = unknown> {
  map(key: string, value: Entry, context: JobContext): unknown;
  /** Sees some of a key's values, on the worker that mapped them. */
  combine?: Reducer<Value>;
  reduce?: Reducer<Value>;
}
