const STAR = 'star';
/** A number is a literal byte, and a function tests the one byte of a `?` or a class. */
type Token = typeof STAR | number | ((byte: number) => boolean);

const [BACKSLASH, CARET, DASH, CLOSE] = Buffer.from('\\^-]');

function readClass(glob: Buffer, start: number): { token: Token; end: number } {
  const negated = glob[start] === CARET;
  const members = new Set<number>();
  let at = negated ? start + 1 : start;
  for (; at < glob.length && glob[at] !== CLOSE; at++) {
    if (glob[at] === BACKSLASH && at + 1 < glob.length) members.add(glob[++at] as number);
    else if (glob[at + 1] === DASH && at + 2 < glob.length) {
      const ends = [glob[at] as number, glob[at + 2] as number];
      for (let byte = Math.min(...ends); byte <= Math.max(...ends); byte++) members.add(byte);
      at += 2;
    } else members.add(glob[at] as number);
  }
  return { token: (byte) => members.has(byte) !== negated, end: at };
}

function tokenize(text: string): Token[] {
  const glob = Buffer.from(text);
  const tokens: Token[] = [];
  for (let at = 0; at < glob.length; at++) {
    const character = String.fromCharCode(glob[at] as number);
    if (character === '*') tokens.push(STAR);
    else if (character === '?') tokens.push(() => true);
    else if (character === '[') {
      const { token, end } = readClass(glob, at + 1);
      tokens.push(token);
      at = end;
    } else tokens.push(glob[character === '\\' && at + 1 < glob.length ? ++at : at] as number);
  }
  return tokens;
}

/**
 * Backtracks to the last star only, so the time is at most the product of the two lengths.
 * `starts` gets the place in the key at which each token begins.
 */
function matches(tokens: Token[], key: Buffer, starts?: number[]): boolean {
  let [next, at, lastStar, resumeAt] = [0, 0, -1, 0];
  while (at < key.length) {
    const token = tokens[next];
    if (starts) starts[next] = at;
    if (token === STAR) [lastStar, resumeAt] = [next++, at];
    else if (typeof token === 'number' ? token === key[at] : token?.(key[at] as number))
      [next, at] = [next + 1, at + 1];
    else if (lastStar >= 0) [next, at] = [lastStar + 1, ++resumeAt];
    else return false;
  }
  starts?.fill(key.length, next);
  return tokens.slice(next).every((token) => token === STAR);
}

/** The text that every match starts with. */
export function literalPrefix(glob: string): string {
  return glob.split(/[*?[\\]/, 1)[0] as string;
}

export const escapeGlob = (text: string) => text.replace(/[*?[\]\\]/g, '\\$&');

/** The texts before, between and after the wildcards. */
export function literalsOf(glob: string): string[] {
  const literals: number[][] = [[]];
  for (const token of tokenize(glob)) {
    if (typeof token === 'number') literals.at(-1)?.push(token);
    else literals.push([]);
  }
  return literals.map((bytes) => Buffer.from(bytes).toString());
}

/** Matches as Redis's `SCAN ... MATCH` does: byte by byte, with `*`, `?`, classes and backslash. */
export function compileGlob(glob: string): (key: string) => boolean {
  const prefix = literalPrefix(glob);
  if (glob === `${prefix}*`) return (key) => key.startsWith(prefix);
  const tokens = tokenize(glob);
  return (key) => key.startsWith(prefix) && matches(tokens, Buffer.from(key));
}

/** Gives what each wildcard matched, or undefined for no match. An earlier star takes as little as it can. */
export function compileCaptures(glob: string): (key: string) => string[] | undefined {
  const prefix = literalPrefix(glob);
  if (glob === `${prefix}*`)
    return (key) => (key.startsWith(prefix) ? [key.slice(prefix.length)] : undefined);
  const tokens = tokenize(glob);
  const wildcards = tokens.flatMap((token, at) => (typeof token === 'number' ? [] : at));
  return (key) => {
    const [bytes, starts] = [Buffer.from(key), new Array<number>(tokens.length + 1)];
    if (!matches(tokens, bytes, starts)) return undefined;
    return wildcards.map((at) => bytes.toString('utf8', starts[at], starts[at + 1]));
  };
}
