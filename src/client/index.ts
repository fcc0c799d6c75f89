export { RiverError } from './error.ts';
export type { RiverClientOptions } from './options.ts';
export { type CallOptions, RiverClient } from './river-client.ts';
export type {
  Change,
  ChangesReply,
  EmbedReply,
  Explanation,
  FailureList,
  FlushReply,
  RiverEvent,
  RiverHistory,
  RiverStatus,
} from './types.ts';
