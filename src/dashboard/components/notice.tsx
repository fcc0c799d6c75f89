import { useEffect, useState } from 'preact/hooks';
import { useRecovery } from '../api/recovery.ts';
import { usePlace } from '../location.ts';
import type { Tone } from '../tone.ts';

const SHOWN_MS = 6000;

interface Message {
  tone: Tone;
  text: string;
}

let show: (message: Message) => void;

/** Says how an action ended. Any but a `good` notice stays until it is dismissed, and a `bad` one at most until an outage ends or the page changes. */
export const announce = (tone: Tone, text: string) => show({ tone, text });

export function Notice() {
  const [notice, setNotice] = useState<Message>();
  show = setNotice;
  useEffect(() => {
    if (notice?.tone !== 'good') return;
    const timer = setTimeout(() => setNotice(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  const forgetBad = () => setNotice((shown) => (shown?.tone === 'bad' ? undefined : shown));
  useRecovery(forgetBad);
  useEffect(forgetBad, [usePlace().hash]);
  return (
    <div role="status">
      {notice && (
        <div class={`notice ${notice.tone}`}>
          <span>{notice.text}</span>
          <button type="button" onClick={() => setNotice(undefined)}>
            Dismiss
          </button>
        </div>
      )}
    </div>
  );
}
