import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { announce } from '../components/notice.tsx';
import type { Editor } from './code-mirror.ts';
import { STEP_EXAMPLES } from './step-examples.ts';

const LABEL = 'River document';

export function DocumentEditor(props: { text: string; onInput(text: string): void }) {
  const host = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  const [editor, setEditor] = useState<Editor | 'missing'>();
  const [example, setExample] = useState(Object.keys(STEP_EXAMPLES)[0] as string);
  useEffect(() => {
    const typed = (text: string) => text !== latest.current.text && latest.current.onInput(text);
    // It is larger than all the rest of the page, and most visits do not need it.
    const opening = import('./code-mirror.ts').then(
      ({ openEditor }) =>
        host.current ? openEditor(host.current, LABEL, latest.current.text, typed) : undefined,
      () => 'missing' as const,
    );
    opening.then(setEditor);
    return () => void opening.then((opened) => typeof opened === 'object' && opened.close());
  }, []);
  const opened = editor === 'missing' ? undefined : editor;
  useLayoutEffect(() => opened?.setText(props.text), [opened, props.text]);

  function addStep() {
    if (!opened?.addStep(STEP_EXAMPLES[example] as object))
      announce(
        'bad',
        'The document has no place for a step. Make it a JSON object whose "pipeline" is a list.',
      );
  }

  return (
    <>
      <div class="field">
        {LABEL}
        <div ref={host} class="code" />
        {editor === 'missing' && (
          <p class="message bad">The editor did not load. Reload the page: your text is kept.</p>
        )}
        <small>Type a quote to see the keys and values that fit there.</small>
      </div>
      <div class="buttons examples">
        <select
          aria-label="Example step"
          value={example}
          onChange={({ currentTarget }) => setExample(currentTarget.value)}
        >
          {Object.keys(STEP_EXAMPLES).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <button type="button" onClick={addStep}>
          Add step
        </button>
      </div>
    </>
  );
}
