import P from 'parsimmon';
import { numberOf } from '../numbers.ts';
import type { Literal } from './syntax.ts';

export const NAME = /[\p{L}_$][\p{L}\p{M}\p{N}_$]*/u;
const WORD_END = '(?![\\p{L}\\p{M}\\p{N}_$])';

/** Ends the parse at once: what stands at `offset` is understood, and is not allowed. */
export class Unsupported extends Error {
  readonly offset: number;

  constructor(offset: number, reason: string) {
    super(reason);
    this.offset = offset;
  }
}

export const token = <T>(parser: P.Parser<T>, name: string) => parser.desc(name).skip(P.regexp(/\s*/));
export const symbol = (text: string) => token(P.string(text), `"${text}"`);
export const keyword = (word: string) => token(P.regexp(new RegExp(word + WORD_END, 'iu')), word);
export const optional = (parser: P.Parser<unknown>) => parser.result(true).fallback(false);

/** Never matches, and adds nothing to the list of what was expected. */
export function unsupported(pattern: RegExp, reason: string): P.Parser<never> {
  const sticky = new RegExp(pattern.source, `${pattern.flags}y`);
  return P<never>((input, offset) => {
    sticky.lastIndex = offset;
    if (sticky.test(input)) throw new Unsupported(offset, reason);
    return P.makeFailure(offset, []) as P.Reply<never>;
  });
}

export const text = P.alt(
  token(P.regexp(/'((?:[^']|'')*)'(?!')/, 1), 'quoted text').map((inner) => inner.replaceAll("''", "'")),
  token(P.regexp(/"((?:[^"]|"")*)"(?!")/, 1), 'quoted text').map((inner) => inner.replaceAll('""', '"')),
  unsupported(/['"]/, 'this quote is never closed'),
  unsupported(/[‘’“”„]/, `this is a typographic quote; use ' or "`),
);

// The suffixes are Java's: 10L, 2.5d, 2.5f.
const NUMBER = new RegExp(`([+-]?(?:\\d+(?:\\.\\d*)?|\\.\\d+)(?:e[+-]?\\d+)?)[ldf]?${WORD_END}`, 'iu');
const number = token(P.regexp(NUMBER, 1), 'a number').map((digits) =>
  numberOf(digits.replace(/^\+?(-?)0*(?=\d)/, '$1')),
);

export const boolean = P.alt(keyword('true').result(true), keyword('false').result(false));
export const noArithmetic = unsupported(/[-+*/%]/, 'arithmetic is not supported');

export const constant = P.alt<Literal>(text, number, boolean, keyword('null').result(null));

export const literal = P.alt<Literal>(
  constant,
  unsupported(/[?:]\w/, 'bind variables are not supported; write the value itself'),
  unsupported(NAME, 'a name cannot stand here; put text in quotes (comparing two fields is not supported)'),
).skip(noArithmetic.fallback(null));

export const literals = P.sepBy(literal, symbol(',')).wrap(symbol('('), symbol(')'));
