import type { Render } from '../../document/entry.ts';
import type { ReadRelated } from '../../document/lookup/related-key.ts';
import { createRender } from '../../document/render.ts';
import type { ResultContext } from '../../document/results.ts';
import type { UserCode } from '../../sandbox/user-code.ts';
import type { Definition, TargetDefinition } from './definition.ts';

export function renderFor(
  { definition, readRelated }: { definition: Definition; readRelated: ReadRelated },
  { pipeline, index: { ids, routing } }: TargetDefinition,
  userCode: UserCode,
  results: ResultContext,
): Render {
  const { source, keys } = definition;
  const { query, format, compression, preset } = source;
  return createRender(
    { query, format, compression, preset, pipeline, keys, ids, routing, readRelated, results },
    userCode,
  );
}
