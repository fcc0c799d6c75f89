import type { WildcardToken } from '../wildcard.ts';

export type Literal = string | number | bigint | boolean | null;

/** What a test looks at: the key, or what a path leads to in the value. No segments mean the value itself. */
export type Subject = { of: 'key' } | { of: 'value'; segments: string[] };

export type Comparison = '=' | '<' | '<=' | '>' | '>=';

export type Test =
  | { is: Comparison; literal: Literal }
  | { is: 'between'; low: Literal; high: Literal }
  | { is: 'in' | 'contains any' | 'contains all'; literals: Literal[] }
  | { is: 'like' | 'ilike'; pattern: WildcardToken[] };

export type Condition =
  | { kind: 'constant'; value: boolean }
  | { kind: 'not'; operand: Condition }
  | { kind: 'and' | 'or'; operands: Condition[] }
  | { kind: 'test'; subject: Subject; test: Test };
