import { getField, isFields } from '../fields.ts';
import { INTEGER } from '../numbers.ts';
import { compilePath, type Path } from '../path.ts';
import { parseQuery } from './parse.ts';
import type { Condition } from './syntax.ts';
import { compileTest } from './tests.ts';

/** `text` is what `value()` means where a text was wrapped into a document. */
type Matcher = (id: string, value: unknown, text?: unknown) => boolean;

export interface Query {
  matches: Matcher;
  /** True if no value could make an entry with this key match. */
  rulesOut(id: string): boolean;
  /** If false, `rulesOut` says all that there is to say. */
  readsValue: boolean;
}

/** Throws a SyntaxError for a condition that is wrong or not supported. */
export function compileQuery(source: string): Query {
  const condition = parseQuery(source);
  const canMatch = compileKeyTest(condition, true);
  return { matches: compile(condition), rulesOut: (id) => !canMatch(id), readsValue: readsValue(condition) };
}

function compile(condition: Condition): Matcher {
  switch (condition.kind) {
    case 'constant':
      return () => condition.value;
    case 'not': {
      const operand = compile(condition.operand);
      return (id, value, text) => !operand(id, value, text);
    }
    case 'and':
    case 'or': {
      const operands = condition.operands.map(compile);
      const quantifier = condition.kind === 'and' ? 'every' : 'some';
      return (id, value, text) => operands[quantifier]((operand) => operand(id, value, text));
    }
    case 'test': {
      const { subject } = condition;
      if (subject.of === 'key') return compileTest(condition.test, INTEGER);
      const test = compileTest(condition.test);
      if (subject.segments.length === 0) return (_, value, text) => test(text ?? value);
      const path = compilePath(subject.segments);
      return (_, value) => test(lookUp(value, path) ?? null);
    }
  }
}

/** Whether, given only the key, the condition might come out as `wanted`. */
function compileKeyTest(condition: Condition, wanted: boolean): (id: string) => boolean {
  if (!readsValue(condition)) {
    const matches = compile(condition);
    return (id) => matches(id, null) === wanted;
  }
  if (condition.kind === 'not') return compileKeyTest(condition.operand, !wanted);
  if (!('operands' in condition)) return () => true;
  const tests = condition.operands.map((operand) => compileKeyTest(operand, wanted));
  const quantifier = (condition.kind === 'and') === wanted ? 'every' : 'some';
  return (id) => tests[quantifier]((test) => test(id));
}

function readsValue(condition: Condition): boolean {
  if (condition.kind === 'constant') return false;
  if (condition.kind === 'test') return condition.subject.of === 'value';
  return condition.kind === 'not' ? readsValue(condition.operand) : condition.operands.some(readsValue);
}

/** A path through a list gives the list of what it finds in the elements, which `contains` can search. */
function lookUp(node: unknown, path: Path): unknown {
  if (Array.isArray(node)) {
    const found = node.flatMap((item) => lookUp(item, path) ?? []);
    return found.length > 0 ? found : undefined;
  }
  if (!isFields(node)) return undefined;
  for (const { name, rest } of path) {
    const found = rest ? lookUp(getField(node, name), rest) : getField(node, name);
    if (found !== undefined) return found;
  }
  return undefined;
}
