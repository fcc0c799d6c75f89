const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const POINT = 0x2e;
const MINUS = 0x2d;
const COLON = 0x3a;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const ZERO = 0x30;
const NINE = 0x39;
const SPACE = 0x20;
const LOWER_E = 0x65;
const LOWER_CASE_BIT = 0x20;

/** Numbers that some field types cannot hold: those with a fraction, and whole ones beyond 24 or 53 bits. */
const NUMBER_KINDS = ['fraction', 'beyondFloat', 'beyondDouble'] as const;
export type NumberKind = (typeof NUMBER_KINDS)[number];
const [ORDINARY, FRACTION, BEYOND_FLOAT, BEYOND_DOUBLE] = [-1, 0, 1, 2];

const isDigit = (byte = 0) => byte >= ZERO && byte <= NINE;

function endOfString(source: Buffer, start: number): number {
  let at = start + 1;
  while (at < source.length && source[at] !== QUOTE) at += source[at] === BACKSLASH ? 2 : 1;
  return at;
}

function isName(source: Buffer, endOfText: number): boolean {
  let at = endOfText + 1;
  while ((source[at] as number) <= SPACE) at++;
  return source[at] === COLON;
}

/**
 * Finds the fields of JSON documents that hold such numbers, also as text, each once for each kind. It runs on every
 * document that is written, so it builds nothing: a path is a hash until it proves new.
 */
export class NumberFinder {
  private readonly seen = new Set<number>();
  /** For each open object: where its current name starts and ends, and the hash of the path up to that name. */
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly hashes: number[] = [];
  /** Of the number that was read last. */
  private kind = ORDINARY;
  private readonly mostFindings: number;

  constructor(mostFindings: number) {
    this.mostFindings = mostFindings;
  }

  /** By dotted path, what no earlier document had. */
  newFindings(source: Buffer): [path: string, NumberKind][] {
    const findings: [string, NumberKind][] = [];
    const { starts, ends, hashes, seen } = this;
    if (seen.size >= this.mostFindings) return findings;
    for (let at = 0, depth = -1, hashed = -1; at < source.length; at++) {
      const byte = source[at];
      if (byte === OPEN_OBJECT) depth++;
      else if (byte === CLOSE_OBJECT) depth--;
      else if (byte === QUOTE) {
        const start = at;
        at = endOfString(source, start);
        if (isName(source, at)) {
          starts[depth] = start;
          ends[depth] = at;
          hashed = Math.min(hashed, depth - 1);
        } else if (this.readNumber(source, start + 1) !== at) this.kind = ORDINARY;
      } else if (isDigit(byte)) at = this.readNumber(source, at) - 1;
      if (this.kind === ORDINARY) continue;
      while (hashed < depth) hashes[++hashed] = this.hashOfName(source, hashed);
      const hash = ((hashes[depth] as number) << 2) | this.kind;
      if (seen.size < this.mostFindings && !seen.has(hash)) {
        seen.add(hash);
        findings.push([this.pathAt(source, depth), NUMBER_KINDS[this.kind] as NumberKind]);
      }
      this.kind = ORDINARY;
    }
    return findings;
  }

  /** Sets `kind`, and gives the position after the number. Zeros after the point leave it whole. */
  private readNumber(source: Buffer, start: number): number {
    let at = source[start] === MINUS ? start + 1 : start;
    let whole = 0;
    let hasFraction = false;
    while (isDigit(source[at])) whole = whole * 10 + (source[at++] as number) - ZERO;
    if (source[at] === POINT) while (isDigit(source[++at])) hasFraction ||= source[at] !== ZERO;
    if (at > start && ((source[at] as number) | LOWER_CASE_BIT) === LOWER_E) {
      hasFraction = source[++at] === MINUS;
      do at++;
      while (isDigit(source[at]));
    }
    if (hasFraction) this.kind = FRACTION;
    else if (whole > 2 ** 24) this.kind = whole > Number.MAX_SAFE_INTEGER ? BEYOND_DOUBLE : BEYOND_FLOAT;
    return at;
  }

  /** FNV-1a, going on from the parent's hash. */
  private hashOfName(source: Buffer, depth: number): number {
    let hash = depth > 0 ? (this.hashes[depth - 1] as number) : 0x1c9dc5;
    for (let at = this.starts[depth] as number; at < (this.ends[depth] as number); at++)
      hash = Math.imul(hash ^ (source[at] as number), 0x1000193);
    return hash;
  }

  private pathAt(source: Buffer, depth: number): string {
    const nameAt = (start: number, level: number) =>
      JSON.parse(source.toString('utf8', start, (this.ends[level] as number) + 1));
    return this.starts
      .slice(0, depth + 1)
      .map(nameAt)
      .join('.');
  }
}
