import type { Outcome, Reading, Value } from '../../document/entry.ts';
import { parseKeepingSpelling } from '../../document/json.ts';
import { type KeyMapping, SAME_AS_KEY } from '../../document/key-mapping.ts';

const SHOWN_BYTES = 64 * 1024;
/** The documents of one reply are shown whole until they add up to this, and then only if they are small. */
const WHOLE_DOCUMENT_BYTES = 1024 * 1024;

const WHY_NONE = {
  absent: 'there is no such entry',
  skipped: 'the key is of a type that makes no document, has expired, or was dropped by the format module',
  unjoined: 'a key that a lookup requires is missing',
  filtered: 'the query or a pipeline step leaves it out',
};

const NOT_EMBEDDED = 'it is shown without its vector, as its text has not been embedded';

const textOf = (bytes: Buffer) =>
  bytes.toString('utf8', 0, SHOWN_BYTES) + (bytes.length > SHOWN_BYTES ? '...' : '');

/** A hash is cut after the field that reaches the limit. */
function showHash(flat: Buffer[]): Record<string, string> {
  const fields: [string, string][] = [];
  for (let at = 0, bytes = 0; at < flat.length; at += 2) {
    const [name, value] = [flat[at] as Buffer, flat[at + 1] as Buffer];
    if (bytes > SHOWN_BYTES)
      return Object.fromEntries([...fields, ['...', `${(flat.length - at) / 2} more fields`]]);
    fields.push([textOf(name), textOf(value)]);
    bytes += name.length + value.length;
  }
  return Object.fromEntries(fields);
}

function showValue(value: Value): unknown {
  if (value.kind === 'hash') return showHash(value.fields);
  try {
    return parseKeepingSpelling(textOf(value.bytes));
  } catch {
    return textOf(value.bytes);
  }
}

export const showEntry = (reading: Reading | undefined) =>
  reading?.state === 'present' ? showValue(reading.value) : null;

/** Shows the documents of one reply. A large one becomes the text of its beginning. */
export class DocumentDisplay {
  private bytesLeft = WHOLE_DOCUMENT_BYTES;

  source(source: Buffer | undefined): unknown {
    if (!source) return null;
    if (source.length > Math.max(SHOWN_BYTES, this.bytesLeft)) return textOf(source);
    this.bytesLeft -= source.length;
    return parseKeepingSpelling(source.toString());
  }

  outcome(outcome: Outcome, ids: KeyMapping = SAME_AS_KEY) {
    return {
      ...this.result(outcome),
      documentId: ids.nameOf(outcome.id) || null,
      routing: (outcome.action === 'index' && outcome.routing) || null,
      related: [...new Set(outcome.related)].map(({ key, from, member, state }) => ({
        key,
        from,
        member,
        state,
      })),
    };
  }

  private result(outcome: Outcome) {
    if (outcome.action === 'index')
      return {
        action: outcome.action,
        document: this.source(outcome.source),
        reason: outcome.lacksResult ? NOT_EMBEDDED : null,
      };
    return {
      action: outcome.action,
      document: null,
      reason: outcome.action === 'fail' ? outcome.reason : WHY_NONE[outcome.why],
    };
  }
}
