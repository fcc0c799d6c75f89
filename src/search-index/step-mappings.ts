import { isDeepStrictEqual } from 'node:util';
import { withCastTemplates } from './cast-templates.ts';
import type { IndexFacts } from './index-facts.ts';
import { IndexRefused, type IndexSpec } from './index-spec.ts';
import type { SearchClient } from './search-client.ts';
import { SearchError } from './search-error.ts';
import {
  fieldAt,
  isOfOtherModel,
  type MeasureModel,
  mappingOfOthers,
  withVectorSetup,
} from './vector-fields.ts';

/** Has the `cast` and `embed` steps decide the mappings of the fields that an existing index has yet to see. */
export async function mapStepFields(
  client: SearchClient,
  { casts = new Map(), vectors }: IndexSpec,
  { name, mappings, settings }: IndexFacts,
  measure: MeasureModel | undefined,
): Promise<void> {
  for (const [path, step] of vectors ?? []) {
    if (!isOfOtherModel(fieldAt(mappings, path) ?? {}, step)) continue;
    throw new IndexRefused(
      `The field "${path}" of "${name}" is for the vectors of another model`,
      'Give the embed step another "into", or register the river without it and add it by a _reindex',
    );
  }
  const put = (body: object) => client.json({ method: 'PUT', path: [name, '_mapping'], body });
  await withVectorSetup(vectors, measure, async (setup) => {
    const missing = mappingOfOthers(setup, (path) => fieldAt(mappings, path) !== undefined);
    if (!missing) return;
    for (const [key, value] of Object.entries(setup.settings)) {
      if (settings[key] === value) continue;
      throw new IndexRefused(
        `"${name}" takes no new vector field, because it was created without the static setting ${key}: ${value}`,
        'Register the river without the embed step, and add the step by a _reindex, which creates an index with that setting',
      );
    }
    await put(missing);
  }).catch((error) => {
    if (!(error instanceof SearchError) || error.status !== 400) throw error;
    throw new IndexRefused(
      `"${name}" takes no new vector field: ${error.message}`,
      'Give the embed step another "into", or add it by a _reindex',
    );
  });
  const templates = withCastTemplates(mappings, casts);
  if (!isDeepStrictEqual(templates, mappings.dynamic_templates ?? []))
    await put({ dynamic_templates: templates });
}
