import { isDeepStrictEqual } from 'node:util';
import { lacksKey, type Outcome } from '../document/entry.ts';
import { parseJson } from '../document/json.ts';
import { hasTooManyValues } from '../document/nesting.ts';
import { compilePath, visitPath } from '../document/path.ts';
import { fingerprintOf } from '../search-index/fingerprints.ts';
import type { SourceFidelity } from '../search-index/index-facts.ts';
import type { StoredDocument } from '../search-index/stored-documents.ts';

/**
 * `unwanted`: the entry exists, and makes no document. `orphaned`: there is no entry, or no key that it requires.
 * `present`: it has a document, and the index does not give back enough of it to tell more. Fingerprints do.
 */
export type Verdict = 'right' | 'present' | 'missing' | 'stale' | 'unwanted' | 'orphaned' | 'failed';

/** Parses a source and takes its vectors out, at the precision that the index keeps. */
function splitVectors(source: Buffer, fields: string[]) {
  const text = source.toString();
  if (hasTooManyValues(text)) return undefined;
  const rest = parseJson(text);
  const vectors: string[] = [];
  const rounded = (_name: string, value: unknown) =>
    typeof value === 'number' || typeof value === 'bigint' ? Math.fround(Number(value)) : value;
  for (const field of fields) {
    visitPath(rest, compilePath(field.split('.')), (parent, name) => {
      vectors.push(JSON.stringify(parent[name], rounded));
      delete parent[name];
    });
  }
  return { rest, vectors };
}

/** An object that held nothing but a vector is left out with it. */
function withoutEmptyObjects(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const kept = Object.entries(value)
    .map(([name, child]) => [name, withoutEmptyObjects(child)])
    .filter(([, child]) => child !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function compareSources(sent: Buffer, stored: Buffer | undefined, fidelity: SourceFidelity): Verdict {
  if (fidelity.presenceOnly) return 'present';
  if (stored?.equals(sent)) return 'right';
  if (!stored || fidelity.vectorFields.length === 0) return 'stale';
  const [ours, theirs] = [sent, stored].map((source) => splitVectors(source, fidelity.vectorFields));
  if (!ours || !theirs) return 'present';
  if (!isDeepStrictEqual(withoutEmptyObjects(ours.rest), withoutEmptyObjects(theirs.rest))) return 'stale';
  if (isDeepStrictEqual(ours.vectors, theirs.vectors)) return 'right';
  return theirs.vectors.length === 0 || fidelity.rebuildsVectors ? 'present' : 'stale';
}

function compare(outcome: Outcome, stored: StoredDocument | undefined, fidelity: SourceFidelity): Verdict {
  if (lacksKey(outcome)) return stored ? 'orphaned' : 'right';
  // A writer stores a result before any document that has it.
  if (outcome.lacksResult) return stored ? 'stale' : 'missing';
  if (outcome.action === 'fail') return 'failed';
  if (outcome.action === 'delete') return stored ? 'unwanted' : 'right';
  if (!stored) return 'missing';
  const { routing } = outcome;
  if (routing !== undefined && !isDeepStrictEqual(stored.routings, [routing])) return 'stale';
  return compareSources(outcome.source, stored.source, fidelity);
}

export interface Judged {
  outcome: Outcome;
  stored: StoredDocument | undefined;
  verdict: Verdict;
}

/** `storedOf` gives a document with its version, where there are fingerprints. */
export async function judge(
  outcomes: Outcome[],
  storedOf: (id: string) => StoredDocument | undefined,
  fidelity: SourceFidelity,
): Promise<Judged[]> {
  const judged = outcomes.map((outcome): Judged => {
    const stored = storedOf(outcome.id);
    return { outcome, stored, verdict: compare(outcome, stored, fidelity) };
  });
  const { fingerprints } = fidelity;
  if (!fingerprints) return judged;
  const undecided = judged.filter(({ verdict }) => verdict === 'present');
  const records = await fingerprints.recordsOf(undecided.map(({ outcome }) => outcome.id));
  for (const each of undecided) {
    const { id, source } = each.outcome as Outcome & { action: 'index' };
    const record = records.get(id);
    // A record is written before its document, and any other write changes the version.
    const isSent = record?.fingerprint === fingerprintOf(fingerprints.basis, source);
    each.verdict = isSent && record.version === each.stored?.version ? 'right' : 'stale';
  }
  return judged;
}
