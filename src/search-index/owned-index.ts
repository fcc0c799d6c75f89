import { randomUUID } from 'node:crypto';
import { shareRuns } from '../support/waiting.ts';
import { changeAliases, moves, removal, searchAliases } from './aliases.ts';
import { Auxiliaries, type AuxiliaryFacts } from './auxiliaries.ts';
import { createGeneration } from './create-generation.ts';
import { checkClaim, type IndexOwner, isStampedBy, writeAliasOf } from './index-claim.ts';
import {
  describeIndices,
  fidelityOf,
  type IndexFacts,
  isNamed,
  type SourceFidelity,
  type Stamp,
} from './index-facts.ts';
import { checkSupported, type IndexPlan, planIndex } from './index-plan.ts';
import { IndexRefused, type IndexSpec, WRITE_ALIAS } from './index-spec.ts';
import type { Predecessor } from './inheritance.ts';
import type { LineageIndex } from './lineage-index.ts';
import { RoutedDocuments } from './routed-documents.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';
import { SegmentReplication } from './segment-replication.ts';
import { mapStepFields } from './step-mappings.ts';
import { StoredDocuments } from './stored-documents.ts';
import { type MeasureModel, type VectorSetup, withVectorSetup } from './vector-fields.ts';

const ENSURE_ATTEMPTS = 4;

/** What `ensure` needs to know of the river. */
export interface IndexRole {
  /** Whether users search this generation. Otherwise the public name is left to an older one. */
  serving: boolean;
  /** For a rebuild: what the live generation's document says of the index. */
  liveSpec?: Predecessor['spec'];
  /** Asked before any change, after looking. Rejects if the generation has ended or changed its role; says if a swap is under way. */
  confirm?(): Promise<{ swapping: boolean }>;
  /** The public name was on these other generations, and has been put back. */
  nameRestored?(from: string[]): void;
}

/** The facts of the river's own index, with how far its documents can be compared. */
export interface OwnIndexFacts extends IndexFacts {
  fidelity: SourceFidelity;
}

export type EnsuredFacts = OwnIndexFacts & AuxiliaryFacts;

/**
 * One generation of a target's index. It is written through an alias that only this generation uses, so a
 * write can reach no other index, and none at all once the index or the river is deleted.
 */
export class OwnedIndex {
  readonly writeAlias: string;
  readonly documents: StoredDocuments;
  readonly auxiliaries: Auxiliaries;
  /** Only if it holds more than fingerprints. */
  readonly lineage: LineageIndex | undefined;
  /** Of the index that users search. */
  readonly replication: SegmentReplication;
  readonly client: SearchClient;
  readonly spec: IndexSpec;
  readonly owner: IndexOwner;
  private readonly measure: MeasureModel | undefined;

  constructor(client: SearchClient, spec: IndexSpec, owner: IndexOwner, measure?: MeasureModel) {
    this.client = client;
    this.spec = spec;
    this.owner = owner;
    this.measure = measure;
    this.writeAlias = writeAliasOf(spec.index, owner.generation);
    this.replication = new SegmentReplication(client, spec.index);
    this.auxiliaries = new Auxiliaries(client, spec, owner);
    this.lineage = spec.hasLineage ? this.auxiliaries.lineage : undefined;
    this.documents =
      this.lineage && spec.routing !== undefined
        ? new RoutedDocuments(client, this.writeAlias, spec.ids, this.lineage)
        : new StoredDocuments(client, this.writeAlias, spec.ids);
  }

  /** It only looks. */
  async describe(): Promise<OwnIndexFacts | undefined> {
    return this.ownAmong(await describeIndices(this.client, this.writeAlias));
  }

  /** Finds, adopts or creates the index and its auxiliaries, and has the public name stand for one generation. */
  async ensure(role: IndexRole): Promise<EnsuredFacts> {
    return this.ensureAuxiliaries(await this.ensureDocuments(role), role.confirm);
  }

  /** Without their lineage records, only a search finds the copies that were written last. */
  async ensureAuxiliaries(facts: OwnIndexFacts, confirm?: IndexRole['confirm']): Promise<EnsuredFacts> {
    const beforeChange = async () => {
      await confirm?.();
      await this.documents.refresh();
    };
    return { ...facts, ...(await this.auxiliaries.ensure(facts, beforeChange)) };
  }

