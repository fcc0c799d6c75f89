import { unpack } from '../../document/formats/compression.ts';
import { messageOf } from '../../support/problem.ts';
import type { ItemResult } from '../state/work-items.ts';
import { type EntrySettings, entryDecoder, FILTERED } from './entry-value.ts';
import type { MapReduceModule } from './module.ts';
import { ResultBuffer } from './result-buffer.ts';
import { ShuffleBuffer } from './shuffle-buffer.ts';
import { TaskContexts } from './task-context.ts';
import { type PackedEntry, type TaskHost, type TaskOutput, unpackValue } from './task-host.ts';
import { failureFor } from './user-module.ts';

export interface MapSettings extends EntrySettings {
  /** 0 for a map-only job, whose writes are its results. */
  partitions: number;
}

export function unreadableEntry(id: string, reason: string): Error {
  return new Error(
    `The entry ${JSON.stringify(id)} cannot be read: ${reason}. Mend it, set the input's "format", or leave it out with "exclude" or a "query" on its key.`,
  );
}

export async function runMapTask(
  module: MapReduceModule,
  settings: MapSettings,
  host: TaskHost,
): Promise<ItemResult<TaskOutput>> {
  const contexts = new TaskContexts(host);
  const shuffle = new ShuffleBuffer(host, module, contexts, settings.partitions);
  const results = new ResultBuffer(host);
  const sink = settings.partitions > 0 ? shuffle : results;
  const context = contexts.writingTo(sink);
  const decode = entryDecoder(settings);
  let read = 0;

  function valueOfEntry(entry: PackedEntry): unknown {
    try {
      return decode(entry[0], unpack(unpackValue(entry), settings.compression));
    } catch (error) {
      throw unreadableEntry(entry[0], messageOf(error));
    }
  }

  for (let entries = await host.nextEntries(); entries; entries = await host.nextEntries()) {
    for (const entry of entries) {
      const value = valueOfEntry(entry);
      if (value === FILTERED) continue;
      try {
        await module.map(entry[0], value, context);
      } catch (thrown) {
        throw failureFor('map', entry[0], thrown);
      }
      read++;
      if (sink.isFull) await sink.stage();
      if (contexts.isFull) await contexts.stage();
    }
  }
  await sink.stage();
  await contexts.stage();
  return {
    output: { spills: shuffle.spills, results: results.chunks },
    statistics: { read, shuffleBytes: shuffle.bytes, written: results.written },
    amounts: contexts.amounts,
  };
}
