import { isDeepStrictEqual } from 'node:util';
import { parseJson, stringifyJson } from '../../document/json.ts';
import { StoredDocuments } from '../../search-index/stored-documents.ts';
import { Refusal } from '../../support/refusal.ts';
import { define } from '../definition/definition.ts';
import { restoreSecrets } from '../definition/secrets.ts';
import { targetsOf } from '../registry/leftovers.ts';
import { checkSteps, prepareIndices } from '../registry/preparation.ts';
import {
  after,
  definitionOf,
  extractGeneration,
  type GenerationRecord,
  newGeneration,
  type RebuildRecord,
  type RiverRecord,
} from '../registry/record.ts';
import { recordEvent } from '../registry/record-event.ts';
import { noSuchRiver, type Registry } from '../registry/registry.ts';
import type { ReadingServices } from '../sync/services.ts';
import { openSource } from '../sync/source/open-source.ts';
import { requireGrid } from '../sync/source/source.ts';

const conflict = (reason: string) => new Refusal(409, 'rebuild_conflict', reason);

export const noRebuild = () => conflict('No rebuild is running.');

function change(
  registry: Registry,
  name: string,
  edit: (record: RiverRecord) => Promise<RiverRecord> | RiverRecord,
) {
  return registry.update(name, (record) => {
    if (!record) throw noSuchRiver(name);
    return edit(record);
  });
}

const recordStep = (registry: Registry, name: string, message: string) =>
  recordEvent(registry, name, { kind: 'rebuild', message });

const forcedIf = (force: boolean) => (force ? ', forced to swap even if search loses documents' : '');

function alreadyRunning(name: string): Refusal {
  return conflict(
    `A rebuild is running. Wait for it to end, or cancel it with DELETE /_river/${name}/_reindex.`,
  );
}

const listedForRemoval = (name: string, record: RiverRecord, generation: GenerationRecord): RiverRecord => ({
  ...record,
  leftovers: [...(record.leftovers ?? []), ...targetsOf(name, generation, 'drop')],
});

/** Lets the running rebuild swap even if search loses documents. With a `revision`, only that one. */
export async function forceSwap(registry: Registry, name: string, revision?: number): Promise<void> {
  let before!: RebuildRecord;
  await change(registry, name, ({ rebuild, ...record }) => {
    if (!rebuild) throw noRebuild();
    if ((revision ?? rebuild.revision) !== rebuild.revision)
      throw conflict('That rebuild has ended, and another is running. Look at its status first.');
    before = rebuild;
    return { ...record, rebuild: { ...rebuild, force: true } };
  });
  if (!before.force)
    recordStep(
      registry,
      name,
      `The running ${before.kind} was forced to swap even if search loses documents`,
    );
}

/** Builds new indices beside the live ones. With `force` and no body, it lets a running rebuild swap. */
export async function reindex(
  registry: Registry,
  services: ReadingServices,
  name: string,
  body: unknown,
  force: boolean,
): Promise<void> {
  let planned: { generation: GenerationRecord; live: GenerationRecord } | undefined;
  await change(registry, name, async (record) => {
    planned = undefined;
    if (record.rebuild && force && body === undefined) return record;
    if (record.rebuild) throw alreadyRunning(name);
    const stored = parseJson(record.current.document);
    const document = body === undefined ? stored : restoreSecrets(body, stored);
    const definition = define(name, document);
    for (const each of [definition, definitionOf(name, record.current)])
      requireGrid(openSource(each, services.gridContext), '_reindex');
    await checkSteps(definition, services);
    planned = { generation: newGeneration(stringifyJson(document)), live: record.current };
    // Listed before they are made, so that they are removed if this sidecar dies before the rebuild is stored.
    return listedForRemoval(name, record, planned.generation);
  });
  if (!planned) return forceSwap(registry, name);
  const { generation, live } = planned;
  try {
    const liveDefinition = definitionOf(name, live);
    await prepareIndices(services, name, generation, { live: liveDefinition });
    const searched = new StoredDocuments(services.search, liveDefinition.targets[0]?.index.index as string);
    // A closed or broken index may be the very reason for the rebuild.
    const expected = await searched.count().catch(() => undefined);
    await change(registry, name, (record) => {
      if (record.rebuild) throw alreadyRunning(name);
      if (!isDeepStrictEqual(record.current, live))
        throw conflict('The river was changed meanwhile. Try again.');
      return {
        ...record,
        rebuild: { ...generation, kind: 'reindex', force, swapping: false, expected },
        leftovers: record.leftovers?.filter((leftover) => leftover.generation !== generation.id) ?? [],
      };
    });
  } catch (error) {
    // Another request may have found the list and cleared it before these indices were made.
    await change(registry, name, (record) => listedForRemoval(name, record, generation)).catch(() => {});
    await registry.removeLeftovers(name);
    throw error;
  }
  const from = generation.document === live.document ? '' : ' from a new river document';
  recordStep(registry, name, `A reindex was started${from}${forcedIf(force)}`);
}

/** Catches the previous generation up, then swaps it back in. */
export async function rollBack(registry: Registry, name: string, force: boolean): Promise<void> {
  await change(registry, name, (record) => {
    if (record.rebuild) throw alreadyRunning(name);
    const generation = record.previous.at(-1);
    if (!generation)
      throw conflict('There is no previous generation to go back to: one is kept after each _reindex.');
    const rebuild: RebuildRecord = {
      ...generation,
      revision: after(generation.revision),
      kind: 'rollback',
      force,
      swapping: false,
    };
    return { ...record, rebuild, previous: record.previous.slice(0, -1) };
  });
  recordStep(registry, name, `A rollback was started${forcedIf(force)}`);
}

export async function cancelRebuild(registry: Registry, name: string): Promise<void> {
  let kind!: RebuildRecord['kind'];
  await change(registry, name, ({ rebuild, ...record }) => {
    if (!rebuild) throw noRebuild();
    if (rebuild.swapping)
      throw conflict(
        `The rebuild is being swapped in. Afterwards, POST /_river/${name}/_rollback undoes it.`,
      );
    kind = rebuild.kind;
    const previous = kind === 'reindex' ? record.previous : [...record.previous, extractGeneration(rebuild)];
    return { ...record, previous, lastRebuild: { kind, outcome: 'cancelled', endedAt: Date.now() } };
  });
  recordStep(registry, name, `The ${kind} was cancelled`);
  await registry.removeLeftovers(name);
}

/** Deletes the indices kept for a rollback. Gives how many generations there were. */
export async function removePrevious(registry: Registry, name: string): Promise<number> {
  let removed: GenerationRecord[] = [];
  await change(registry, name, (record) => {
    removed = record.previous;
    return removed.length > 0 ? { ...record, previous: [] } : record;
  });
  if (removed.length > 0) recordStep(registry, name, 'The indices kept for a rollback were pruned');
  await registry.removeLeftovers(name);
  return removed.length;
}
