import type { PreviewEntry } from '../api/replies.ts';

type Shown = Pick<PreviewEntry, 'documentId' | 'routing' | 'related'>;

const STATES = { present: '', absent: ' (missing)', unreadable: ' (unreadable)' };

/** Where the document of the entry `id` goes, and which other keys went into it. */
export function Origin({ id, shown: { documentId, routing, related } }: { id: string; shown: Shown }) {
  const facts = [
    documentId !== null && documentId !== id && ['Document id', documentId],
    routing !== null && ['Routing', routing],
    related.length > 0 && [
      'Related keys',
      related
        .map(
          ({ key, from, member, state }) => [from, key, member].filter(Boolean).join(' › ') + STATES[state],
        )
        .join(', '),
    ],
  ].filter((fact) => fact !== false);
  return (
    <>
      {facts.map(([label, text]) => (
        <p key={label} class="muted">
          {label}: <code>{text}</code>
        </p>
      ))}
    </>
  );
}
