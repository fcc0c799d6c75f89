import { type VerifyParts, verifyAll, verifyIds, verifyRouting } from '../../reconcile/verify.ts';
import { addReport, emptyReport, type VerifyReport } from '../../reconcile/verify-report.ts';
import { ownOf } from '../../search-index/stored-documents.ts';
import { CallLimit } from '../../support/call-limit.ts';
import { ProblemError } from '../../support/problem.ts';
import type { Registry } from '../registry/registry.ts';
import type { River } from '../registry/river.ts';
import type { Generation } from '../sync/generation.ts';
import { requestReconcile } from '../sync/repair.ts';
import { requireGrid } from '../sync/source/source.ts';
import type { Target } from '../sync/target.ts';

async function partsOf(river: River, { source, barriers }: Generation, target: Target): Promise<VerifyParts> {
  const { index, render, partitions } = target;
  const facts = await index.describe();
  if (!facts)
    throw new ProblemError(
      `The index "${target.name}" does not exist`,
      'The river makes it again in a moment.',
    );
  // A clean report of an index that nobody searches would mislead.
  if (!river.record.rebuild?.swapping) await index.checkSearched();
  const { hasSeveralShards } = facts;
  const fidelity = await index.auxiliaries.fidelityOf(facts);
  const grid = requireGrid(source, '_verify');
  return { grid, render, partitions, documents: index.documents, fidelity, hasSeveralShards, barriers };
}

const hasDifference = ({ missing, stale, orphaned }: VerifyReport) => missing + stale + orphaned > 0;

/** Compares rivers with their grids, whole or a batch at a time for a job. A repair is left to the listener. */
export class Verification {
  private readonly calls = new CallLimit('_verify');
  private readonly registry: Pick<Registry, 'find'>;

  constructor(registry: Pick<Registry, 'find'>) {
    this.registry = registry;
  }

  async verify(river: string, repair: boolean, signal: AbortSignal) {
    const indices: Record<string, VerifyReport> = {};
    await this.calls.run(async () => {
      for await (const [name, parts] of this.eachTarget(river))
        indices[name] = await verifyAll(parts, signal);
    }, signal);
    const total = Object.values(indices).reduce(addReport, emptyReport());
    const repairing = repair && (hasDifference(total) || total.failed > 0);
    if (repairing) await this.repair(river);
    const { paused } = (await this.registry.find(river)).record;
    return { ...total, paused, repairing, ...(Object.keys(indices).length > 1 && { indices }) };
  }

  /** The ids of each index, then the grid's keys. Most come more than once. */
  async *idsToVerify(river: string): AsyncGenerator<string[]> {
    const { generation, grid } = await this.find(river);
    for (const { index } of generation.targets) {
      await index.documents.refresh();
      for await (const page of index.documents.walk(false)) yield ownOf(page, grid).map(({ id }) => id);
    }
    yield* grid.scan();
  }

  verifyIds(river: string, ids: string[]): Promise<VerifyReport> {
    return this.sumOverTargets(river, (parts) => verifyIds(parts, ids));
  }

  verifyRouting(river: string): Promise<VerifyReport> {
    return this.sumOverTargets(river, verifyRouting);
  }

  /** A reconcile does the repair, so it obeys the brake and the lease holder stays the only writer. */
  async repair(river: string): Promise<void> {
    await requestReconcile([(await this.registry.find(river)).current], false);
  }

  /** Refuses a river that has no grid to compare with. */
  async checkPossible(river: string): Promise<void> {
    await this.find(river);
  }

  private async find(name: string) {
    const river = await this.registry.find(name);
    const generation = river.current;
    return { river, generation, grid: requireGrid(generation.source, '_verify') };
  }

  private async *eachTarget(name: string): AsyncGenerator<[index: string, VerifyParts]> {
    const { river, generation } = await this.find(name);
    for (const target of generation.targets) yield [target.name, await partsOf(river, generation, target)];
  }

  private async sumOverTargets(river: string, examine: (parts: VerifyParts) => Promise<VerifyReport>) {
    const report = emptyReport();
    for await (const [, parts] of this.eachTarget(river)) addReport(report, await examine(parts));
    return report;
  }
}
