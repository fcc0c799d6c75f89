import type { ChunkRange } from '../state/staging.ts';
import type { ItemResult } from '../state/work-items.ts';
import type { MapReduceModule } from './module.ts';
import { ResultBuffer } from './result-buffer.ts';
import { RunMerge } from './run-merge.ts';
import { TaskContexts } from './task-context.ts';
import type { TaskHost, TaskOutput } from './task-host.ts';
import { failureFor } from './user-module.ts';

/** Reduces one partition, given as the sorted runs that the mappers staged for it. */
export async function runReduceTask(
  module: MapReduceModule,
  runs: ChunkRange[],
  host: TaskHost,
): Promise<ItemResult<TaskOutput>> {
  if (!module.reduce) throw new Error('The module exports no "reduce" here, though it does on the master');
  const contexts = new TaskContexts(host);
  const results = new ResultBuffer(host);
  const context = contexts.writingTo(results);
  const merge = await RunMerge.open(host, runs);

  async function* valuesOf(key: string): AsyncGenerator<unknown> {
    while (merge.key === key) {
      for (const value of await merge.take()) yield value;
      if (results.isFull) await results.stage();
      if (contexts.isFull) await contexts.stage();
    }
  }

  for (let key = merge.key; key !== undefined; key = merge.key) {
    const values = valuesOf(key);
    try {
      await module.reduce(key, values, context);
    } catch (thrown) {
      throw failureFor('reduce', key, thrown);
    }
    // The reducer may have stopped early, or left a read under way.
    await values.return(undefined);
    while (merge.key === key) await merge.take();
    if (results.isFull) await results.stage();
    if (contexts.isFull) await contexts.stage();
  }
  await results.stage();
  await contexts.stage();
  return {
    output: { spills: [], results: results.chunks },
    statistics: { written: results.written },
    amounts: contexts.amounts,
  };
}
