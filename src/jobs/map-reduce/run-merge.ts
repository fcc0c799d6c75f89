import { parseJson } from '../../document/json.ts';
import type { ChunkRange } from '../state/staging.ts';
import { asBuffer, type TaskHost } from './task-host.ts';

/** Shared by all runs, so that more input means smaller reads rather than more memory. */
const READ_AHEAD_BYTES = 2 * 1024 * 1024;
const [MIN_READ, MAX_READ] = [512, 256 * 1024];
const [TAB, NEWLINE] = [9, 10];

interface Run {
  order: number;
  unfetched: ChunkRange;
  buffer: Buffer;
  at: number;
  /** Of the line whose values come next. */
  key: string;
}

const precedes = (a: Run, b: Run) => (a.key === b.key ? a.order < b.order : a.key < b.key);

/** Reads sorted runs as one sequence of lines, ordered by key and then by run. */
export class RunMerge {
  private readonly heap: Run[];
  private readonly readBytes: number;
  private readonly host: TaskHost;

  private constructor(host: TaskHost, ranges: ChunkRange[]) {
    this.host = host;
    this.heap = ranges.map((range, order) => ({
      order,
      unfetched: range,
      buffer: Buffer.alloc(0),
      at: 0,
      key: '',
    }));
    this.readBytes = Math.min(MAX_READ, Math.max(MIN_READ, Math.floor(READ_AHEAD_BYTES / ranges.length)));
  }

  /** No range may be empty. */
  static async open(host: TaskHost, ranges: ChunkRange[]): Promise<RunMerge> {
    const merge = new RunMerge(host, ranges);
    for (const run of merge.heap) run.key = JSON.parse(await merge.readUpTo(run, TAB));
    merge.heap.sort((a, b) => (precedes(a, b) ? -1 : 1));
    return merge;
  }

  /** The next line's key; undefined at the end. */
  get key(): string | undefined {
    return this.heap[0]?.key;
  }

  /** The next line's values. */
  async take(): Promise<unknown[]> {
    const run = this.heap[0] as Run;
    const values = parseJson(await this.readUpTo(run, NEWLINE)) as unknown[];
    if (run.at < run.buffer.length || run.unfetched.start < run.unfetched.end) {
      run.key = JSON.parse(await this.readUpTo(run, TAB));
      this.sink(run);
    } else {
      const last = this.heap.pop() as Run;
      if (last !== run) this.sink(last);
    }
    return values;
  }

  /** Puts a run at the top of the heap and lets it sink to its place. */
  private sink(run: Run): void {
    const { heap } = this;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1] as Run, heap[child] as Run)) child++;
      if (precedes(run, heap[child] as Run)) break;
      heap[at] = heap[child] as Run;
      at = child;
    }
    heap[at] = run;
  }

  private async readUpTo(run: Run, delimiter: number): Promise<string> {
    for (;;) {
      const end = run.buffer.indexOf(delimiter, run.at);
      if (end >= 0) {
        const text = run.buffer.toString('utf8', run.at, end);
        run.at = end + 1;
        return text;
      }
      await this.refill(run);
    }
  }

  /** Runs drain at about the same pace, so one trip to Redis also tops up all that are low. */
  private async refill(starved: Run): Promise<void> {
    const unread = (run: Run) => run.buffer.length - run.at;
    const isLow = (run: Run) => unread(run) < this.readBytes / 2 && run.unfetched.start < run.unfetched.end;
    const runs = this.heap.filter((run) => run === starved || isLow(run));
    const ranges = runs.map((run) => {
      const { chunk, start, end } = run.unfetched;
      // Doubling gets a line that is longer than the buffer in few trips.
      run.unfetched.start = Math.min(end, start + Math.max(this.readBytes - unread(run), unread(run)));
      return { chunk, start, end: run.unfetched.start };
    });
    let bytes = asBuffer(await this.host.read(ranges));
    for (const [index, run] of runs.entries()) {
      const { start, end } = ranges[index] as ChunkRange;
      run.buffer = Buffer.concat([run.buffer.subarray(run.at), bytes.subarray(0, end - start)]);
      run.at = 0;
      bytes = bytes.subarray(end - start);
    }
  }
}
