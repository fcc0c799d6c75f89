import { useEffect, useState } from 'preact/hooks';
import { CallError, riverPath } from '../../api/client.ts';
import { refresh } from '../../api/polling.ts';
import { useRecovery } from '../../api/recovery.ts';
import type { DiscoveredFamily, Registration, RiverStatus } from '../../api/replies.ts';
import { announce } from '../../components/notice.tsx';
import { DocumentEditor } from '../../editor/document-editor.tsx';
import { Preview } from '../../editor/preview.tsx';
import { sourceIn } from '../../editor/source.ts';
import { sentence } from '../../format.ts';
import { forgetKept, useKept } from '../../kept.ts';
import { riverLink } from '../../location.ts';
import { act } from '../../status/actions.ts';
import { Families } from './families.tsx';

const SOURCES: Record<string, object> = {
  redis: { keys: 'product:*' },
  coherence: { address: 'localhost:1408', cache: 'default' },
  hazelcast: { address: 'localhost:5701', map: 'default' },
  infinispan: { address: 'localhost:11222', cache: 'default' },
  push: {},
};

const templateFor = (type: string) => JSON.stringify({ type, [type]: SOURCES[type], pipeline: [] }, null, 2);

interface Draft {
  name: string;
  type: string;
  /** A text for each source. */
  texts: Record<string, string>;
  picked?: { family: DiscoveredFamily; server: string | undefined } | undefined;
}

interface Submission {
  isSending: boolean;
  error?: CallError;
  /** The river that was created, or may have been if no reply came. */
  created?: string;
}

const BLANK: Draft = { name: '', type: 'redis', texts: {} };
const DRAFT = 'new river';
const MAY_EXIST =
  'The river may have been created even so. Pressing Create river again cannot make a second one.';

/** The same call would replace a river of that name. One with this very document is what a lost reply leaves. */
async function checkIsNew(name: string, body: string): Promise<void> {
  const { result } = await act<Registration>('PUT', riverPath(name, '_meta?dry_run=true'), body);
  if (result === 'updated') throw new Error(`There is already a river named ${name}. Choose another name.`);
}

export function NewRiverPage({ rivers }: { rivers: RiverStatus[] | undefined }) {
  const [draft, setDraft] = useKept(DRAFT, BLANK);
  const [{ isSending, error, created }, setSubmission] = useState<Submission>({ isSending: false });
  const text = draft.texts[draft.type] ?? templateFor(draft.type);
  function change(part: Partial<Draft>) {
    setDraft({ ...draft, ...part });
    if (error) setSubmission({ isSending: false, created });
  }
  useRecovery(() => error?.isOutage && setSubmission({ isSending: false, created }));

  function pick(family: DiscoveredFamily, document: string) {
    const isNamed = draft.name !== '' && draft.name !== draft.picked?.family.name;
    change({
      name: isNamed ? draft.name : family.name,
      texts: { ...draft.texts, [draft.type]: document },
      picked: { family, server: sourceIn(document)?.server },
    });
  }

  async function submit(event: Event) {
    event.preventDefault();
    if (isSending) return;
    setSubmission({ isSending: true });
    const name = draft.name.trim();
    let sent: string | undefined;
    try {
      await checkIsNew(name, text);
      sent = name;
      // The text is sent as typed, so its numbers keep their digits.
      const { result, warnings } = await act<Registration>('PUT', riverPath(name, '_meta'), text);
      const done =
        result === 'created' ? `${name} is created.` : `${name} exists already, with this very document.`;
      announce(warnings.length > 0 ? 'warn' : 'good', [done, ...warnings.map(sentence)].join(' '));
      setSubmission({ isSending: true, created: name });
    } catch (thrown) {
      const failure = CallError.from(thrown);
      setSubmission({
        isSending: false,
        error: failure,
        created: failure.isOutage ? (sent ?? created) : undefined,
      });
    }
    refresh();
  }

  const listed = rivers?.find(({ name }) => name === created)?.name;
  useEffect(() => {
    if (!listed) return;
    forgetKept(DRAFT);
    location.hash = riverLink(listed);
  }, [listed]);

  return (
    <>
      <div class="page-head">
        <h1>New river</h1>
      </div>
      <Families text={text} picked={draft.picked?.family} onPick={pick} />
      <div class="columns editor">
        <form class="card" onSubmit={submit}>
          <div class="columns">
            <label>
              Name
              <input
                value={draft.name}
                onInput={({ currentTarget }) => change({ name: currentTarget.value })}
                placeholder="products"
                required
                pattern="\s*[A-Za-z0-9][\w.\-]*\s*"
                title="Letters, digits, dots, dashes and underscores, starting with a letter or digit"
                autocapitalize="off"
                autocomplete="off"
                spellcheck={false}
              />
            </label>
            <label>
              Source
              <select
                value={draft.type}
                onChange={({ currentTarget }) => change({ type: currentTarget.value, picked: undefined })}
              >
                {Object.keys(SOURCES).map((type) => (
                  <option key={type} value={type}>
                    {type}
                  </option>
                ))}
              </select>
            </label>
          </div>
          <DocumentEditor
            text={text}
            onInput={(typed) => change({ texts: { ...draft.texts, [draft.type]: typed } })}
          />
          <p class="muted">
            The index is named after the river, unless <code>index.index</code> names another.
          </p>
          {error && (
            <p class="message bad" role="alert">
              {error.message} {created && MAY_EXIST}
            </p>
          )}
          <div class="buttons">
            <button type="submit" class="primary" aria-disabled={isSending}>
              Create river
            </button>
          </div>
        </form>
        <Preview
          key={draft.picked?.family.keys}
          text={text}
          river={/^[a-z\d][a-z\d_.-]{0,99}$/.test(draft.name.trim()) ? draft.name.trim() : undefined}
          hidesEntries={draft.picked?.family.fields.some(({ type }) => type === 'secret') ?? false}
          knownServer={draft.picked?.server}
        />
      </div>
    </>
  );
}
