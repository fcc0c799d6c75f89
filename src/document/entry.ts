import type { Problem } from '../support/problem.ts';

/** An entry's value as its grid hands it over. */
export type Value =
  /** Bytes that the application stored; the river's `format` says how to read them. */
  | { kind: 'bytes'; bytes: Buffer }
  /** JSON text that the grid made of a structured value; `format` does not apply. */
  | { kind: 'json'; bytes: Buffer }
  /** A hash, as field, value, field, value... */
  | { kind: 'hash'; fields: Buffer[] };

/** What a grid knows about one id. Only `absent` may lead to a delete, so it must be certain. */
export type Reading =
  | { id: string; state: 'present'; value: Value }
  /** `skipped`: the key exists, but makes no document, as one of another type does. */
  | { id: string; state: 'absent'; skipped?: true }
  /**
   * This entry cannot be read though others can; the reason goes to the failure list.
   * `mayPass`: that can end without a change of the entry, so it is worth trying again.
   */
  | { id: string; state: 'unreadable'; reason: string; mayPass?: true };

/** A related key that a lookup named for an entry, found or not. */
export interface TriedKey {
  key: string;
  from: string | undefined;
  member: string | undefined;
  state: Reading['state'];
  /** Only the lineage index can tell that this entry depends on it. */
  isRecorded: boolean;
}

/** What the index should do about one id. */
export type Outcome = {
  related?: TriedKey[];
  /** The keys of the vectors and cached module results that it needs. */
  results?: string[];
  /** One of those has not been made, so this is not yet what a writer would get. */
  lacksResult?: true;
} /** `source` is one JSON object in UTF-8 with no line break and no space around it, safe in a bulk body. */ & (
  | { id: string; action: 'index'; source: Buffer; routing?: string }
  /**
   * `filtered`: the entry exists, and the query or a pipeline step leaves it out.
   * `unjoined`: it exists, and a key that a lookup requires does not.
   */
  | { id: string; action: 'delete'; why: 'absent' | 'skipped' | 'filtered' | 'unjoined' }
  /**
   * With `isDeferred` the entry has not failed: it waits for a model or a cached module, whose `outage` is set if it
   * has one. Only a writer gets that.
   */
  | { id: string; action: 'fail'; reason: string; mayPass?: true; isDeferred?: true; outage?: Problem }
);

/** Whether a key is missing, which may be an accident. Such a delete meets the brake. */
export const lacksKey = (outcome: Outcome): outcome is Outcome & { why: 'absent' | 'unjoined' } =>
  outcome.action === 'delete' && (outcome.why === 'absent' || outcome.why === 'unjoined');

/**
 * Turns readings into outcomes, one for each and in order. It never rejects for a bad value, only for an outage or
 * with TooMuchAtOnce, which `renderInParts` handles.
 */
export interface Render {
  (readings: Reading[]): Promise<Outcome[]>;
  /** For a pipeline whose steps are slow or add much. */
  mostAtOnce?: number;
}

/** Elasticsearch's limit on `_id`. */
export const MAX_ID_BYTES = 512;
export const MAX_VALUE_BYTES = 16 * 1024 * 1024;
export const MAX_HASH_FIELDS = 100_000;

export function checkSize(what: string, bytes: number): void {
  if (bytes > MAX_VALUE_BYTES)
    throw new Error(`${what} has ${bytes} bytes, over the size limit of ${MAX_VALUE_BYTES / 2 ** 20} MiB`);
}
