/** A step that runs the user's own code, and so never runs in the sidecar's main thread. */
export type CodeStep = { jsonata: string } | { module: string };

export interface CodeInput {
  id: string;
  json: string;
  /** `json` is a string of base64, and the module gets those bytes. */
  isBytes?: boolean;
}

/** The new document as the text of a JSON object, null if the step dropped it, or why the step failed on it. */
export type CodeResult = string | null | { error: string };

/** Gives a result for each input, in order. It rejects only for an outage, with a ProblemError. */
export type RunCode = (inputs: CodeInput[]) => Promise<CodeResult[]>;

export interface UserCodeRunner {
  /** Starts nothing and holds nothing until the function is called. */
  runnerFor(step: CodeStep): RunCode;
  /** Of a module's file as it is now. Throws a ProblemError if there is none. */
  digestOf(module: string): string;
}
