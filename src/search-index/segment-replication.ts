import { timings } from '../support/timings.ts';
import { pollUntil, shareRuns } from '../support/waiting.ts';
import type { FlatSettings } from './index-settings.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

const POLL_INTERVAL_MS = 25;

type CopyReply = {
  routing: { primary: boolean };
  segments?: Record<string, { generation: number; num_docs: number; search: boolean }>;
};
type SegmentsReply = { indices?: Record<string, { shards: Record<string, CopyReply[]> }> };

/** One replica. `current_lag` is the age in milliseconds of the oldest refresh that it has not finished copying. */
type LagRow = Record<'shardId' | 'checkpoints_behind' | 'current_lag', string>;

interface ShardCopy {
  segmentNames: Set<string>;
  maxGeneration: number;
}

/** By `[INDEX][SHARD]`. */
type Shards = Map<string, { primary: ShardCopy; replicas: ShardCopy[] }>;

export interface ReplicaWait {
  signal: AbortSignal;
  /** Receives a description of a lagging shard after each poll that finds one. */
  onLag(description: string): void;
}

/** An index on a remote store has this replication type too. */
export const usesSegmentReplication = (settings: FlatSettings) =>
  String(settings['index.replication.type']).toUpperCase() === 'SEGMENT';

function parseCopy({ routing, segments = {} }: CopyReply): ShardCopy {
  // A primary also lists committed segments that a merge has replaced, and a replica those that it has yet to open.
  // A replica never searches a segment that holds only deletes.
  const visible = Object.entries(segments).filter(
    ([, { search, num_docs }]) => search || (!routing.primary && num_docs === 0),
  );
  return {
    segmentNames: new Set(visible.map(([name]) => name)),
    maxGeneration: Math.max(-1, ...visible.map(([, { generation }]) => generation)),
  };
}

/**
 * A replica copies whole refreshes of its primary, and each write, a delete too, goes into a new segment. So the
 * replica has reached the refresh `primary` if it has all of its segments, or a segment that was created later.
 */
const hasReached = (replica: ShardCopy, primary: ShardCopy | undefined) =>
  primary !== undefined &&
  (replica.maxGeneration > primary.maxGeneration || replica.segmentNames.isSupersetOf(primary.segmentNames));

/** Under OpenSearch's segment replication, a refresh returns before the replicas have copied its segments. */
export class SegmentReplication {
  private readonly client: SearchClient;
  private readonly index: string;

  constructor(client: SearchClient, index: string) {
    this.client = client;
    this.index = index;
  }

  /**
   * Resolves once every active replica shows what its primary showed at the call, also while writes continue.
   * It takes two APIs. `_cat/segment_replication` omits a replica until its first copy has begun, and `_segments`
   * lists a segment of deletes shortly before they take effect.
   */
  async waitForReplicas({ signal, onLag }: ReplicaWait): Promise<void> {
    const startedAt = performance.now();
    let initialShards: Shards | undefined;
    const findShardWithoutSegments = async () => {
      const shards = await this.readShards();
      initialShards ??= shards;
      for (const [name, { primary, replicas }] of shards) {
        const targets = [initialShards.get(name)?.primary, primary];
        if (!replicas.every((replica) => targets.some((target) => hasReached(replica, target)))) return name;
      }
      return undefined;
    };
    const findShardWithEarlierCheckpoint = async () => {
      const elapsedMs = Math.floor(performance.now() - startedAt);
      const rows = await this.readLags();
      return rows.find((row) => Number(row.checkpoints_behind) > 0 && Number(row.current_lag) >= elapsedMs)
        ?.shardId;
    };
    for (const findLaggingShard of [findShardWithoutSegments, findShardWithEarlierCheckpoint]) {
      await pollUntil(async () => {
        const shard = await findLaggingShard();
        if (shard)
          onLag(`under segment replication, a replica of the shard ${shard} has not copied the last refresh`);
        return !shard;
      }, signal);
    }
  }

  private readonly readLags = shareRuns(
    () =>
      this.client.json<LagRow[]>({
        method: 'GET',
        path: ['_cat', 'segment_replication', this.index],
        query: { format: 'json', time: 'ms', h: 'shardId,checkpoints_behind,current_lag' },
        timeoutMs: timings.searchMetadataTimeoutMs,
      }),
    POLL_INTERVAL_MS,
  );

  private readonly readShards = shareRuns(async (): Promise<Shards> => {
    const { indices = {} } = await this.client.json<SegmentsReply>({
      method: 'GET',
      path: [this.index, '_segments'],
      timeoutMs: timings.searchMetadataTimeoutMs,
    });
    const shards: Shards = new Map();
    for (const [index, reply] of Object.entries(indices)) {
      for (const [number, copies] of Object.entries(reply.shards)) {
        const name = `[${index}][${number}]`;
        const primary = copies.find(({ routing }) => routing.primary);
        if (!primary) throw SearchError.refused(503, { reason: `the shard ${name} has no active primary` });
        const replicas = copies.filter((copy) => copy !== primary).map(parseCopy);
        shards.set(name, { primary: parseCopy(primary), replicas });
      }
    }
    return shards;
  }, POLL_INTERVAL_MS);
}