  private async ensureDocuments(role: IndexRole): Promise<OwnIndexFacts> {
    for (let attempt = 1; ; attempt++) {
      const named = await describeIndices(this.client, this.spec.index);
      const own = this.ownAmong(named) ?? (await this.describe());
      const repair = own ? this.aliasRepair(own, named, role) : () => this.obtain(role);
      if (own && !repair) return this.checked(own);
      if (attempt > ENSURE_ATTEMPTS) throw new Error(`the aliases of "${this.spec.index}" keep changing`);
      const river = await role.confirm?.();
      // During a swap the name moves on to the next generation.
      if (own && river?.swapping && named.length > 0) return own;
      try {
        await repair?.();
      } catch (error) {
        // Another sidecar may have done the same a moment ago.
        if (attempt === ENSURE_ATTEMPTS || !(error instanceof SearchError) || error.status === undefined)
          throw error;
      }
    }
  }

  /** What the public name stands for now. */
  async publicIndex(): Promise<IndexFacts | undefined> {
    const [facts, ...more] = await describeIndices(this.client, this.spec.index);
    if (more.length === 0 && !facts?.isDataStream) return facts;
    throw new IndexRefused(
      `"${this.spec.index}" is a data stream or an alias of several indices`,
      'Name a single index, or one that does not exist yet.',
    );
  }

  /** Returns the index that a search of the public name reads. Rejects unless it is this one or that of `successor`. */
  async checkSearched(successor?: OwnedIndex): Promise<IndexFacts> {
    const named = await this.describeNamed();
    const [facts] = named;
    if (facts && named.length === 1 && (this.isOwn(facts) || successor?.isOwn(facts))) return facts;
    throw this.misnamed(named);
  }

  private readonly describeNamed = shareRuns(() => describeIndices(this.client, this.spec.index));

  checkClaim(facts: IndexFacts): Promise<void> {
    return checkClaim(this.client, facts, this.spec, this.owner);
  }

  /** How the index would be made now. It rejects a setup that the river cannot honour. */
  async plan({ serving, liveSpec }: IndexRole, vectors?: VectorSetup): Promise<IndexPlan & { name: string }> {
    const facts = serving ? undefined : await this.publicIndex();
    const name = await this.nextName();
    const predecessor = facts && { facts, spec: liveSpec ?? { adopt: true } };
    return { name, ...(await planIndex(this.client, this.spec, name, predecessor, vectors)) };
  }

  async stamp(changes: Partial<Stamp>, facts?: IndexFacts): Promise<void> {
    const { name, mappings, stamp } = facts ?? (await this.describe()) ?? this.gone();
    const body = {
      _meta: { ...(mappings._meta as object), grid_river: this.stampOf({ ...stamp, ...changes }) },
    };
    await this.client.json({ method: 'PUT', path: [name, '_mapping'], body });
  }

  mapStepFields(facts: IndexFacts): Promise<void> {
    return mapStepFields(this.client, this.spec, facts, this.measure);
  }

  /** Ends this generation's right to write. The index stays. */
  async release(): Promise<void> {
    const facts = await this.describe();
    if (facts) await this.client.find({ method: 'DELETE', path: [facts.name, '_alias', this.writeAlias] });
    await this.removeAutoCreated();
  }

  /** Deletes the index, unless users search it. */
  async drop({ evenIfSearched = false } = {}): Promise<void> {
    const facts = await this.describe();
    if (facts && (evenIfSearched || !isNamed(facts, this.spec.index)))
      await this.client.find({ method: 'DELETE', path: [facts.name] });
    await this.release();
  }

  /** `NAME-1`, `NAME-2` and so on, past every number that is taken. */
  async nextName(): Promise<string> {
    const prefix = `${this.spec.index}-`;
    const taken = (await describeIndices(this.client, `${prefix}*`)).flatMap(({ name, aliases }) => [
      name,
      ...Object.keys(aliases),
    ]);
    const numbers = taken.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    return prefix + (Math.max(0, ...numbers.filter((text) => /^\d{1,6}$/.test(text)).map(Number)) + 1);
  }

