import { type Definition, define, type TargetDefinition } from '../river/definition/definition.ts';
import { preview } from '../river/inspect/preview.ts';
import { checkSteps } from '../river/registry/preparation.ts';
import type { ReadingServices } from '../river/sync/services.ts';
import { openSource } from '../river/sync/source/open-source.ts';
import type { Source } from '../river/sync/source/source.ts';
import { auxiliaryPrefix } from '../search-index/auxiliary-setup.ts';
import { OwnedIndex } from '../search-index/owned-index.ts';
import { plural } from '../support/plural.ts';
import { type Check, fail, ok, type Verdict, warn } from './finding.ts';
import { checkPrivileges, findBlock, TARGET_NEEDS } from './search-checks.ts';

const SAMPLE_SIZE = 20;

export interface RiverToCheck {
  name: string;
  read(): Promise<unknown>;
}

/** Subscribes as a listener would. On Redis that writes one key of the river's own, which expires at once. */
export async function checkFeed(source: Source): Promise<Verdict> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => source.close());
  const feed = await source.subscribe({ changed() {}, gap() {}, lost() {} });
  feed.close();
  if (feed.barrierProblem) return warn(feed.barrierProblem.cause, feed.barrierProblem.fix);
  return ok(feed.name === 'scan' ? 'none: changes are found by scanning' : `changes arrive by ${feed.name}`);
}

async function checkEntries(
  name: string,
  document: unknown,
  type: string,
  services: ReadingServices,
): Promise<Verdict> {
  const { read, entries } = await preview(services, document, {
    size: SAMPLE_SIZE,
    sample: SAMPLE_SIZE,
    name,
    stored: document,
  });
  const outcomes = entries.flatMap((entry) =>
    [entry, ...entry.outputs].map((outcome) => ({ ...outcome, id: entry.id })),
  );
  const failed = outcomes.find(({ action }) => action === 'fail');
  if (read === 0) return warn('no entry was found', `Check the "${type}" section, unless the source is new.`);
  if (failed) {
    return warn(
      `${JSON.stringify(failed.id)} cannot be indexed: ${failed.reason}`,
      `Mend the entry, ${type}.format or the pipeline; "grid-river preview" shows the result.`,
    );
  }
  if (outcomes.some(({ action }) => action === 'index')) return ok(`a sample of ${entries.length} was read`);
  return warn(
    `none of the ${plural(read, 'entry', 'entries')} read makes a document`,
    `Check ${type}.query and any filter step.`,
  );
}

async function checkIndex(
  river: string,
  { index: spec }: TargetDefinition,
  { search, gridContext: { namespace } }: ReadingServices,
): Promise<Verdict> {
  if (spec.index === namespace)
    return fail(`"${namespace}" holds the river documents`, 'Choose another name.');
  const index = new OwnedIndex(search, spec, { namespace, river, generation: '' });
  const facts = await index.publicIndex();
  if (!facts) {
    const [warning] = (await index.plan({ serving: true })).warnings;
    return ok(`"${spec.index}" is free, and will be created${warning ? `. ${warning}` : ''}`);
  }
  await index.checkClaim(facts);
  return (
    (await findBlock(search, facts.name)) ?? ok(`"${spec.index}" exists, and this river may write to it`)
  );
}

export async function checkRiver(
  check: Check,
  { name, read }: RiverToCheck,
  services: ReadingServices,
  searchAnswers: boolean,
): Promise<void> {
  let document: unknown;
  let definition!: Definition;
  const isValid = await check('document', async () => {
    document = await read();
    definition = define(name, document);
    await checkSteps(definition, services);
    return definition.warnings.length > 0 ? warn(definition.warnings.join('. ')) : ok('is valid');
  });
  if (!isValid) return;
  const source = openSource(definition, services.gridContext);
  if (source.grid && (await check('feed', () => checkFeed(source))))
    await check('entries', () => checkEntries(name, document, definition.type, services));
  for (const target of searchAnswers ? definition.targets : []) {
    const names = [target.index.index, `${target.index.index}-*`];
    if (target.index.hasLineage) names.push(`${auxiliaryPrefix(services.gridContext.namespace)}*`);
    if (await check('privileges', () => checkPrivileges(services.search, names, TARGET_NEEDS)))
      await check('index', () => checkIndex(name, target, services));
  }
}
