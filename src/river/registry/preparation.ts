import { modulesOf } from '../../document/settings.ts';
import { retyped } from '../../search-index/cast-templates.ts';
import { isStampedBy } from '../../search-index/index-claim.ts';
import type { IndexFacts } from '../../search-index/index-facts.ts';
import { IndexRefused } from '../../search-index/index-spec.ts';
import { declaredPaths, leavesOf } from '../../search-index/mappings.ts';
import { type IndexRole, OwnedIndex } from '../../search-index/owned-index.ts';
import { ResultIndex } from '../../search-index/result-index.ts';
import { StoredDocuments } from '../../search-index/stored-documents.ts';
import { isVector } from '../../search-index/vector-fields.ts';
import { checkVersions } from '../../search-index/versions.ts';
import {
  type Definition,
  invalidRiver,
  type TargetDefinition,
  targetNamed,
} from '../definition/definition.ts';
import type { ReadingServices } from '../sync/services.ts';
import { openSource } from '../sync/source/open-source.ts';
import { definitionOf, type GenerationRecord } from './record.ts';

/** Refuses a document whose modules or models cannot run here. */
export async function checkSteps(
  { source, targets }: Definition,
  { userCode, models }: ReadingServices,
): Promise<void> {
  const decoders = typeof source.format === 'string' ? [] : [source.format];
  const steps = targets.flatMap(({ pipeline }) => pipeline);
  for (const name of modulesOf([...decoders, ...steps])) await userCode.checkModule(name);
  for (const { embed } of steps) if (embed) models.check(embed);
}

/** A field keeps its mapping for the life of its index. */
function mappingWarnings(
  { index, mappings: own, casts = new Map(), vectors }: TargetDefinition['index'],
  { mappings }: IndexFacts,
): string[] {
  const declared = declaredPaths(own ?? {});
  return leavesOf(mappings).flatMap(([path, field]) => {
    if (vectors?.has(path) && !isVector(field))
      return `The field "${path}" of "${index}" is mapped as ${field.type} already, so its vectors can be searched only after a _reindex`;
    const wanted = !declared.includes(path) && retyped(path, field, casts);
    if (!wanted) return [];
    return `The field "${path}" of "${index}" is mapped as ${field.type} already, so its cast makes it a ${wanted.type} only at the next _reindex`;
  });
}

type Undo = () => Promise<unknown>;

async function prepareIndex(
  index: OwnedIndex,
  { place, index: settings }: TargetDefinition,
  role: IndexRole,
  keys: { covers(id: string): boolean },
  /** Undefined for a dry run. */
  undo: Undo[] | undefined,
): Promise<string[]> {
  const own = await index.describe();
  if (own) {
    if (undo) await index.mapStepFields(own);
    if (undo) await index.ensureAuxiliaries(own);
    return mappingWarnings(settings, own);
  }
  const existing = await index.publicIndex();
  if (existing) await index.checkClaim(existing);
  const adopts = role.serving && existing !== undefined;
  if (adopts) {
    const documents = new StoredDocuments(index.client, existing.name, settings.ids);
    await documents.refresh();
    await checkVersions(existing.name, documents, keys);
  }
  const warnings = adopts ? mappingWarnings(settings, existing) : (await index.plan(role)).warnings;
  if (adopts && isStampedBy(existing, index.owner))
    warnings.push(
      `"${settings.index}" was filled by a river of this name before, and is used again with its mapping and its documents. For a fresh one, ${settings.isNeverCompared ? 'name another index' : 'run a _reindex'}`,
    );
  if (adopts && (settings.mappings || settings.settings)) {
    warnings.push(
      `"${settings.index}" exists already, so ${place}.mappings and ${place}.settings take effect only at a _reindex`,
    );
  }
  if (!undo) return warnings;
  // Another sidecar may make the index first, and then `ensure` adopts it.
  undo.push(async () => {
    const isNew = !adopts && (await index.documents.count()) === 0;
    await (isNew ? index.drop({ evenIfSearched: true }) : index.release());
    await index.auxiliaries.lineageSetup.drop();
    if (!settings.hasResults) return;
    const { documents } = new ResultIndex(index.client, index.owner);
    await documents.refresh();
    if ((await documents.count()) === 0) await index.auxiliaries.resultSetup.drop();
  });
  await index.ensure(role);
  return warnings;
}

/**
 * Claims or creates a generation's indices before it is stored, so that a foreign index or a bad mapping
 * is the answer to the request. If one is refused, the others are put back as they were. Gives warnings.
 * For a rebuild, `live` is the document of the generation that users search.
 */
export async function prepareIndices(
  { search, models, gridContext }: ReadingServices,
  river: string,
  generation: GenerationRecord,
  { live, dryRun = false }: { live?: Definition; dryRun?: boolean },
): Promise<string[]> {
  const warnings: string[] = [];
  const undo: Undo[] = [];
  const { namespace } = gridContext;
  const definition = definitionOf(river, generation);
  const source = openSource(definition, gridContext);
  const keys = { covers: (id: string) => source.resolve(id).key === id };
  for (const target of definition.targets) {
    const name = target.index.index;
    try {
      if (name === namespace)
        throw new IndexRefused('That index holds the river documents', 'Choose another name.');
      const index = new OwnedIndex(
        search,
        target.index,
        { namespace, river, generation: generation.id },
        models.measure,
      );
      const role = {
        serving: !live,
        liveSpec: live && targetNamed(live, name)?.index,
      };
      warnings.push(...(await prepareIndex(index, target, role, keys, dryRun ? undefined : undo)));
    } catch (error) {
      await Promise.allSettled(undo.map((step) => step()));
      if (!(error instanceof IndexRefused)) throw error;
      throw invalidRiver(`${target.place}.index is "${name}": ${error.problem.cause}. ${error.problem.fix}`);
    }
  }
  return warnings;
}
