import { chunksByWeight } from '../support/batches.ts';
import { timings } from '../support/timings.ts';
import { pause, shareRuns } from '../support/waiting.ts';
import { type IndexFacts, identityOf, isNamed, type Stamp } from './index-facts.ts';
import type { SearchClient } from './search-client.ts';
import { readShardHistories } from './shard-history.ts';

/** Within the server's 4 KB limit on a request line, with commas escaped. */
const PATH_BYTES = 3000;
const GATHER_MS = 20;
const WANTED = '*.aliases,*.settings.index.uuid,*.mappings._meta.grid_river.instance';

type Sighting = Pick<IndexFacts, 'name' | 'uuid' | 'aliases'>;
type Reply = Record<
  string,
  {
    aliases?: IndexFacts['aliases'];
    settings?: { index?: { uuid?: string } };
    mappings?: { _meta?: { grid_river?: Stamp } };
  }
>;

/** Calls `read` for each chunk of `names` that fits a request line, and merges the results by index name. */
async function readInChunks<T>(
  names: Set<string>,
  read: (names: string[]) => Promise<Iterable<[string, T]>>,
): Promise<Map<string, T>> {
  const results = new Map<string, T>();
  for (const chunk of chunksByWeight(names, (name) => encodeURIComponent(name).length + 3, PATH_BYTES)) {
    // One index's block or privileges can fail the request. Each river then checks its own index.
    for (const [name, result] of await read(chunk).catch(() => [])) results.set(name, result);
  }
  return results;
}

/** Answers the routine "is my index still there, and is it what users search?" of all rivers with shared requests. */
export class IndexWatch {
  private asked = new Set<string>();
  private historyNames = new Set<string>();
  private readonly client: SearchClient;

  constructor(client: SearchClient) {
    this.client = client;
  }

  /**
   * Whether each of the names stands for the index with this UUID, and for no other. With `historyDigest`, that index
   * must also be open and have those shard histories.
   */
  async isUnchanged(uuid: string, names: string[], historyDigest?: string): Promise<boolean> {
    for (const name of names) this.asked.add(name);
    if (historyDigest !== undefined) this.historyNames.add(names[0] as string);
    const { indices, histories } = await this.lookUp();
    return names.every((name) => {
      const [index, ...others] = indices.filter((candidate) => isNamed(candidate, name));
      if (index?.uuid !== uuid || others.length > 0) return false;
      return historyDigest === undefined || histories.get(index.name)?.digest === historyDigest;
    });
  }

  private readonly lookUp = shareRuns(async () => {
    const { asked, historyNames } = this;
    this.asked = new Set();
    this.historyNames = new Set();
    const [indices, histories] = await Promise.all([
      readInChunks(asked, (names) => this.readIndices(names)),
      readInChunks(historyNames, (names) =>
        readShardHistories(this.client, names, {
          query: { ignore_unavailable: true },
          timeoutMs: timings.searchMetadataTimeoutMs,
        }),
      ),
    ]);
    // Those who ask a moment later then share the next request.
    await pause(GATHER_MS);
    return { indices: [...indices.values()], histories };
  });

  private async readIndices(names: string[]): Promise<[string, Sighting][]> {
    const reply = await this.client.json<Reply>({
      method: 'GET',
      path: [names.join()],
      query: { ignore_unavailable: true, filter_path: WANTED },
      timeoutMs: timings.searchMetadataTimeoutMs,
    });
    return Object.entries(reply).map(([name, { aliases = {}, settings, mappings }]) => [
      name,
      { name, aliases, uuid: identityOf(name, settings?.index?.uuid, mappings?._meta?.grid_river) },
    ]);
  }
}
