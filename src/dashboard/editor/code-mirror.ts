import { autocompletion, closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { json } from '@codemirror/lang-json';
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from '@codemirror/language';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { call } from '../api/client.ts';
import { completeFrom, type Schema } from './completion.ts';
import { appendStep } from './syntax.ts';

const theme = EditorView.theme({
  '&': { font: '13px / 1.55 var(--mono)', fontWeight: '400' },
  '&.cm-focused': { outline: '2px solid var(--accent)', borderRadius: '7px' },
  '.cm-scroller': { font: 'inherit', maxHeight: '70vh' },
  '.cm-content': { minHeight: '280px', caretColor: 'var(--ink)' },
  // Chromium carries a background over to text that replaces it, as an inline style, which the policy forbids.
  '&.cm-focused .cm-matchingBracket, &.cm-focused .cm-nonmatchingBracket': { background: 'none' },
  '&.cm-focused .cm-matchingBracket': { outline: '1px solid var(--strong-edge)' },
  '.cm-gutters': { background: 'none', color: 'var(--muted)', borderColor: 'var(--edge)' },
  '.cm-tooltip': { background: 'var(--surface)', borderColor: 'var(--strong-edge)' },
});

const colours = HighlightStyle.define([{ tag: tags.propertyName, color: 'var(--accent)' }]);

export type Editor = ReturnType<typeof openEditor>;

/** In a shadow root, where CodeMirror's styles need no inline element, which the page's policy forbids. */
export function openEditor(host: HTMLElement, label: string, text: string, changed: (text: string) => void) {
  let schema: Schema | undefined;
  // Without it there is no completion, and all else works.
  call<Schema>('GET', 'river.schema.json').then(
    (answer) => {
      schema = answer;
    },
    () => {},
  );
  const root = host.attachShadow({ mode: 'open', delegatesFocus: true });
  const view = new EditorView({
    root,
    parent: root,
    doc: text,
    extensions: [
      [json(), syntaxHighlighting(colours), theme, lineNumbers(), EditorView.lineWrapping],
      [history(), indentOnInput(), bracketMatching(), closeBrackets()],
      autocompletion({ override: [completeFrom(() => schema)], icons: false }),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ 'aria-label': label }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && changed(state.sliceDoc())),
    ],
  });
  return {
    setText(insert: string): void {
      if (insert !== view.state.sliceDoc())
        view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
    },
    /** False if the text has no place for it. */
    addStep(step: object): boolean {
      const changes = appendStep(view.state, step);
      if (!changes) return false;
      view.dispatch({
        changes,
        selection: { anchor: changes.from + changes.insert.trimEnd().length },
        scrollIntoView: true,
      });
      return true;
    },
    close: () => view.destroy(),
  };
}
