/** `unknown`: the feed cannot tell a write from a removal. */
export type Op = 'add' | 'delete' | 'unknown';

export type IdChange = [id: string, op: Op];

/** Returns the op of two changes of one id. An announced removal stays announced, as it does in the change map. */
export const mergeOps = (earlier: Op | undefined, later: Op): Op =>
  later === 'add' && earlier && earlier !== 'add' ? 'unknown' : later;

/** The second half of a surrogate pair, which starts no key. It lets related keys share a listener's buffers, and is never stored. */
const RELATED = '\uDC00';

/** It gives no right to delete: a refilled related key must not take its dependents' documents past the brake. */
export const relatedChange = (name: string): IdChange => [RELATED + name, 'add'];

export const relatedNameIn = ([id]: IdChange) => (id[0] === RELATED ? id.slice(1) : undefined);
