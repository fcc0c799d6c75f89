/** A call that a sidecar refused, or that none answered. */
export class RiverError extends Error {
  override readonly name = 'RiverError';
  /** The HTTP status; undefined if there was no answer. */
  readonly status: number | undefined;
  /** The sidecar's word, such as `flush_incomplete`, or else `timeout`, `no_answer` or `unexpected_reply`. */
  readonly type: string;
  /** What is wrong and how to fix it. */
  readonly reason: string;

  constructor(status: number | undefined, type: string, reason: string) {
    super(reason);
    this.status = status;
    this.type = type;
    this.reason = reason;
  }
}
