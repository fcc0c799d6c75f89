import jsonata from 'jsonata';
import { numberOf } from '../document/numbers.ts';
import type { StepFunction } from './apply-step.ts';
import { exactFunctions, spell } from './jsonata-functions.ts';
import { compare, refuseBigInteger, remainder, rounded } from './jsonata-integers.ts';

// JSONata has no option for exact integers, so this file rewrites its syntax tree, and jsonata-functions.ts wraps
// its built-in functions. Neither shape is a stable interface, so package.json pins the exact version.
type Node = Record<string, unknown>;

const HELPERS = { compare, refuseBigInteger, remainder, rounded, spell };

export function compileJsonata(source: string): StepFunction {
  const expression = jsonata(source);
  rewriteForBigIntegers(expression.ast(), source, new Set());
  for (const [name, helper] of Object.entries(HELPERS)) expression.assign(`_${name}`, helper);
  for (const [name, exact] of exactFunctions) expression.assign(name, exact);
  // No result, as from `stock > 0 ? $`, drops the document.
  return async (document, { id }) => (await expression.evaluate(document, { key: id })) ?? null;
}

const call = (name: keyof typeof HELPERS, ...args: unknown[]): Node => ({
  type: 'function',
  procedure: { type: 'variable', value: `_${name}` },
  arguments: args,
});

const text = (value: string): Node => ({ type: 'string', value });

/** Makes long literals exact, and calls a helper wherever the syntax would mistake a bigint. */
function rewriteForBigIntegers(tree: unknown, source: string, seen: Set<unknown>): void {
  if (typeof tree !== 'object' || tree === null || seen.has(tree)) return;
  seen.add(tree);
  for (const child of Object.values(tree)) rewriteForBigIntegers(child, source, seen);
  const node = tree as Node;
  if (node.type === 'number' && Math.abs(node.value as number) > Number.MAX_SAFE_INTEGER) {
    // A node's position is where its text ends.
    const digits = /(?<![\d.eE])\d{16,20}$/.exec(source.slice(0, node.position as number))?.[0];
    if (digits) node.value = numberOf((node.value as number) < 0 ? `-${digits}` : digits);
  }
  // JSONata treats a bigint to the left of `?:` as false, so the operator becomes a condition, which is rewritten below.
  if (node.type === 'binary' && node.value === '?:')
    // biome-ignore lint/suspicious/noThenProperty: `then` is the field name in JSONata's syntax tree
    Object.assign(node, { type: 'condition', condition: node.lhs, then: node.lhs, else: node.rhs });
  if (node.type === 'binary') rewriteOperands(node);
  if (node.type === 'unary' && node.value === '-')
    node.expression = call('refuseBigInteger', node.expression, text('"-"'));
  if (node.type === 'condition') node.condition = call('rounded', node.condition);
  // JSONata treats a literal index apart.
  if (node.type === 'filter' && typeof (node.expr as Node).value !== 'number')
    node.expr = call('rounded', node.expr);
  if (node.type === 'template')
    for (const part of node.parts as (Node | string)[])
      if (typeof part !== 'string') part.expression = call('spell', part.expression);
  if (node.type === 'sort')
    node.terms = (node.terms as Node[]).flatMap((term) => [
      { ...term, expression: call('rounded', term.expression) },
      { ...term, expression: call('remainder', term.expression) },
    ]);
}

function rewriteOperands(node: Node): void {
  const operator = node.value as string;
  const wrap = (name: keyof typeof HELPERS, ...more: Node[]) => {
    for (const side of ['lhs', 'rhs']) node[side] = call(name, node[side], ...more);
  };
  if (operator === '&') wrap('spell');
  else if (operator === 'and' || operator === 'or') wrap('rounded');
  else if (['+', '-', '*', '/', '%', '..'].includes(operator))
    wrap('refuseBigInteger', text(`"${operator}"`));
  else if (['<', '<=', '>', '>='].includes(operator))
    Object.assign(node, call('compare', node.lhs, node.rhs, text(operator)));
}
