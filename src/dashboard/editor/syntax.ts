import { ensureSyntaxTree, syntaxTree } from '@codemirror/language';
import type { EditorState } from '@codemirror/state';
import type { SyntaxNode } from '@lezer/common';

export const treeOf = (state: EditorState) =>
  ensureSyntaxTree(state, state.doc.length, 200) ?? syntaxTree(state);

/** Without its quotes. */
export function nameOf(property: SyntaxNode, state: EditorState): string {
  const name = property.getChild('PropertyName');
  return name ? state.sliceDoc(name.from + 1, name.to - 1) : '';
}

/** The way from the document to a node: a name for each property, and null for each element of a list. */
export function pathTo(node: SyntaxNode, state: EditorState): (string | null)[] {
  const path: (string | null)[] = [];
  for (let at = node.parent; at; at = at.parent) {
    if (at.name === 'Property') path.unshift(nameOf(at, state));
    if (at.name === 'Array') path.unshift(null);
  }
  return path;
}

/** The change that adds a step at the end of the main pipeline. Undefined if the text has no place for one. */
export function appendStep(state: EditorState, step: object) {
  const document = treeOf(state).topNode.getChild('Object');
  const pipeline = document
    ?.getChildren('Property')
    .find((property) => nameOf(property, state) === 'pipeline');
  const list = pipeline ? pipeline.getChild('Array') : document;
  const last = list?.lastChild?.prevSibling;
  if (!list || !last) return undefined;
  const comma = last.from === list.from ? '' : ',';
  const line = `\n    ${JSON.stringify(step)}\n  `;
  return {
    from: last.to,
    to: list.to - 1,
    insert: pipeline ? comma + line : `${comma}\n  "pipeline": [${line}]\n`,
  };
}
