import type { CodeInput, CodeResult } from '../document/user-code.ts';

export interface Limits {
  /** For one document, waiting included. */
  documentMs: number;
  /** For the whole process, Node's own share included. */
  memoryMb: number;
}

export const DEFAULT_LIMITS: Limits = { documentMs: 5000, memoryMb: 512 };

/** The most documents that an async module has in hand at once. */
export const CONCURRENCY = 16;
/** Results are sent back at least this often, so that a crash loses few and its cause is among the next. */
export const RESULTS_PER_REPLY = 64;

/** What a process is started with. Without a module it evaluates the JSONata that comes with each request. */
export interface Setup extends Limits {
  moduleUrl: string | undefined;
}

export interface Request {
  inputs: CodeInput[];
  jsonata: string | undefined;
}

/** The first reply answers the start. The last one to a request is `done`, also if some inputs had no turn. */
export interface Reply {
  results: [index: number, result: CodeResult][];
  done: boolean;
  loadError?: string;
}

export const overTime = ({ documentMs }: Limits) => `it ran past the time limit of ${documentMs / 1000} s`;
