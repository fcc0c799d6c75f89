const SLOW_REPLY_MS = 3000;
const SMALLEST_SHARE = 1 / 64;
const SMALLEST_BYTES = 16 * 1024;

export interface BulkLimits {
  bulkSize: number;
  bulkBytes: number;
  bulkThreadLimit: number;
}

/** How much to ask of the search server, within the user's limits: halved when it struggles, then grown back. */
export class Pace {
  private share = 1;
  private acceptedBytes = Infinity;
  private readonly limits: BulkLimits;

  constructor(limits: BulkLimits) {
    this.limits = limits;
  }

  get actions(): number {
    return Math.ceil(this.limits.bulkSize * this.share);
  }

  get bytes(): number {
    return Math.min(this.limits.bulkBytes * this.share, this.acceptedBytes);
  }

  get requests(): number {
    return Math.ceil(this.limits.bulkThreadLimit * Math.min(1, this.share * 2));
  }

  struggled(): void {
    this.share = Math.max(SMALLEST_SHARE, this.share / 2);
  }

  answered(tookMs: number): void {
    if (tookMs > SLOW_REPLY_MS) this.struggled();
    else this.share = Math.min(1, this.share * 1.25);
  }

  /** A size limit on the way does not lift by itself, so this one does not grow back. */
  tooLarge(bytes: number): void {
    this.acceptedBytes = Math.max(SMALLEST_BYTES, Math.min(this.acceptedBytes, bytes / 2));
  }
}
