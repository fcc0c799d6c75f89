import { type ErrorCause, SearchError } from './search-error.ts';
import type { SearchRequest } from './search-node.ts';

interface ShardedReply {
  _shards?: { total: number; successful: number; failed: number; failures?: { reason: ErrorCause }[] };
  timed_out?: boolean;
  docs?: { error?: ErrorCause }[];
}

function findShardError({ _shards, timed_out }: ShardedReply, minSuccessful: number): ErrorCause | undefined {
  if (timed_out) return { reason: 'the search timed out on a shard' };
  if (!_shards || (_shards.failed === 0 && _shards.successful >= minSuccessful)) return undefined;
  return (
    _shards.failures?.[0]?.reason ?? {
      reason: `only ${_shards.successful} of ${_shards.total} shards responded`,
    }
  );
}

function findError({ path }: SearchRequest, reply: ShardedReply): ErrorCause | undefined {
  if (path.includes('_mget')) return reply.docs?.find(({ error }) => error)?.error;
  // A shard without an active copy is missing from `successful`, but does not always count as `failed`.
  if (path.includes('_search') || path.includes('_count'))
    return findShardError(reply, reply._shards?.total ?? 0);
  // The `total` of a refresh includes unassigned replicas. `readShardHistories` detects a missing primary.
  if (path.includes('_refresh') || path.includes('_segments')) return findShardError(reply, 1);
  return undefined;
}

/**
 * Returns `reply`, or throws a SearchError with status 503 if it lacks the result of a shard. The server sends such a
 * reply with status 200, and its caller would take the shard's documents for absent.
 */
export function rejectPartialReply<T>(request: SearchRequest, reply: T): T {
  const cause = findError(request, reply as ShardedReply);
  if (cause) throw SearchError.refused(503, cause);
  return reply;
}
