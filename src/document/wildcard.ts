export const ANY_RUN = Symbol('any run of characters');
export const ANY_ONE = Symbol('any one character');

export type WildcardToken = string | typeof ANY_RUN | typeof ANY_ONE;

/**
 * Matches a whole text in at most text x pattern steps, where a regular expression could take exponential time:
 * on a mismatch only the latest run is stretched. A string token is a literal.
 */
export function matchesWildcard(tokens: WildcardToken[], text: string): boolean {
  let token = 0;
  let at = 0;
  let afterRun = -1;
  let runEnd = 0;
  while (token < tokens.length || at < text.length) {
    const expected = tokens[token];
    if (expected === ANY_RUN) {
      afterRun = ++token;
      if (token === tokens.length) return true;
      runEnd = at;
    } else if (expected === ANY_ONE && at < text.length) {
      at += widthAt(text, at);
      token++;
    } else if (typeof expected === 'string' && text.startsWith(expected, at)) {
      at += expected.length;
      token++;
    } else if (afterRun >= 0 && runEnd < text.length) {
      runEnd += widthAt(text, runEnd);
      const next = tokens[afterRun];
      if (typeof next === 'string') runEnd = text.indexOf(next, runEnd);
      if (runEnd < 0) return false;
      at = runEnd;
      token = afterRun;
    } else return false;
  }
  return true;
}

function widthAt(text: string, at: number): number {
  return (text.codePointAt(at) as number) > 0xffff ? 2 : 1;
}
