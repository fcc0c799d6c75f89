import { messageOf } from '../support/problem.ts';
import type { AuxiliarySetup } from './auxiliary-setup.ts';
import { readBasis } from './fingerprints.ts';
import type { IndexOwner } from './index-claim.ts';
import type { IndexFacts, SourceFidelity } from './index-facts.ts';
import type { IndexSpec } from './index-spec.ts';
import { LineageIndex, lineageSetup } from './lineage-index.ts';
import { resultSetup } from './result-index.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';

type Described = IndexFacts & { fidelity: SourceFidelity };

export interface AuxiliaryFacts {
  fidelity: SourceFidelity;
  /** The UUID of each index in use, by its alias. */
  auxiliaryUuids: Record<string, string>;
  /** Why an index that needs fingerprints has none. */
  warning?: string;
}

const mayAlter = ({ presenceOnly, vectorFields }: SourceFidelity) => presenceOnly || vectorFields.length > 0;

/** Fingerprints are optional: if the server refuses their privileges or their index, the target runs without them. */
const isRefusal = (error: unknown) =>
  error instanceof SearchError && (error.isDenied || error.status === 400);

/** The indices that a target keeps beside its own, as far as its river document and its mapping call for them. */
export class Auxiliaries {
  readonly lineageSetup: AuxiliarySetup;
  readonly resultSetup: AuxiliarySetup;
  readonly lineage: LineageIndex;
  private readonly client: SearchClient;
  private readonly spec: IndexSpec;

  constructor(client: SearchClient, spec: IndexSpec, owner: IndexOwner) {
    this.client = client;
    this.spec = spec;
    this.lineageSetup = lineageSetup(client, spec.index, owner);
    this.resultSetup = resultSetup(client, owner);
    this.lineage = new LineageIndex(client, this.lineageSetup.alias, spec.ids);
  }

  /** `beforeChange` rejects if the generation has ended. */
  async ensure(facts: Described, beforeChange: () => Promise<unknown>): Promise<AuxiliaryFacts> {
    const { spec, lineageSetup, resultSetup } = this;
    const { fidelity } = facts;
    const auxiliaryUuids: Record<string, string> = {};
    const ensure = async (setup: AuxiliarySetup) => {
      auxiliaryUuids[setup.alias] ??= await setup.ensure(beforeChange);
    };
    if (spec.hasLineage) await ensure(lineageSetup);
    if (spec.hasResults) await ensure(resultSetup);
    if (!this.wantsFingerprints(facts)) return { fidelity, auxiliaryUuids };
    try {
      const fingerprinted = await this.withFingerprints(facts);
      await ensure(lineageSetup);
      return { fidelity: fingerprinted, auxiliaryUuids };
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const warning = `"${spec.index}" may alter what it stores and has no fingerprints, so a stale document can go unnoticed and a gap can rewrite all. Give the user the cluster privilege read_pipeline and access to the lineage indices. ${messageOf(error)}`;
      return { fidelity, auxiliaryUuids, warning };
    }
  }

  /** How far the documents can be compared now. It only looks. */
  async fidelityOf(facts: Described): Promise<SourceFidelity> {
    try {
      const hasRecords = this.wantsFingerprints(facts) && (await this.lineageSetup.exists());
      return hasRecords ? await this.withFingerprints(facts) : facts.fidelity;
    } catch (error) {
      if (isRefusal(error)) return facts.fidelity;
      throw error;
    }
  }

  private wantsFingerprints({ fidelity }: Described): boolean {
    return !this.spec.isNeverCompared && mayAlter(fidelity);
  }

  private async withFingerprints(facts: Described): Promise<SourceFidelity> {
    const basis = await readBasis(this.client, facts, this.spec.pipeline);
    return { ...facts.fidelity, fingerprints: { basis, recordsOf: (ids) => this.lineage.get(ids) } };
  }
}
