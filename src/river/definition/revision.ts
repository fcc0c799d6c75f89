import { isDeepStrictEqual } from 'node:util';
import { modelIdentity } from '../../document/embed/settings.ts';
import { Refusal } from '../../support/refusal.ts';
import { type Definition, invalidRiver, type TargetDefinition, targetNamed } from './definition.ts';

/** A river document, with what its source means for changing it. */
export interface Revisable {
  readonly definition: Definition;
  /** What its change maps hold. */
  readonly pending: 'ids' | 'documents';
  /** Tells the user how to get a new index for this document. */
  howToRebuild(river: string): string;
  /** What the user should know when this document, with this target, replaces `before`. */
  revisionWarnings(target: TargetDefinition, before: Definition): string[];
}

export class RebuildNeeded extends Refusal {
  readonly why: string;

  constructor(why: string, how: string) {
    super(400, 'invalid_river', `${why}. ${how}.`);
    this.why = why;
  }
}

/** Why a live index cannot go from the one definition to the other, if so. */
export function whyRebuild(
  { index: old }: TargetDefinition,
  { place, index }: TargetDefinition,
): string | undefined {
  for (const key of ['mappings', 'partitions', 'id', 'routing'] as const)
    if (!isDeepStrictEqual(old[key] ?? {}, index[key] ?? {}))
      return `${place}.${key} cannot change on a live index`;
  for (const [path, step] of index.vectors ?? [])
    if (modelIdentity(old.vectors?.get(path) ?? step) !== modelIdentity(step))
      return `The model that fills "${path}" of "${index.index}" cannot change on a live index, as two models' vectors cannot be compared`;
  return undefined;
}

/** Refuses what cannot change in place. Gives warnings. */
export function checkRevision(river: string, before: Revisable, next: Revisable): string[] {
  const warnings: string[] = [];
  for (const target of next.definition.targets) {
    const { place, index } = target;
    const old = targetNamed(before.definition, index.index) ?? target;
    const why = whyRebuild(old, target);
    if (why) throw new RebuildNeeded(why, next.howToRebuild(river));
    if (!isDeepStrictEqual(old.index.settings, index.settings)) {
      warnings.push(
        `${place}.settings is used when an index is created: the change takes effect at the next _reindex`,
      );
    }
    warnings.push(...next.revisionWarnings(target, before.definition));
  }
  for (const { index } of before.definition.targets)
    if (!targetNamed(next.definition, index.index))
      warnings.push(`"${index.index}" leaves the river. It stays, and is no longer kept in step`);
  if (before.pending !== next.pending) {
    throw invalidRiver(
      `type cannot change from ${before.definition.type} to ${next.definition.type}, as pending changes would be misread. Delete the river first.`,
    );
  }
  return warnings;
}
