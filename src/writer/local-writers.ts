import type { ChangeMap } from '../change-map/change-map.ts';
import type { Partitions } from '../change-map/partitions.ts';
import type { Writer } from './writer.ts';

/** Those of a target's writers that run on this sidecar. */
export class LocalWriters {
  /** Whether this sidecar has written to the target at any time. */
  hasServed = false;
  private readonly writers = new Map<ChangeMap, Writer>();
  private readonly partitions: Partitions;

  constructor(partitions: Partitions) {
    this.partitions = partitions;
  }

  /** About how large the target's documents are, if a writer here has sent any. */
  get documentBytes(): number | undefined {
    return this.writers.values().next().value?.documentBytes;
  }

  add(map: ChangeMap, writer: Writer): void {
    this.writers.set(map, writer);
    this.hasServed = true;
  }

  remove(map: ChangeMap): void {
    this.writers.delete(map);
  }

  /**
   * Hands ids that a reconcile found to their writers: directly to one on this sidecar, else through the map.
   * `load`: the index is known to lack them.
   */
  async write(ids: string[], op: 'add' | 'load', signal: AbortSignal): Promise<void> {
    const { partitions, writers } = this;
    await Promise.all(
      partitions.split(ids, String).map(async ([map, group]) => {
        for (let at = 0; at < group.length;) {
          const batch = group.slice(at, at + (writers.get(map)?.directSize ?? group.length));
          at += batch.length;
          signal.throwIfAborted();
          if (!(await writers.get(map)?.writeDirectly(batch, op === 'load')))
            await partitions.markScanned(op, batch, signal);
        }
      }),
    );
  }
}
