import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { CallError } from '../api/client.ts';
import { refresh } from '../api/polling.ts';
import type { Action, Question } from '../status/actions.ts';
import { announce } from './notice.tsx';

/** Pause turns into Resume, so the second half of a double click must find the button still busy. */
const LEAST_BUSY_MS = 700;

/** It is part of its button, so a question whose reason has gone is withdrawn with it. */
function Confirmation({ title, text, yes, onAnswer }: Question & { onAnswer(yes: boolean): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onClose={({ currentTarget }) => onAnswer(currentTarget.returnValue === 'yes')}
    >
      <h2>{title}</h2>
      <p>{text}</p>
      <div class="buttons">
        <button type="button" onClick={() => dialog.current?.close()}>
          Go back
        </button>
        <button type="button" class="danger" onClick={() => dialog.current?.close('yes')}>
          {yes}
        </button>
      </div>
    </dialog>
  );
}

export function ActionButton({ action }: { action: Action }) {
  const { label, primary, question } = action;
  const [step, setStep] = useState<'idle' | 'asking' | 'sending'>('idle');
  async function send() {
    setStep('sending');
    const rested = new Promise((resolve) => setTimeout(resolve, LEAST_BUSY_MS));
    try {
      const done = await action.send();
      const [tone, text] = typeof done === 'string' ? (['good', done] as const) : done;
      announce(tone, text);
    } catch (error) {
      const { status, message } = CallError.from(error);
      announce('bad', status ? message : `${message} It may not have got the request.`);
    }
    refresh();
    await rested;
    setStep('idle');
  }
  const press = ({ detail: clicks }: MouseEvent) =>
    step === 'idle' && clicks < 2 && (question ? setStep('asking') : send());
  // Not `disabled`, which would take the focus away.
  return (
    <>
      <button
        type="button"
        class={primary ? 'primary' : ''}
        aria-disabled={step === 'sending'}
        onClick={press}
      >
        {label}
      </button>
      {step === 'asking' && question && (
        <Confirmation {...question} onAnswer={(yes) => (yes ? send() : setStep('idle'))} />
      )}
    </>
  );
}
