import { parseJson } from '../../document/json.ts';
import { chunksByWeight } from '../../support/batches.ts';
import type { MapReduceModule } from './module.ts';
import type { TaskContexts } from './task-context.ts';
import type { Spill, TaskHost } from './task-host.ts';
import { failureFor } from './user-module.ts';

const SPILL_BYTES = 16 * 1024 * 1024;
/** Roughly what the heap spends on a key and on a value, besides their characters. */
const [KEY_OVERHEAD, VALUE_OVERHEAD] = [200, 24];
const LINE_BYTES = 16 * 1024;

/** FNV-1a: the same on every worker. */
function partitionOf(key: string, partitions: number): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return (hash >>> 8) % partitions;
}

async function* parsed(values: string[]): AsyncGenerator<unknown> {
  for (const json of values) yield parseJson(json);
}

/**
 * Groups map output by key, combines it, and stages it as one sorted run for each partition.
 * A run is lines of `"key"<tab>[value,value...]`; a key with many values takes several lines.
 */
export class ShuffleBuffer {
  readonly spills: Spill[] = [];
  bytes = 0;
  private groups = new Map<string, string[]>();
  private weight = 0;
  private readonly host: TaskHost;
  private readonly module: MapReduceModule;
  private readonly contexts: TaskContexts;
  private readonly partitions: number;

  constructor(host: TaskHost, module: MapReduceModule, contexts: TaskContexts, partitions: number) {
    this.host = host;
    this.module = module;
    this.contexts = contexts;
    this.partitions = partitions;
  }

  add(key: string, json: string): void {
    const values = this.groups.get(key);
    if (values) values.push(json);
    else this.groups.set(key, [json]);
    this.weight += json.length + VALUE_OVERHEAD + (values ? 0 : key.length + KEY_OVERHEAD);
  }

  get isFull(): boolean {
    return this.weight >= SPILL_BYTES;
  }

  async stage(): Promise<void> {
    if (this.module.combine) await this.combine();
    const groups = this.take();
    if (groups.size === 0) return;
    const runs = Array.from({ length: this.partitions }, (): string[] => []);
    for (const key of [...groups.keys()].sort()) {
      const run = runs[partitionOf(key, this.partitions)] as string[];
      for (const values of chunksByWeight(groups.get(key) as string[], (json) => json.length + 1, LINE_BYTES))
        run.push(`${JSON.stringify(key)}\t[${values.join()}]\n`);
    }
    const parts = runs.map((lines) => Buffer.from(lines.join('')));
    let end = 0;
    const offsets = [0, ...parts.map(({ length }) => (end += length))];
    this.spills.push({ chunk: await this.host.stage(Buffer.concat(parts)), offsets });
    this.bytes += end;
  }

  private async combine(): Promise<void> {
    const context = this.contexts.writingTo(this);
    for (const [key, values] of this.take()) {
      try {
        await this.module.combine?.(key, parsed(values), context);
      } catch (thrown) {
        throw failureFor('combine', key, thrown);
      }
    }
  }

  private take(): Map<string, string[]> {
    const { groups } = this;
    this.groups = new Map();
    this.weight = 0;
    return groups;
  }
}
