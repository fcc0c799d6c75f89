import { type Cluster, type Redis, ReplyError } from 'ioredis';
import type { RedisLink } from '../../redis/link.ts';
import type { ScanCursor } from '../grid.ts';
import { ScanCheckpoint } from '../scan-checkpoint.ts';
import type { KeyPatterns } from './key-patterns.ts';
import { idOfKey } from './key-text.ts';

const SCAN_COUNT = 1000;

/** Each server process orders its keys by a seed of its own, and this names the process. Empty if INFO is refused. */
async function runIdOf(node: Redis | Cluster): Promise<string> {
  const info = await node.info('server').catch((error) => {
    if (error instanceof ReplyError) return '';
    throw error;
  });
  return /^run_id:(\w+)/m.exec(info)?.[1] ?? '';
}

/** Sidecars may know a lone server by different addresses. */
function layoutOf({ mode, endpoint, topology }: RedisLink): unknown[] {
  return ['redis', endpoint.clusterDb ?? endpoint.db, mode === 'standalone' ? [] : topology.primaries];
}

/** Scans one primary after another. Progress is a primary's number, its run id and the cursor of its last reply. */
export async function* scanIds(
  link: RedisLink,
  patterns: KeyPatterns,
  cursor?: ScanCursor,
): AsyncGenerator<string[]> {
  const match = patterns.globs.length === 1 ? ['MATCH', patterns.globs[0] as string] : [];
  // The link may not have seen yet that slots have moved.
  if (cursor?.position) await link.confirm();
  const checkpoint = cursor && new ScanCheckpoint(cursor, layoutOf(link));
  const [first = 0, savedRunId, saved] = checkpoint?.resumesAt?.split(':') ?? [];
  for (const [number, primary] of link.topology.primaries.entries()) {
    if (number < Number(first)) continue;
    const node = link.mode === 'cluster' ? await link.dial(primary) : link.client;
    try {
      const runId = checkpoint && (await runIdOf(node));
      // Undefined before a primary's first page, and '0' after its last.
      let next = number === Number(first) && runId === savedRunId ? saved : undefined;
      while (next !== '0') {
        const reply = await node.callBuffer('scan', next ?? '0', ...match, 'COUNT', SCAN_COUNT);
        const [after, keys] = reply as [Buffer, Buffer[]];
        next = after.toString();
        checkpoint?.save(`${number}:${runId}:${next}`);
        yield keys.map(idOfKey).filter((id) => patterns.wants(id));
      }
    } finally {
      if (node !== link.client) node.disconnect();
    }
  }
  await link.confirm();
}
