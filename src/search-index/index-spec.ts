import type { EmbedStep } from '../document/embed/settings.ts';
import type { KeyMapping } from '../document/key-mapping.ts';
import type { CastType } from '../document/steps/cast.ts';
import { ProblemError } from '../support/problem.ts';

/** What a river document says of one index. */
export interface IndexSpec {
  /** The name that users search. */
  index: string;
  mappings?: Record<string, unknown>;
  settings?: Record<string, unknown>;
  adopt: boolean;
  /** An ingest pipeline. */
  pipeline?: string;
  /** The fields whose types the river's pipeline decides. */
  casts?: Map<string, CastType>;
  /** Each key's `_id`. By default, the key. */
  ids?: KeyMapping;
  /** A template, if the river writes documents with a routing. */
  routing?: string;
  /** It needs a lineage index, whatever its mapping. */
  hasLineage?: boolean;
  /** A step keeps its results in the river's result index. */
  hasResults?: boolean;
  /** Its river has no grid, so fingerprints would serve nothing. */
  isNeverCompared?: boolean;
  /** The `embed` step that fills each field. */
  vectors?: Map<string, EmbedStep>;
}

/** The index is someone else's, or cannot be made or used as described. */
export class IndexRefused extends ProblemError {}

export const WRITE_ALIAS = /-writes-[\da-f]{8}$/;
