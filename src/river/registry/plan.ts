import type { Plan } from '../../replies/rivers.ts';
import { define } from '../definition/definition.ts';
import { RebuildNeeded } from '../definition/revision.ts';
import type { ReadingServices } from '../sync/services.ts';
import { openSource } from '../sync/source/open-source.ts';
import { register } from './registration.ts';
import type { Registry } from './registry.ts';

/** What it would take to give a river this document. It changes nothing. */
export async function plan(
  registry: Registry,
  services: ReadingServices,
  name: string,
  body: unknown,
): Promise<Plan> {
  await registry.find(name, { orLastKnown: false });
  try {
    const { result, warnings } = await register(registry, services, name, body, true);
    // Such a warning says what takes effect only then.
    const inPlace = warnings.some((warning) => warning.includes('_reindex')) ? 'partly_in_place' : 'in_place';
    return { name, change: result === 'unchanged' ? 'none' : inPlace, reason: null, warnings };
  } catch (error) {
    if (!(error instanceof RebuildNeeded) || !openSource(define(name, body), services.gridContext).grid)
      throw error;
    return { name, change: 'rebuild', reason: error.why, warnings: [] };
  }
}
