import { useEffect, useRef } from 'preact/hooks';
import type { DiscoveredFamily, Discovery } from '../../api/replies.ts';
import { useRequest } from '../../api/request.ts';
import { RequestState } from '../../components/request-state.tsx';
import { sourceIn } from '../../editor/source.ts';
import { count, plural } from '../../format.ts';

interface FamiliesProps {
  /** The river document as typed. */
  text: string;
  picked: DiscoveredFamily | undefined;
  /** `document` is the family's river, with the source as it was typed. */
  onPick(family: DiscoveredFamily, document: string): void;
}

const storageOf = ({ type, format, compression }: DiscoveredFamily) =>
  [type, format, compression].filter(Boolean).join(', ');

function Details({ family: { keys, fields, guesses } }: { family: DiscoveredFamily }) {
  const top = useRef<HTMLDivElement>(null);
  // Below a long list, the family's fields and documents would be out of sight.
  useEffect(() => top.current?.scrollIntoView(), [keys]);
  return (
    <div class="columns" ref={top}>
      <table aria-label={`Fields of ${keys}`}>
        <thead>
          <tr>
            <th>Field</th>
            <th>Type</th>
            <th>Examples</th>
          </tr>
        </thead>
        <tbody>
          {fields.map(({ path, type, isList, examples }) => (
            <tr key={path}>
              <td>
                <code>{path}</code>
              </td>
              <td>{isList ? `list of ${type}` : type}</td>
              <td class="examples">{examples.map((example) => JSON.stringify(example)).join(', ')}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <ul class="guesses" aria-label="What was guessed">
        {guesses.map((guess) => (
          <li key={guess}>{guess}.</li>
        ))}
      </ul>
    </div>
  );
}

/** What the document's source holds. Only the sidecar's own Redis is asked without a click. */
export function Families({ text, picked, onPick }: FamiliesProps) {
  const request = useRequest<Discovery>();
  const source = sourceIn(text);
  const body = source && JSON.stringify({ type: source.type, [source.type]: source.connection });
  const isOwn = source?.type === 'redis' && Object.keys(source.connection).length === 0;
  const look = () => request.send('POST', '_discover', body);
  // A document that is being edited is often no JSON, and the list stays meanwhile.
  useEffect(() => {
    if (body && !isOwn) request.cancel();
  }, [body]);
  useEffect(() => {
    if (isOwn && !request.answer && !request.isBusy) look();
  }, [isOwn]);
  const { answer } = request;

  function pick(family: DiscoveredFamily) {
    const type = String(family.river?.type);
    const section = { ...(family.river?.[type] as object), ...source?.connection };
    onPick(family, JSON.stringify({ ...family.river, [type]: section }, null, 2));
  }

  return (
    <section class="card families" aria-label="Families of keys">
      <div class="card-head">
        <h2>What the source holds</h2>
        <span class="muted">
          {answer && `${answer.complete ? 'All' : 'The first'} ${plural(answer.scanned, 'key')} looked at. `}
          Nothing is written.
        </span>
        {source && source.type !== 'push' && (
          <button type="button" aria-disabled={request.isBusy} onClick={() => request.isBusy || look()}>
            {answer ? 'Look again' : 'Look at the source'}
          </button>
        )}
      </div>
      <div class="card-body" aria-busy={request.isBusy}>
        <RequestState request={request} busy="Sampling keys…" />
        {!answer && !request.isBusy && !request.error && (
          <p class="muted">
            {source?.type === 'push'
              ? 'A push river has no source to look at.'
              : 'Name the source in the river document, then look at it.'}
          </p>
        )}
        {answer?.families.length === 0 && <p class="empty">The source holds no keys.</p>}
        {answer && answer.families.length > 0 && (
          <table aria-label="Families">
            <thead>
              <tr>
                <th>Keys</th>
                <th>Entries</th>
                <th>Stored as</th>
                <th>River</th>
              </tr>
            </thead>
            <tbody>
              {answer.families.map((family) => (
                <tr key={family.name}>
                  <td>
                    <code>{family.keys}</code>
                  </td>
                  <td>{(answer.complete ? '' : 'about ') + count(family.count)}</td>
                  <td>{storageOf(family)}</td>
                  <td>
                    {family.river ? (
                      <button
                        type="button"
                        aria-label={`Use ${family.keys}`}
                        class={family.keys === picked?.keys ? 'primary' : ''}
                        aria-pressed={family.keys === picked?.keys}
                        onClick={() => pick(family)}
                      >
                        Use
                      </button>
                    ) : (
                      <span class="muted">{family.reason}.</span>
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
        {answer && answer.unlisted > 0 && (
          <p class="muted">
            {plural(answer.unlisted, 'smaller family is', 'smaller families are')} not listed.
          </p>
        )}
        {picked && <Details family={picked} />}
      </div>
    </section>
  );
}
