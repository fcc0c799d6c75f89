import { parseDuration } from '../support/settings.ts';
import { timings } from '../support/timings.ts';
import type { FlatSettings } from './index-settings.ts';
import type { IndexSetup } from './index-templates.ts';
import { leavesOf } from './mappings.ts';
import type { SearchClient } from './search-client.ts';

/** The part of a stamp that reconciles keep up to date. */
export interface StampedState {
  /** The source that the last complete reconcile compared it with; none until the first load has ended. */
  source?: string;
  /** Deletes are held. It is here too, so that a hold outlives the state store. */
  holding?: true;
}

/** Kept in the mapping's `_meta.grid_river`. A stored stamp may have only the first three keys and `source`. */
export interface Stamp extends StampedState {
  format: 1;
  namespace: string;
  river: string;
  /** Random. It stands in for the UUID where the server shows none. */
  instance?: string;
  /** Random. It is replaced before a write alias is added to the existing index, so a restored alias is a gap. */
  aliasToken?: string;
  /** Only of a lineage index: the target that it serves. */
  lineageOf?: string;
  /** Whether the user set up this index, or the one that it was rebuilt from. */
  adopted?: boolean;
  /** What was declared for it when the river made it. The rest was guessed by the server, or set by hand. */
  settings?: FlatSettings;
  mappings?: Declaration;
}

/** The names of the parts of a mapping that a river document or a template gave. */
export type Declaration = Record<'fields' | 'parameters' | 'templates', string[]>;

/** How much of a document the index gives back as it was sent. */
export interface SourceFidelity {
  /** Nothing can be relied on. */
  presenceOnly: boolean;
  /** These may be left out, or spelled differently. */
  vectorFields: string[];
  /** They are made anew from the index, and may have other values than were sent. */
  rebuildsVectors: boolean;
  /** They tell what the sources cannot. */
  fingerprints?: {
    basis: string;
    recordsOf(ids: string[]): Promise<Map<string, { version: number; fingerprint?: string }>>;
  };
}

export interface IndexFacts extends IndexSetup {
  name: string;
  uuid: string;
  stamp: Stamp | undefined;
  isDataStream: boolean;
  hasSeveralShards: boolean;
  /** How long after an unanswered request its ids are read again: past any tombstone that could stop it. */
  recheckMs: number;
}

type Description = IndexSetup & { data_stream?: string };

export const VECTOR_TYPES = ['dense_vector', 'sparse_vector', 'rank_vectors', 'knn_vector'];
/** Other values of `index.mode`, such as `logsdb` and `columnar`, rebuild `_source` from the indexed fields. */
const SOURCE_PRESERVING_MODES = ['standard', 'lookup', 'vectordb_document'];
const DEFAULT_TOMBSTONE_MS = 60_000;

function altersSource({ mappings, settings }: IndexSetup): boolean {
  const source = (mappings._source ?? {}) as Record<string, unknown>;
  const pipelines = [settings['index.default_pipeline'], settings['index.final_pipeline']];
  const mode = String(source.mode ?? settings['index.mapping.source.mode'] ?? 'stored');
  return (
    pipelines.some((name) => name !== undefined && name !== '_none') ||
    source.enabled === false ||
    'includes' in source ||
    'excludes' in source ||
    mode.toLowerCase() !== 'stored' ||
    !SOURCE_PRESERVING_MODES.includes(String(settings['index.mode'] ?? 'standard').toLowerCase()) ||
    settings['index.derived_source.enabled'] === 'true' ||
    leavesOf(mappings).some(([, { type }]) => type === 'semantic_text')
  );
}

/** `pipeline` is the ingest pipeline that the river's requests name. */
export function fidelityOf(setup: IndexSetup, pipeline: string | undefined): SourceFidelity {
  return {
    presenceOnly: pipeline !== undefined || altersSource(setup),
    vectorFields: leavesOf(setup.mappings).flatMap(([path, { type = '' }]) =>
      VECTOR_TYPES.includes(type) ? path : [],
    ),
    rebuildsVectors: setup.settings['index.knn.derived_source.enabled'] === 'true',
  };
}

/** Elasticsearch Serverless shows no UUID. */
export const identityOf = (name: string, uuid: unknown, stamp: Pick<Stamp, 'instance'> | undefined) =>
  String(uuid ?? `${name}/${stamp?.instance}`);

/** The indices that a name, alias or pattern stands for. */
export async function describeIndices(client: SearchClient, target: string): Promise<IndexFacts[]> {
  const reply = await client.find<Record<string, Description>>({
    method: 'GET',
    path: [target],
    query: { flat_settings: true, expand_wildcards: 'open,closed' },
    timeoutMs: timings.searchMetadataTimeoutMs,
  });
  return Object.entries(reply ?? {}).map(([name, { aliases, mappings, settings = {}, data_stream }]) => {
    const stamp = (mappings._meta as { grid_river?: Stamp } | undefined)?.grid_river;
    return {
      name,
      uuid: identityOf(name, settings['index.uuid'], stamp),
      aliases,
      mappings,
      settings,
      stamp,
      isDataStream: data_stream !== undefined,
      hasSeveralShards: settings['index.number_of_shards'] !== '1',
      recheckMs:
        timings.searchRequestTimeoutMs +
        (parseDuration(String(settings['index.gc_deletes'])) ?? DEFAULT_TOMBSTONE_MS),
    };
  });
}

/** Whether a search of that name reads the index. */
export const isNamed = ({ name, aliases }: Pick<IndexFacts, 'name' | 'aliases'>, publicName: string) =>
  name === publicName || Object.hasOwn(aliases, publicName);
