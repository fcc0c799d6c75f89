import P from 'parsimmon';
import { likeTokens } from './like.ts';
import type { Comparison, Condition, Literal, Subject, Test } from './syntax.ts';
import {
  boolean,
  constant,
  keyword,
  literal,
  literals,
  NAME,
  noArithmetic,
  optional,
  symbol,
  text,
  token,
  Unsupported,
  unsupported,
} from './tokens.ts';

const MAX_QUERY_LENGTH = 65_536;
const MAX_QUERY_DEPTH = 64;
const MAX_PATH_SEGMENTS = 20;

const RESERVED = /^(?:and|or|not|in|is|like|ilike|between|contains|null|true|false)$/i;

const segment = P.alt(token(P.regexp(NAME), 'a field'), token(P.regexp(/`([^`]+)`/, 1), 'a field')).skip(
  P.alt(
    unsupported(/\(/, 'method calls are not supported; write the field as in maker.city'),
    unsupported(/\[/, 'list indexes are not supported; use contains'),
  ).fallback(null),
);
const call = (name: string) => token(P.regexp(new RegExp(`${name}\\s*\\(\\s*\\)`, 'i')), `${name}()`);
const furtherSegments = symbol('.')
  .then(segment)
  .atMost(MAX_PATH_SEGMENTS - 1);
const notReserved = P<null>((input, offset) => {
  const word = /^[\p{L}\p{M}\p{N}_$]*/u.exec(input.slice(offset, offset + 10))?.[0] ?? '';
  return RESERVED.test(word) ? P.makeFailure(offset, 'a field') : P.makeSuccess(offset, null);
});

const subject: P.Parser<Subject> = P.alt<Subject>(
  call('key')
    .skip(unsupported(/\./, 'a key is text or an integer, and has no fields').fallback(null))
    .result({ of: 'key' }),
  call('value').then(furtherSegments.map((segments): Subject => ({ of: 'value', segments }))),
  P.seqMap(notReserved.then(segment), furtherSegments, (first, rest) => ({
    of: 'value',
    segments: [first, ...rest],
  })),
).skip(noArithmetic.fallback(null));

type Predicate = { test: Test; negated: boolean };

const operator = token(P.regexp(/==?|!=|<>|<=?|>=?/), 'a comparison such as = or <');
const MIRRORED: Record<string, string> = { '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

function comparing(operator: string, literal: Literal): Predicate {
  const negated = operator === '!=' || operator === '<>';
  return { test: { is: negated || operator === '==' ? '=' : (operator as Comparison), literal }, negated };
}

const comparison = P.seqMap(operator, literal, comparing);

const identity = P.seqMap(
  keyword('is').then(optional(keyword('not'))),
  literal,
  (negated, literal): Predicate => ({ test: { is: '=', literal }, negated }),
);

const like = (is: 'like' | 'ilike') =>
  P.seqMap(
    keyword(is).then(text),
    keyword('escape').then(text.mark()).fallback(undefined),
    (source, marked) => {
      if (marked && [...marked.value].length !== 1)
        throw new Unsupported(marked.start.offset, 'escape takes exactly one character');
      const pattern = likeTokens(source, marked?.value);
      if (!pattern)
        throw new Unsupported(marked?.start.offset ?? 0, 'the pattern ends in this escape character');
      return { is, pattern };
    },
  );

const negatable = P.alt<Test>(
  P.seqMap(keyword('between').then(literal), keyword('and').then(literal), (low, high) => ({
    is: 'between',
    low,
    high,
  })),
  keyword('in').then(literals.map((literals): Test => ({ is: 'in', literals }))),
  like('like'),
  like('ilike'),
  P.seqMap(
    keyword('contains').then(P.alt(keyword('all').result(true), keyword('any').result(false))),
    literals.or(literal.map((literal) => [literal])),
    (all, literals) => ({ is: all ? 'contains all' : 'contains any', literals }),
  ),
  keyword('contains')
    .then(
      literal
        .wrap(symbol('('), symbol(')').or(unsupported(/,/, 'for a list, write contains any or contains all')))
        .or(literal),
    )
    .map((literal): Test => ({ is: 'contains any', literals: [literal] })),
);

const predicate = P.alt(
  comparison,
  identity,
  P.seqMap(optional(keyword('not')), negatable, (negated, test): Predicate => ({ test, negated })),
);

const not = (operand: Condition): Condition => ({ kind: 'not', operand });

function testing(subject: Subject, { test, negated }: Predicate): Condition {
  const condition: Condition = { kind: 'test', subject, test };
  return negated ? not(condition) : condition;
}

const test = P.seqMap(subject, predicate, testing);
const mirroredTest = P.seqMap(constant, operator, subject, (literal, operator, subject) =>
  testing(subject, comparing(MIRRORED[operator] ?? operator, literal)),
);

function joined(kind: 'and' | 'or', operand: P.Parser<Condition>): P.Parser<Condition> {
  const separator = P.alt(keyword(kind), unsupported(/&&|\|\|/, 'write the words "and" and "or"'));
  return P.sepBy1(operand, separator).map((operands) =>
    operands.length > 1 ? { kind, operands } : operands[0],
  );
}

/** One parser per level of nesting, built when first reached, so that the limit is part of the grammar. */
function conditionAt(depth: number): P.Parser<Condition> {
  if (depth > MAX_QUERY_DEPTH)
    return unsupported(/(?:)/, `more than ${MAX_QUERY_DEPTH} parentheses are open`);
  const term = P.alt<Condition>(
    P.lazy(() => conditionAt(depth + 1)).wrap(symbol('('), symbol(')')),
    mirroredTest,
    boolean.map((value) => ({ kind: 'constant', value })),
    unsupported(
      /select\s+(?:\*|\w+\s+from\b)|where\s+\w+\s*[=<>]/i,
      'give only the condition, the part after "where"',
    ),
    unsupported(/!/, 'write the word "not"'),
    test,
  );
  const factor = P.seqMap(keyword('not').many(), term, (nots, term) => (nots.length % 2 ? not(term) : term));
  return joined('or', joined('and', factor));
}

const query = P.regexp(/\s*/).then(conditionAt(0)).skip(P.regexp(/;\s*/).desc('the end').fallback(null));

/** Throws a SyntaxError that gives the position, counted from 1. */
export function parseQuery(source: string): Condition {
  if (source.length > MAX_QUERY_LENGTH)
    throw new SyntaxError(
      `has ${source.length} characters, and a condition may have at most ${MAX_QUERY_LENGTH}`,
    );
  const errorAt = (offset: number, reason: string) => {
    const found =
      offset < source.length ? `near ${JSON.stringify(source.slice(offset, offset + 20))}` : 'the end';
    return new SyntaxError(`has an error at position ${offset + 1} (${found}): ${reason}`);
  };
  try {
    const result = query.parse(source);
    if (result.status) return result.value;
    const expected = new Set(result.expected.map((name) => (name === 'EOF' ? 'the end' : name)));
    throw errorAt(result.index.offset, `expected ${[...expected].join(', ')}`);
  } catch (error) {
    throw error instanceof Unsupported ? errorAt(error.offset, error.message) : error;
  }
}
