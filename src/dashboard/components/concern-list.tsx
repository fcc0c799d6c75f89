import { useState } from 'preact/hooks';
import type { RiverStatus } from '../api/replies.ts';
import { count, sentence } from '../format.ts';
import { editLink, riverLink } from '../location.ts';
import { type Concern, concernsOf } from '../status/concerns.ts';
import { ActionButton } from './action-button.tsx';

const CONCERNS_SHOWN = 6;
const RIVERS_NAMED = 3;

const RiverNames = ({ rivers }: { rivers: RiverStatus[] }) => (
  <div class="names">
    {rivers.slice(0, RIVERS_NAMED).map(({ name }) => (
      <a key={name} href={riverLink(name)}>
        {name}
      </a>
    ))}
    {rivers.length > RIVERS_NAMED && (
      <span class="muted">and {count(rivers.length - RIVERS_NAMED)} more</span>
    )}
  </div>
);

function ConcernItem({ concern, named }: { concern: Concern; named: boolean }) {
  const { tone, cause, fix, rivers, actions, offersEdit } = concern;
  return (
    <li class={`concern ${tone}`}>
      {named && <RiverNames rivers={rivers} />}
      <div class="what">
        <strong>{cause}</strong>
        {fix && <p class="muted">{sentence(fix)}</p>}
      </div>
      <div class="buttons">
        {actions?.map((action) => (
          <ActionButton key={action.label} action={action} />
        ))}
        {offersEdit && rivers[0] && (
          <a class="button" href={editLink(rivers[0].name)}>
            Mend the river
          </a>
        )}
      </div>
    </li>
  );
}

/** `named` says which rivers each concern is about. */
export function ConcernList({ rivers, named = false }: { rivers: RiverStatus[]; named?: boolean }) {
  const [all, setAll] = useState(false);
  const concerns = concernsOf(rivers);
  if (concerns.length === 0) return null;
  return (
    <section class="card" aria-label="Needs attention">
      <ul>
        {(all ? concerns : concerns.slice(0, CONCERNS_SHOWN)).map((concern) => (
          <ConcernItem key={concern.key} concern={concern} named={named} />
        ))}
      </ul>
      {concerns.length > CONCERNS_SHOWN && (
        <div class="card-foot">
          <button type="button" aria-expanded={all} onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show ${count(concerns.length - CONCERNS_SHOWN)} more`}
          </button>
        </div>
      )}
    </section>
  );
}
