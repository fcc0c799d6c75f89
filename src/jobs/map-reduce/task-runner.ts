import { compileQuery } from '../../document/query/compile.ts';
import type { Grid } from '../../grid-listener/grid.ts';
import type { JobRecord } from '../state/job-record.ts';
import { Staging } from '../state/staging.ts';
import { type ItemResult, WorkItems } from '../state/work-items.ts';
import { unreadableEntry } from './map-task.ts';
import { ModuleThread } from './module-thread.ts';
import type { MapReduceRequest } from './request.ts';
import { asBuffer, type PackedEntry, packEntry, type TaskHost, type TaskOutput } from './task-host.ts';
import type { Task } from './thread-protocol.ts';

/** Runs one job's map and reduce tasks. It holds a connection to the grid and a thread with the module. */
export class TaskRunner {
  private readonly thread: ModuleThread;
  readonly job: JobRecord;
  private readonly request: MapReduceRequest;
  private readonly grid: Grid;

  constructor(job: JobRecord, request: MapReduceRequest, modulePath: string, grid: Grid) {
    this.job = job;
    this.request = request;
    this.grid = grid;
    this.thread = new ModuleThread(modulePath, request.heapMb);
  }

  reduces(signal: AbortSignal): Promise<boolean> {
    return this.run({ name: 'reduces' }, [], signal);
  }

  /** `shuffles` comes from the master, so that a worker with another version of the module cannot lose output. */
  async map(ids: string[], shuffles: boolean, signal: AbortSignal): Promise<ItemResult> {
    const settings = { ...this.request.input.entries, partitions: shuffles ? this.request.partitions : 0 };
    const result = await this.run<ItemResult>({ name: 'map', settings }, ids, signal);
    result.statistics.skipped = ids.length - (result.statistics.read ?? 0);
    return result;
  }

  async reduce(partition: number, signal: AbortSignal): Promise<ItemResult> {
    const runs = (await new WorkItems(this.job).outputs<TaskOutput>('map'))
      .flatMap(({ spills }) => spills)
      .map(({ chunk, offsets }) => ({
        chunk,
        start: offsets[partition] as number,
        end: offsets[partition + 1] as number,
      }))
      .filter(({ start, end }) => start < end);
    return this.run({ name: 'reduce', runs }, [], signal);
  }

  close(): void {
    this.thread.end();
    this.grid.close().catch(() => {});
  }

  private run<T>(task: Task, ids: string[], signal: AbortSignal): Promise<T> {
    const staging = new Staging(this.job);
    const entries = this.entries(ids);
    const host: TaskHost = {
      nextEntries: async () => (await entries.next()).value,
      stage: (bytes) => staging.put(typeof bytes === 'string' ? bytes : asBuffer(bytes)),
      read: (ranges) => staging.read(ranges),
    };
    return this.thread.run(task, host, this.request.itemTimeout, signal);
  }

  private async *entries(ids: string[]): AsyncGenerator<PackedEntry[], undefined> {
    const query = compileQuery(this.request.input.entries.query);
    for await (const readings of this.grid.read(ids.filter((id) => !query.rulesOut(id)))) {
      const entries: PackedEntry[] = [];
      for (const reading of readings) {
        if (reading.state === 'unreadable') throw unreadableEntry(reading.id, reading.reason);
        if (reading.state === 'present') entries.push(packEntry(reading.id, reading.value));
      }
      yield entries;
    }
  }
}
