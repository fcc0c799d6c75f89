import type { GridContext, GridType } from '../../../grid-listener/grid.ts';
import { gridTypes } from '../../../grid-listener/grid-types.ts';
import type { Definition } from '../../definition/definition.ts';
import { GridSource } from './grid-source.ts';
import { PushSource } from './push-source.ts';
import type { Source } from './source.ts';

/** Does no I/O, so a source that nothing was read from needs no closing. */
export function openSource(definition: Definition, context: GridContext): Source {
  const gridType = (gridTypes as Record<string, GridType>)[definition.type];
  return gridType ? new GridSource(definition, gridType, context) : new PushSource(definition);
}
