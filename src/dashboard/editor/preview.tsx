import { useState } from 'preact/hooks';
import type { PreviewEntry, PreviewReply } from '../api/replies.ts';
import { useTypedRequest } from '../api/request.ts';
import { Json } from '../components/json-view.tsx';
import { Origin } from '../components/origin.tsx';
import { Pill, type PillProps } from '../components/pill.tsx';
import { RequestState } from '../components/request-state.tsx';
import { count, plural } from '../format.ts';
import { sourceIn } from './source.ts';

const SIZES = 'size=5&sample=500';
const OUTCOMES: Record<PreviewEntry['action'], PillProps> = {
  index: { tone: 'good', label: 'indexed' },
  delete: { tone: 'idle', label: 'left out' },
  fail: { tone: 'bad', label: 'fails' },
};

const Entry = ({
  shown: { id, entry, action, document, reason, outputs, ...origin },
  hidesEntry,
}: {
  shown: PreviewEntry;
  hidesEntry: boolean;
}) => (
  <div class="explained">
    <div class="title">
      <code>{id}</code>
      <Pill {...OUTCOMES[action]} />
      {outputs.map(
        (output) =>
          output.action === 'fail' && (
            <Pill key={output.index} tone="bad" label={`fails in ${output.index}`} />
          ),
      )}
    </div>
    <Origin id={id} shown={origin} />
    <div class="columns">
      <Json
        label="Entry"
        value={hidesEntry ? null : entry}
        otherwise={hidesEntry ? 'not shown, as it may hold a secret' : undefined}
      />
      <Json label="Document" value={document} otherwise={reason} />
      {outputs.map((output) => (
        <Json
          key={output.index}
          label={`Document in ${output.index}`}
          value={output.document}
          otherwise={output.reason}
        />
      ))}
    </div>
  </div>
);

interface PreviewProps {
  text: string;
  /** The name of the river that it is for. */
  river?: string;
  hidesEntries?: boolean;
  /** A server that the user has already had the sidecar connect to. */
  knownServer: string | undefined;
}

/** What the river document `text` would make of real entries. */
export function Preview({ text, river, hidesEntries = false, knownServer }: PreviewProps) {
  // A half-typed address is somebody else's, and must not be sent the password.
  const [approved, approve] = useState<string>();
  const { type, server } = sourceIn(text) ?? {};
  const mayConnect = server === undefined || server === approved || server === knownServer;
  const path = `_river/_preview?${SIZES}${river ? `&river=${encodeURIComponent(river)}` : ''}`;
  const [showsEntries, setShowsEntries] = useState(!hidesEntries);
  const request = useTypedRequest<PreviewReply>(mayConnect && type !== 'push' ? path : undefined, text);
  const { answer } = request;
  return (
    <section class="card" aria-label="Preview">
      <div class="card-head">
        <h2>Preview</h2>
        <span class="muted">{answer && `${plural(answer.read, 'key')} read. `}Nothing is written.</span>
        {!showsEntries && answer && (
          <button type="button" onClick={() => setShowsEntries(true)}>
            Show entries
          </button>
        )}
      </div>
      <div class="card-body" aria-busy={request.isBusy}>
        {!mayConnect && (
          <>
            <p class="muted">This document names a server. The preview connects to it when you say so.</p>
            <div class="buttons">
              <button type="button" onClick={() => approve(server)}>
                Connect and preview
              </button>
            </div>
          </>
        )}
        {type === 'push' && (
          <p class="muted">A push river has no entries to preview: your application sends them.</p>
        )}
        {answer && answer.failed > 0 && (
          <p class="message bad">
            {count(answer.failed)} of {plural(answer.read, 'key')} would fail.
          </p>
        )}
        <RequestState request={request} busy="Reading entries…" />
        {answer?.warnings.map((warning) => (
          <p key={warning} class="message warn">
            {warning}
          </p>
        ))}
        {answer?.entries.length === 0 && <p class="empty">No entry matches. Check the source's section.</p>}
        {answer?.entries.map((shown) => (
          <Entry key={shown.id} shown={shown} hidesEntry={!showsEntries} />
        ))}
      </div>
    </section>
  );
}
