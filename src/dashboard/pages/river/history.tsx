import { useState } from 'preact/hooks';
import { riverPath } from '../../api/client.ts';
import { usePolled } from '../../api/polling.ts';
import type { RiverEvent, RiverStatus } from '../../api/replies.ts';
import { Pill } from '../../components/pill.tsx';
import { count, moment } from '../../format.ts';
import type { Tone } from '../../tone.ts';

const FIRST_SHOWN = 10;

/** None is `bad`: a past problem must not look like a present one. */
const TONES: Record<RiverEvent['kind'], Tone> = {
  problem: 'warn',
  hold: 'warn',
  takeover: 'busy',
  rebuild: 'busy',
  river: 'busy',
  gap: 'idle',
  reconcile: 'idle',
};

function Row({ event, namesIndex }: { event: RiverEvent; namesIndex: boolean }) {
  const { timestamp, node, kind, message, index, cause, firstTimestamp = timestamp } = event;
  const details = [
    event.count && `${count(event.count)} times since ${moment(firstTimestamp)}`,
    cause && `cause: ${cause}`,
    namesIndex && index && `in ${index}`,
  ].filter(Boolean);
  return (
    <tr>
      <td class="muted">{moment(timestamp)}</td>
      <td>
        <Pill tone={TONES[kind] ?? 'idle'} label={kind} />
      </td>
      <td>
        {message}
        {details.length > 0 && <small>{details.join(' · ')}</small>}
      </td>
      <td class="muted">{node}</td>
    </tr>
  );
}

export function History({ river }: { river: RiverStatus }) {
  const [showsAll, setShowsAll] = useState(false);
  // One more than is shown tells whether there are older ones.
  const path = riverPath(river.name, showsAll ? '_history' : `_history?size=${FIRST_SHOWN + 1}`);
  const { data, error } = usePolled<{ events: RiverEvent[] }>(path);
  const events = data?.events ?? [];
  return (
    <section class="card" aria-label="History">
      <div class="card-head">
        <h2>History</h2>
        {events.length > FIRST_SHOWN && (
          <button type="button" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? `Show the latest ${FIRST_SHOWN}` : 'Show all'}
          </button>
        )}
      </div>
      {error && <p class="message bad">The history cannot be read. {error.message}</p>}
      {data && events.length === 0 && <p class="empty">No events yet</p>}
      {events.length > 0 && (
        <table class="history">
          <thead>
            <tr>
              <th>When</th>
              <th>Kind</th>
              <th>Event</th>
              <th>Sidecar</th>
            </tr>
          </thead>
          <tbody>
            {events.slice(0, showsAll ? undefined : FIRST_SHOWN).map((event, at) => (
              <Row key={at} event={event} namesIndex={river.targets.length > 1} />
            ))}
          </tbody>
        </table>
      )}
    </section>
  );
}
