import { useEffect } from 'preact/hooks';
import { call, riverPath } from '../../api/client.ts';
import type { Plan } from '../../api/replies.ts';
import { useRequest, useTypedRequest } from '../../api/request.ts';
import { ActionButton } from '../../components/action-button.tsx';
import { RequestState } from '../../components/request-state.tsx';
import { DocumentEditor } from '../../editor/document-editor.tsx';
import { Preview } from '../../editor/preview.tsx';
import { sourceIn } from '../../editor/source.ts';
import { sentence } from '../../format.ts';
import { editDraft, forgetKept, useKept } from '../../kept.ts';
import { riverLink } from '../../location.ts';
import { type Edit, saveByRebuild, saveInPlace } from './save-actions.ts';

const textOf = (document: unknown) => JSON.stringify(document, null, 2);

const CHANGED_ELSEWHERE = 'Someone else has changed this river since you began to edit it.';

function Outlook({ plan: { change, reason, warnings }, isPush }: { plan: Plan; isPush: boolean }) {
  const inPlace = isPush
    ? 'This change needs no rebuild. It applies to what is pushed from now on.'
    : 'This change needs no rebuild. The river brings its index up to it, and tries its failures again.';
  const text = {
    none: 'Nothing has changed yet.',
    in_place: inPlace,
    partly_in_place: 'This change can be saved, but takes its full effect only with a rebuild.',
    rebuild: `This change needs a rebuild: ${reason}.`,
  };
  return (
    <div role="status" class="outlook">
      <p class={`message ${change === 'rebuild' ? 'warn' : 'idle'}`}>{text[change]}</p>
      {warnings.map((warning) => (
        <p key={warning} class="message warn">
          {sentence(warning)}
        </p>
      ))}
    </div>
  );
}

/** `stored` is the river's document as it is now, and `reread` asks for that again. */
function Editor({ name, stored, reread }: { name: string; stored: string; reread(): void }) {
  const key = editDraft(name);
  const [draft, setDraft] = useKept(key, { base: stored, text: stored });
  // A draft without a change is none, however old.
  const { base, text } = draft.text === draft.base ? { base: stored, text: stored } : draft;
  const plan = useTypedRequest<Plan>(riverPath(name, '_plan'), text);
  const isPush = sourceIn(text)?.type === 'push';
  const edit: Edit = {
    name,
    text,
    async checkUnchanged() {
      if (textOf(await call('GET', riverPath(name, '_meta'), { exact: true })) === base) return;
      reread();
      throw new Error(`${CHANGED_ELSEWHERE} Nothing was saved.`);
    },
    done() {
      forgetKept(key);
      location.hash = riverLink(name);
    },
  };
  const change = plan.isBusy || base !== stored ? undefined : plan.answer?.change;
  return (
    <div class="columns editor">
      <form class="card" onSubmit={(event) => event.preventDefault()}>
        <DocumentEditor text={text} onInput={(typed) => setDraft({ base, text: typed })} />
        {text.includes('***') && (
          <p class="muted">*** stands for a stored secret, as long as its server stays the same.</p>
        )}
        {base !== stored && <p class="message warn">{CHANGED_ELSEWHERE}</p>}
        <div aria-busy={plan.isBusy}>
          <RequestState request={plan} busy="Checking…" />
          {plan.answer && <Outlook plan={plan.answer} isPush={isPush} />}
        </div>
        <div class="buttons">
          {change?.endsWith('in_place') && <ActionButton action={saveInPlace(edit, change === 'in_place')} />}
          {change && change !== 'none' && !isPush && (
            <ActionButton action={saveByRebuild(edit, change !== 'in_place')} />
          )}
          {base !== stored && (
            <button type="button" onClick={() => setDraft({ base: stored, text })}>
              Keep my text
            </button>
          )}
          {text !== stored && (
            <button type="button" onClick={() => setDraft({ base: stored, text: stored })}>
              Discard my changes
            </button>
          )}
        </div>
      </form>
      <Preview text={text} river={name} hidesEntries knownServer={sourceIn(stored)?.server} />
    </div>
  );
}

export function EditRiverPage({ name }: { name: string }) {
  const stored = useRequest();
  useEffect(() => void stored.send('GET', riverPath(name, '_meta')), []);
  return (
    <>
      <div class="page-head">
        <h1>Edit {name}</h1>
        <a href={riverLink(name)}>Back to the river</a>
      </div>
      <RequestState request={stored} busy="Reading…" />
      {stored.answer !== undefined && (
        <Editor name={name} stored={textOf(stored.answer)} reread={stored.renew} />
      )}
    </>
  );
}
