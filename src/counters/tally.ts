import { chunks } from '../support/batches.ts';

/** Keeps each write to a few milliseconds of Redis's time. */
const COUNTERS_PER_WRITE = 2000;

/** Sums in memory that have not been written yet. */
export class Tally {
  private sums = new Map<string, number>();

  get size(): number {
    return this.sums.size;
  }

  add(name: string, by: number): void {
    this.sums.set(name, (this.sums.get(name) ?? 0) + by);
  }

  /** Empties the tally into batches of name, amount, name, amount... */
  *take(): Generator<string[]> {
    const sums = [...this.sums];
    this.sums = new Map();
    for (const chunk of chunks(sums, COUNTERS_PER_WRITE))
      yield chunk.flatMap(([name, sum]) => [name, String(sum)]);
  }
}
