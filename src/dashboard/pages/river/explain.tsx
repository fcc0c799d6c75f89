import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { riverPath } from '../../api/client.ts';
import type { ExplainedTarget, Explanation, RiverStatus } from '../../api/replies.ts';
import { useRequest } from '../../api/request.ts';
import { Json } from '../../components/json-view.tsx';
import { Origin } from '../../components/origin.tsx';
import { Pill } from '../../components/pill.tsx';
import { RequestState } from '../../components/request-state.tsx';
import { moment } from '../../format.ts';

const MEANINGS: Record<NonNullable<ExplainedTarget['verdict']>, string> = {
  right: 'The index agrees with the grid.',
  missing: 'The index lacks this document.',
  stale: 'The index holds another version of this document.',
  unwanted: 'The index holds a document, and the entry no longer makes one.',
  orphaned: 'The index holds a document, and the grid lacks its entry or a key that it requires.',
  failed: 'The entry makes no valid document.',
};

/** With nothing in the index and nothing to put there, to say "right" would hide a mistyped id. */
function findingOf({ verdict, action, entryExists, failure, reason }: ExplainedTarget) {
  if (verdict === 'right' && action === 'delete')
    return entryExists
      ? ({ tone: 'idle', label: 'left out', text: `It has no document, as ${reason}.` } as const)
      : ({
          tone: 'warn',
          label: 'no such entry',
          text: 'Neither the grid nor the index has this id.',
        } as const);
  if (!verdict) return undefined;
  if (failure)
    return {
      tone: 'bad',
      label: 'failed',
      text: verdict === 'right' ? 'Its last write failed.' : MEANINGS[verdict],
    } as const;
  return { tone: verdict === 'right' ? 'good' : 'bad', label: verdict, text: MEANINGS[verdict] } as const;
}

function Target({ id, target }: { id: string; target: ExplainedTarget }) {
  const { index, entry, document, reason, indexed, writtenAt, pending, failure } = target;
  const finding = findingOf(target);
  return (
    <div class="explained">
      <div class="title">
        <code>{id}</code>
        <span class="muted">in {index}</span>
        {finding && (
          <>
            <Pill tone={finding.tone} label={finding.label} />
            <span>{finding.text}</span>
          </>
        )}
        {writtenAt !== null && <span class="muted">Last written {moment(writtenAt)}</span>}
      </div>
      {pending && (
        <p class="message busy">
          A change ({pending.op}) of {moment(pending.timestamp)} waits to be written.
        </p>
      )}
      {failure && (
        <p class="message warn">
          Failed at {moment(failure.timestamp)}: {failure.reason}
        </p>
      )}
      <Origin id={id} shown={target} />
      <div class="columns">
        <Json label="Entry in the grid" value={entry} />
        <Json label="Document it makes" value={document} otherwise={`none: ${reason}`} />
        <Json label="Document in the index" value={indexed} />
      </div>
    </div>
  );
}

export interface Asked {
  id: string;
  /** In the index that is being built. */
  rebuild?: boolean;
}

/** A text field holds no line break. */
const inField = (id: string) => id.replaceAll('\n', '␊').replaceAll('\r', '␍');
const fromField = (text: string) => text.replaceAll('␊', '\n').replaceAll('␍', '\r');

/** `asked` is an id that was picked elsewhere on the page. The answer is renewed whenever the river has done something. */
export function Explain({ river, asked }: { river: RiverStatus; asked: Asked | undefined }) {
  const { name, counters, failures, pending, rebuild, targets } = river;
  const request = useRequest<Explanation>();
  const field = useRef<HTMLInputElement>(null);
  const [shown, setShown] = useState<Asked>();
  const inRebuild = shown?.rebuild === true && rebuild !== null;
  useEffect(() => {
    if (!shown) return;
    const query = new URLSearchParams({ id: shown.id, rebuild: String(inRebuild) });
    request.send('GET', riverPath(name, `_explain?${query}`));
  }, [shown, inRebuild]);
  useEffect(request.renew, [
    JSON.stringify([counters, failures, pending, rebuild?.failures, targets[0]?.reconciledAt]),
  ]);
  useLayoutEffect(() => {
    if (!asked || !field.current) return;
    field.current.value = inField(asked.id);
    field.current.focus();
    field.current.scrollIntoView({ block: 'center' });
    setShown(asked);
  }, [asked]);
  function submit(event: Event) {
    event.preventDefault();
    const text = field.current?.value ?? '';
    setShown(shown && text === inField(shown.id) ? { ...shown } : { id: fromField(text) });
  }
  const { answer } = request;
  const hasStraySpace = answer?.entry === null && answer.id !== answer.id.trim();
  return (
    <section class="card" aria-label="Explain">
      <form class="card-head" onSubmit={submit}>
        <h2>Explain one id</h2>
        <input
          ref={field}
          class="wide"
          aria-label="Id"
          placeholder="An entry's key, such as product:42"
          required
          autocapitalize="off"
          autocomplete="off"
          spellcheck={false}
        />
        <button type="submit">Explain</button>
      </form>
      <div class="card-body" aria-live="polite" aria-busy={request.isBusy}>
        <RequestState request={request} busy="Looking…" />
        {hasStraySpace && (
          <p class="message warn">This id begins or ends with a space, which counts as part of it.</p>
        )}
        {answer && request.at && (
          <p class="muted">
            {inRebuild ? 'In the new index, as' : 'As'} of {moment(request.at)}
          </p>
        )}
        {answer &&
          [answer, ...answer.outputs].map((target) => (
            <Target key={target.index} id={answer.id} target={target} />
          ))}
      </div>
    </section>
  );
}
