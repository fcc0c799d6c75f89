import type { Problem } from '../support/problem.ts';
import type { TimeSlice } from '../support/time-slice.ts';
import type { TriedKey } from './entry.ts';
import type { Fields } from './fields.ts';

/** A document on its way through a pipeline. Once it is dropped or has a failure, `fields` is undefined. */
export interface Draft {
  readonly id: string;
  fields: Fields | undefined;
  failure: string | undefined;
  /** The failure can end without a change of any key. */
  mayPass?: true;
  isDeferred?: true;
  outage?: Problem;
  related?: TriedKey[];
  results?: string[];
  lacksResult?: true;
  /** About how many bytes lookups have added. */
  joinedSize: number;
  /** A required lookup dropped it. */
  lacksRequired?: true;
}

/** One step, applied to a whole batch so that user code costs one message and not one per document. */
export type Stage = (drafts: Draft[], slice: TimeSlice) => Promise<void>;

export type Fail = (draft: Draft, error: unknown) => void;
