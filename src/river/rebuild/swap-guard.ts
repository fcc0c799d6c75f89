import { isDeepStrictEqual } from 'node:util';
import { exceedsShare } from '../../delete-guard/hold-rule.ts';
import { StoredDocuments } from '../../search-index/stored-documents.ts';
import { chunks } from '../../support/batches.ts';
import { plural } from '../../support/plural.ts';
import { ProblemError } from '../../support/problem.ts';
import { targetNamed } from '../definition/definition.ts';
import type { Generation } from '../sync/generation.ts';
import type { Target } from '../sync/target.ts';
import { liveConfirmsGrid, shareSource } from './live-generation.ts';

export class SwapRefused extends ProblemError {}

/** One look at whether search would lose documents if a rebuild took the live generation's place now. */
export class SwapGuard {
  /** It takes a flush of the live generation, and one serves all outputs. */
  private gridConfirmed: Promise<boolean> | undefined;
  private readonly river: string;
  private readonly rebuild: Generation;
  private readonly live: Generation;

  constructor(river: string, rebuild: Generation, live: Generation) {
    this.river = river;
    this.rebuild = rebuild;
    this.live = live;
  }

  async check(): Promise<void> {
    const states = await this.live.maps.inspect();
    const losses = await Promise.all(this.rebuild.targets.map((target) => this.lossIn(target)));
    const loss = states.some(({ heldDeletes }) => heldDeletes > 0)
      ? 'the live index has deletes held'
      : losses.find(Boolean);
    if (!loss) return;
    throw new SwapRefused(
      `The swap is refused: ${loss}`,
      `Mend that (GET /_river/${this.river}/_failures?rebuild=true lists what fails), or cancel with DELETE /_river/${this.river}/_reindex, or swap anyway with POST /_river/${this.river}/_swap`,
    );
  }

  private async lossIn(target: Target): Promise<string | undefined> {
    const { name, index, partitions } = target;
    const [old, fresh] = await Promise.all([index.publicIndex(), index.describe()]);
    if (!old || old.uuid === fresh?.uuid) return undefined;
    // Only the live target knows the ids and routings of its documents.
    const live = this.live.targets.find((each) => Object.hasOwn(old.aliases, each.index.writeAlias));
    const searched = live?.index.documents ?? new StoredDocuments(index.client, old.name, index.spec.ids);
    let failing = (await partitions.inspect()).reduce(
      (sum, { unlistedFailures }) => sum + unlistedFailures,
      0,
    );
    const failedIds = await partitions.failedIds();
    for (const ids of chunks(failedIds, 1000)) failing += (await searched.get(ids, false)).size;
    if (failing > 0)
      return `${plural(failing, 'document')} that "${name}" holds ${failing === 1 ? 'fails' : 'fail'} in its new index`;

    await Promise.all([searched.refresh(), index.documents.refresh()]);
    const [documents, kept] = await Promise.all([searched.count(), index.documents.count()]);
    if (kept === 0 && documents > 0) return `the new index for "${name}" is empty`;
    const shrinks = exceedsShare(
      documents - kept,
      documents,
      this.rebuild.definition.reconcile.maxDeleteShare,
    );
    return shrinks && !(await this.mayShrink(target))
      ? `the new index for "${name}" has ${plural(kept, 'document')}, and the live one ${documents}`
      : undefined;
  }

  /** Another source explains a smaller index. Another query or pipeline does so only if the grid was not emptied. */
  private async mayShrink({ name, definition }: Target): Promise<boolean> {
    const { rebuild, live } = this;
    if (!shareSource(rebuild, live)) return true;
    const selectsTheSame = isDeepStrictEqual(
      [rebuild.definition.source, definition.pipeline],
      [live.definition.source, targetNamed(live.definition, name)?.pipeline],
    );
    if (selectsTheSame) return false;
    this.gridConfirmed ??= liveConfirmsGrid(rebuild, live);
    return this.gridConfirmed;
  }
}
