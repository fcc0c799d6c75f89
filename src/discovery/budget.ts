const MOST_KEYS = 1_000_000;
const [SCAN_MS, READ_MS] = [10_000, 10_000];
const [MOST_BYTES, BYTES_PER_FAMILY] = [16 * 2 ** 20, 2 * 2 ** 20];
/** Each family gets this much of a sample, however much the earlier ones took. */
const LEAST_BYTES = 32 * 1024;

/** What one discovery may ask of a grid. */
export class Budget {
  private bytes = 0;
  private readUntil = Infinity;
  readonly signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.signal = signal;
  }

  /** Gives whether the scan came to its end. */
  async scan(pages: AsyncIterable<string[]>, visit: (key: string) => void): Promise<boolean> {
    const until = performance.now() + SCAN_MS;
    let keys = 0;
    try {
      for await (const page of pages) {
        this.signal.throwIfAborted();
        for (const key of page) visit(key);
        keys += page.length;
        if (keys > MOST_KEYS || performance.now() > until) return false;
      }
      return true;
    } finally {
      this.readUntil = performance.now() + READ_MS;
    }
  }

  get bytesForSample(): number {
    this.signal.throwIfAborted();
    return this.bytes < MOST_BYTES && performance.now() < this.readUntil ? BYTES_PER_FAMILY : LEAST_BYTES;
  }

  spend(bytes: number): void {
    this.bytes += bytes;
  }
}
