// Only its types are imported. The compiler writes an inferred type out in full, so the declarations of this file
// follow the server's definitions and yet import nothing, not even zod.
import type { z } from 'zod';
import type * as replies from '../replies/index.ts';
import type * as changes from '../river/sync/changes.ts';

declare function spelledOut<T>(): { [Key in keyof T]: T[Key] };

const types = () => ({
  change: spelledOut<changes.Change>(),
  changesReply: spelledOut<z.output<typeof replies.changesReply>>(),
  embedReply: spelledOut<z.output<typeof replies.embedReply>>(),
  errorReply: spelledOut<replies.ErrorReply>(),
  explanation: spelledOut<replies.Explanation>(),
  failureList: spelledOut<replies.FailureList>(),
  flushReply: spelledOut<z.output<typeof replies.flushReply>>(),
  riverHistory: spelledOut<replies.RiverHistory>(),
  riverStatus: spelledOut<replies.RiverStatus>(),
});
type Types = ReturnType<typeof types>;

export type Change = Types['change'];
export type ChangesReply = Types['changesReply'];
export type EmbedReply = Types['embedReply'];
export type ErrorReply = Types['errorReply'];
export type Explanation = Types['explanation'];
export type FailureList = Types['failureList'];
export type FlushReply = Types['flushReply'];
export type RiverHistory = Types['riverHistory'];
export type RiverEvent = RiverHistory['events'][number];
export type RiverStatus = Types['riverStatus'];
