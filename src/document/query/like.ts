import { isNumeric, spellingOf } from '../numbers.ts';
import { ANY_ONE, ANY_RUN, matchesWildcard, type WildcardToken } from '../wildcard.ts';

/** Undefined if the pattern ends in an escape character that has nothing to escape. */
export function likeTokens(
  pattern: string,
  escapeCharacter: string | undefined,
): WildcardToken[] | undefined {
  const tokens: WildcardToken[] = [];
  let isEscaped = false;
  for (const character of pattern) {
    if (!isEscaped && character === escapeCharacter) {
      isEscaped = true;
      continue;
    }
    if (!isEscaped && character === '%') tokens.push(ANY_RUN);
    else if (!isEscaped && character === '_') tokens.push(ANY_ONE);
    else tokens.push((typeof tokens.at(-1) === 'string' ? (tokens.pop() as string) : '') + character);
    isEscaped = false;
  }
  return isEscaped ? undefined : tokens;
}

export function compileLike(pattern: WildcardToken[], ignoreCase: boolean): (value: unknown) => boolean {
  const fold = ignoreCase ? foldCase : (text: string) => text;
  const tokens = pattern.map((token) => (typeof token === 'string' ? fold(token) : token));
  return (value) => {
    const text = isNumeric(value) ? spellingOf(value) : typeof value === 'boolean' ? String(value) : value;
    return typeof text === 'string' && matchesWildcard(tokens, fold(text));
  };
}

/** Letter for letter: İ would become two characters, and Σ depends on its place in the word. */
function foldCase(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');
}
