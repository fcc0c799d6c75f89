import { hash } from 'node:crypto';
import { messageOf, ProblemError } from '../support/problem.ts';
import { pause } from '../support/waiting.ts';
import type { AuxiliaryFacts } from './auxiliaries.ts';
import type { IndexFacts } from './index-facts.ts';
import type { SearchClient, SearchRequest } from './search-client.ts';
import { SearchError } from './search-error.ts';

/** A primary is briefly inactive while its index is created or opened, and during a failover. */
const PRIMARY_START = { retries: 4, delayMs: 250 };
/** Elasticsearch Serverless has no statistics API. */
const API_UNAVAILABLE_STATUS = 410;
const STATS_FILTER = ['routing.state', 'routing.primary', 'commit.user_data.history_uuid']
  .map((field) => `indices.*.shards.*.${field}`)
  .join();

interface ShardCopy {
  routing: { state: string; primary: boolean };
  commit?: { user_data?: { history_uuid?: string } };
}

type StatsReply = { indices?: Record<string, { shards: Record<string, ShardCopy[]> }> };

/**
 * The state of an index's active primaries. The server assigns a shard a new `history_uuid` when an empty or stale
 * primary is allocated or a snapshot is restored, and keeps it through restarts, relocations and failovers.
 */
export interface ShardHistory {
  /** Of the `history_uuid` of each active primary. */
  digest: string;
  primaryCount: number;
  /** False while a primary is closing, as at the end of a relocation: it is still active, and reports no commit. */
  hasAllUuids: boolean;
}

/** `historyDigests` is empty if the server does not report shard histories. */
export interface HistoryMetadata {
  /** By alias: the write alias first, then those of the auxiliary indices. */
  historyDigests: Record<string, string>;
  historyWarning?: string;
}

const isActivePrimary = ({ routing }: ShardCopy) =>
  routing.primary && ['STARTED', 'RELOCATING'].includes(routing.state);

/** Returns the history of each open index among `names` that has a shard copy, by the index's own name. */
export async function readShardHistories(
  client: SearchClient,
  names: string[],
  { query, timeoutMs }: Pick<SearchRequest, 'query' | 'timeoutMs'> = {},
): Promise<Map<string, ShardHistory>> {
  const { indices = {} } = await client.json<StatsReply>({
    method: 'GET',
    // Every metric includes the commit data, and `flush` only reads counters.
    path: [names.join(), '_stats', 'flush'],
    query: { level: 'shards', filter_path: STATS_FILTER, ...query },
    timeoutMs,
  });
  return new Map(
    Object.entries(indices).map(([name, { shards }]) => {
      const uuids = Object.values(shards).flatMap((copies) => {
        const primary = copies.find(isActivePrimary);
        return primary ? [primary.commit?.user_data?.history_uuid] : [];
      });
      const digest = hash('sha1', uuids.join(), 'base64url');
      return [name, { digest, primaryCount: uuids.length, hasAllUuids: !uuids.includes(undefined) }];
    }),
  );
}

/** Throws if the index behind `alias` is closed, or has fewer than `shardCount` active primaries. */
async function readHistoryDigest(client: SearchClient, alias: string, shardCount: number): Promise<string> {
  for (let attempt = 0; ; attempt++) {
    const [history] = (await readShardHistories(client, [alias])).values();
    const primaryCount = history?.primaryCount ?? 0;
    const isLastAttempt = attempt === PRIMARY_START.retries;
    if (history && primaryCount >= shardCount && (history.hasAllUuids || isLastAttempt))
      return history.digest;
    if (isLastAttempt) {
      throw new ProblemError(
        `The index behind "${alias}" is red: ${primaryCount} of its ${shardCount} primary shards are active`,
        'Start the node that holds the missing shard; GET /_cluster/allocation/explain names the cause. If the shard is lost, allocate an empty primary or restore a snapshot, and the river reconciles the index.',
      );
    }
    await pause(PRIMARY_START.delayMs);
  }
}

/** Reads the histories of a target's index and its auxiliary indices. Throws if one of them is closed or red. */
export async function readTargetHistories(
  client: SearchClient,
  writeAlias: string,
  { name, settings, auxiliaryUuids }: IndexFacts & AuxiliaryFacts,
): Promise<HistoryMetadata> {
  const readEntry = async (alias: string, shardCount: number) =>
    [alias, await readHistoryDigest(client, alias, shardCount)] as const;
  try {
    const entries = await Promise.all([
      readEntry(writeAlias, Number(settings['index.number_of_shards'] ?? 1)),
      ...Object.keys(auxiliaryUuids).map((alias) => readEntry(alias, 1)),
    ]);
    return { historyDigests: Object.fromEntries(entries) };
  } catch (error) {
    if (!(error instanceof SearchError)) throw error;
    if (error.status === API_UNAVAILABLE_STATUS) return { historyDigests: {} };
    if (!error.isDenied) throw error;
    const historyWarning = `The shard statistics of "${name}" cannot be read, so only a scheduled reconcile finds a lost shard or a restored snapshot. Grant the user indices:monitor/stats. ${messageOf(error)}`;
    return { historyDigests: {}, historyWarning };
  }
}
