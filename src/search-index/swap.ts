import { additions, changeAliases, moves } from './aliases.ts';
import type { IndexFacts } from './index-facts.ts';
import { WRITE_ALIAS } from './index-spec.ts';
import type { OwnedIndex } from './owned-index.ts';
import { SearchError } from './search-error.ts';

const blockWrites = ({ client }: OwnedIndex, index: string, blocked: true | null) =>
  client.json({ method: 'PUT', path: [index, '_settings'], body: { 'index.blocks.write': blocked } });

/** An index that bears the public name itself must go to free it, so a clone keeps its documents. */
async function keepCopy(successor: OwnedIndex, old: IndexFacts): Promise<string> {
  const copy = await successor.nextName();
  await blockWrites(successor, old.name, true);
  const { shards_acknowledged } = await successor.client.json<{ shards_acknowledged: boolean }>({
    method: 'POST',
    path: [old.name, '_clone', copy],
    query: { wait_for_active_shards: 1, timeout: '15s' },
    body: { settings: { 'index.blocks.write': null } },
  });
  if (shards_acknowledged) return copy;
  await successor.client.find({ method: 'DELETE', path: [copy] });
  throw new Error(`the copy of "${old.name}" did not start in time`);
}

function handOver(
  successor: OwnedIndex,
  fresh: IndexFacts,
  old: IndexFacts | undefined,
  copy?: string,
): object[] {
  const publicName = { add: { index: fresh.name, alias: successor.spec.index, is_write_index: true } };
  if (!old) return [publicName];
  if (!copy) return moves(old, fresh);
  const writeAliases = Object.entries(old.aliases).filter(([alias]) => WRITE_ALIAS.test(alias));
  return [
    { remove_index: { index: old.name } },
    ...writeAliases.map(([alias, options]) => ({ add: { ...options, index: copy, alias } })),
    ...additions(old, fresh),
    publicName,
  ];
}

/** Moves every public name, with the old index's other aliases, in one atomic step. Safe to repeat. */
export async function swapIn(successors: OwnedIndex[]): Promise<void> {
  const swaps: [OwnedIndex, IndexFacts, IndexFacts | undefined][] = [];
  for (const successor of successors) {
    const [fresh, old] = await Promise.all([successor.describe(), successor.publicIndex()]);
    if (!fresh) throw new Error(`the new index for "${successor.spec.index}" is gone`);
    if (old?.uuid === fresh.uuid) continue;
    if (old) await successor.checkClaim(old);
    swaps.push([successor, fresh, old]);
  }
  const actions: object[] = [];
  const undo: ((isCertain: boolean) => Promise<unknown> | false)[] = [];
  try {
    for (const [successor, fresh, old] of swaps) {
      const isConcrete = old?.name === successor.spec.index;
      if (isConcrete) undo.push(() => blockWrites(successor, old.name, null));
      const copy = isConcrete ? await keepCopy(successor, old) : undefined;
      if (copy)
        undo.push((isCertain) => isCertain && successor.client.find({ method: 'DELETE', path: [copy] }));
      actions.push(...handOver(successor, fresh, old, copy));
    }
    await changeAliases((successors[0] as OwnedIndex).client, actions);
  } catch (error) {
    // If the step may have been taken after all, the copy is all that is left of the old index.
    const isCertain = !(error instanceof SearchError && error.mayStillLand);
    await Promise.allSettled(undo.map((step) => step(isCertain)));
    throw error;
  }
}
