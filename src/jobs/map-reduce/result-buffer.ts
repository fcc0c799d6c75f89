import { chunksByWeight } from '../../support/batches.ts';
import type { TaskHost } from './task-host.ts';

const CHUNK_BYTES = 256 * 1024;
/** Keeps a chunk to about a thousand results, since one script publishes it. */
const MIN_RESULT_WEIGHT = 256;

/** A result's key, without the prefix, and its value as JSON. */
export type StagedResult = [key: string, json: string];

const weigh = ([key, json]: StagedResult) => Math.max(MIN_RESULT_WEIGHT, key.length + json.length);

/** Collects final results and stages them in chunks. */
export class ResultBuffer {
  readonly chunks: string[] = [];
  written = 0;
  private results: StagedResult[] = [];
  private weight = 0;
  private readonly host: TaskHost;

  constructor(host: TaskHost) {
    this.host = host;
  }

  add(key: string, json: string): void {
    const result: StagedResult = [key, json];
    this.results.push(result);
    this.weight += weigh(result);
    this.written++;
  }

  get isFull(): boolean {
    return this.weight >= 8 * CHUNK_BYTES;
  }

  async stage(): Promise<void> {
    const { results } = this;
    this.results = [];
    this.weight = 0;
    for (const chunk of chunksByWeight(results, weigh, CHUNK_BYTES))
      this.chunks.push(await this.host.stage(JSON.stringify(chunk)));
  }
}