  private ownAmong(indices: IndexFacts[]): OwnIndexFacts | undefined {
    const own = indices.find((facts) => this.isOwn(facts));
    return own && { ...own, fidelity: fidelityOf(own, this.spec.pipeline) };
  }

  private isOwn({ aliases }: IndexFacts): boolean {
    return Object.hasOwn(aliases, this.writeAlias);
  }

  /** The user may have changed the index since it was claimed. */
  private checked(own: OwnIndexFacts): OwnIndexFacts {
    const { index } = this.spec;
    checkSupported(this.spec, { ...own, aliases: { [index]: own.aliases[index] ?? {} } });
    return own;
  }

  /** Undefined if the aliases are as they should be. */
  private aliasRepair(own: IndexFacts, named: IndexFacts[], role: IndexRole) {
    const { client, spec } = this;
    const others = named.filter(({ name }) => name !== own.name);
    if (!role.serving) {
      // A template's alias reaches each new generation at once, and search would find every document twice.
      const twice = searchAliases(own).filter(([alias]) => others.some((other) => isNamed(other, alias)));
      if (twice.length === 0) return undefined;
      return () =>
        changeAliases(
          client,
          twice.map(([alias]) => removal(own.name, alias)),
        );
    }
    if (named.length === 0)
      return () => changeAliases(client, [{ add: { index: own.name, alias: spec.index } }]);
    if (others.length === 0) return undefined;
    return async () => {
      if (!others.every((other) => isStampedBy(other, this.owner) && other.name !== spec.index))
        throw this.misnamed(named, own.name);
      await changeAliases(
        client,
        others.flatMap((other) => moves(other, own)),
      );
      role.nameRestored?.(others.map(({ name }) => name));
    };
  }

  private misnamed(named: IndexFacts[], own = 'its index'): IndexRefused {
    const found = named.map(({ name }) => `"${name}"`).join(' and ') || 'nothing';
    return new IndexRefused(
      `A search of "${this.spec.index}" reads ${found}, and not only the index that the river keeps in step`,
      `Have the alias "${this.spec.index}" stand for ${own} alone. To go back to an earlier index, use _rollback.`,
    );
  }

  private gone(): never {
    throw new Error(`the index for "${this.spec.index}" is gone`);
  }

  private stampOf(state: Partial<Stamp>): Stamp {
    const { namespace, river } = this.owner;
    return { ...state, format: 1, namespace, river };
  }

  /** Removes an index that has the write alias's name, as a request without `require_alias` may create one. */
  private async removeAutoCreated(): Promise<void> {
    const [facts] = await describeIndices(this.client, this.writeAlias);
    if (facts?.name === this.writeAlias)
      await this.client.find({ method: 'DELETE', path: [this.writeAlias] });
  }

  private async obtain(role: IndexRole): Promise<void> {
    await this.removeAutoCreated();
    const existing = role.serving ? await this.publicIndex() : undefined;
    if (!existing) await this.create(role);
    else if (!this.isOwn(existing)) await this.adopt(existing);
  }

  private async adopt(facts: IndexFacts): Promise<void> {
    await this.checkClaim(facts);
    await this.mapStepFields(facts);
    const instance = facts.stamp?.instance ?? randomUUID();
    await this.stamp(
      { instance, aliasToken: randomUUID(), ...(!isStampedBy(facts, this.owner) && { adopted: true }) },
      facts,
    );
    const earlier = Object.keys(facts.aliases).filter((alias) => WRITE_ALIAS.test(alias));
    await changeAliases(this.client, [
      ...earlier.map((alias) => removal(facts.name, alias)),
      { add: { index: facts.name, alias: this.writeAlias, is_write_index: true } },
    ]);
  }

  private async create(role: IndexRole): Promise<void> {
    const { serving } = role;
    await withVectorSetup(this.spec.vectors, this.measure, async (vectors) => {
      const { name, origin, ...setup } = await this.plan(role, vectors);
      const stamp = this.stampOf({ instance: randomUUID(), ...origin });
      const live = serving ? undefined : await this.publicIndex();
      const { client, spec, writeAlias } = this;
      await createGeneration(client, spec, setup, { name, stamp, writeAlias, serving, live });
    });
  }
}
