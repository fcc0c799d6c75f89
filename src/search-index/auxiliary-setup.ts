import { randomUUID } from 'node:crypto';
import { changeAliases } from './aliases.ts';
import { createIndex } from './create-index.ts';
import { describeIndices, isNamed } from './index-facts.ts';
import { IndexRefused } from './index-spec.ts';
import { createSequenceNumberError, hasSequenceNumbers, INTERNAL_INDEX_SETTINGS } from './internal-index.ts';
import type { Mapping } from './mappings.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

const FORMAT = 1;

const SETTINGS = { ...INTERNAL_INDEX_SETTINGS, 'index.auto_expand_replicas': '0-1' };

/** Not the target's name, whose templates, aliases and searches would then reach them. One privilege covers them all. */
export const auxiliaryPrefix = (namespace: string) => `${namespace}-lineage-`;

export interface AuxiliarySpec {
  /** What follows the prefix in its name. */
  suffix: string;
  stamp: { namespace: string; river: string; lineageOf?: string };
  properties: Record<string, Mapping>;
}

/** Makes and removes an index that a river keeps for itself: a lineage index, or its result index. */
export class AuxiliarySetup {
  /** Requests name this and require an alias, so that none can re-create a deleted index. */
  readonly alias: string;
  private readonly name: string;
  private readonly client: SearchClient;
  private readonly spec: AuxiliarySpec;

  constructor(client: SearchClient, spec: AuxiliarySpec) {
    this.client = client;
    this.spec = spec;
    this.name = auxiliaryPrefix(spec.stamp.namespace) + spec.suffix;
    this.alias = `${this.name}-records`;
  }

  async exists(): Promise<boolean> {
    return (await describeIndices(this.client, this.name)).some((facts) => isNamed(facts, this.alias));
  }

  /** Gives its UUID. `beforeChange` rejects if the generation has ended. */
  async ensure(beforeChange: () => Promise<unknown>): Promise<string> {
    const { client, name, alias } = this;
    const { properties } = this.spec;
    for (let attempt = 0; attempt < 3; attempt++) {
      const [facts] = await describeIndices(client, name);
      if (Number(facts?.stamp?.format) > FORMAT)
        throw new IndexRefused(`The index "${name}" is of a newer grid-river`, 'Upgrade this sidecar.');
      if (facts && !hasSequenceNumbers(facts.settings)) throw createSequenceNumberError(name);
      if (facts && Object.keys(properties).some((field) => !facts.mappings.properties?.[field]))
        await client.json({ method: 'PUT', path: [name, '_mapping'], body: { properties } });
      if (facts && isNamed(facts, alias)) return facts.uuid;
      await beforeChange();
      await (facts ? changeAliases(client, [{ add: { index: name, alias } }]) : this.create());
    }
    throw new Error(`the index "${name}" keeps being removed`);
  }

  /** A user who may not touch such indices has made none. */
  async drop(): Promise<void> {
    await this.client.find({ method: 'DELETE', path: [this.name] }).catch((error) => {
      if (!(error instanceof SearchError && error.isDenied)) throw error;
    });
  }

  private async create(): Promise<void> {
    const { stamp, properties } = this.spec;
    const _meta = { grid_river: { format: FORMAT, ...stamp, instance: randomUUID() } };
    try {
      await createIndex(this.client, this.name, {
        settings: SETTINGS,
        mappings: { dynamic: false, properties, _meta },
        aliases: { [this.alias]: {} },
      });
    } catch (error) {
      // Another sidecar may have done the same a moment ago.
      if (!(error instanceof SearchError) || error.type !== 'resource_already_exists_exception') throw error;
    }
  }
}
