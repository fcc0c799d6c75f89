const SOURCE_KEY = Buffer.from('"_source":');
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN = 0x7b;
const CLOSE = 0x7d;

function endOfObject(bytes: Buffer, start: number): number {
  for (let at = start, depth = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      while (++at < bytes.length && bytes[at] !== QUOTE) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === OPEN) depth++;
    else if (byte === CLOSE && --depth === 0) return at + 1;
  }
  throw new Error('the reply ends inside a document');
}

/**
 * Parses a search or mget reply, but leaves each `_source` as the bytes that were indexed: in the
 * reply it becomes a position in `sources`. A quote inside an id is escaped, so no id looks like the key.
 */
export function parseKeepingSources<Reply>(bytes: Buffer): { reply: Reply; sources: Buffer[] } {
  const sources: Buffer[] = [];
  let skeleton = '';
  let copied = 0;
  for (let key = bytes.indexOf(SOURCE_KEY); key >= 0; key = bytes.indexOf(SOURCE_KEY, copied)) {
    const start = bytes.indexOf(OPEN, key);
    skeleton += bytes.toString('utf8', copied, key + SOURCE_KEY.length) + sources.length;
    copied = endOfObject(bytes, start);
    sources.push(bytes.subarray(start, copied));
  }
  return { reply: JSON.parse(skeleton + bytes.toString('utf8', copied)), sources };
}
