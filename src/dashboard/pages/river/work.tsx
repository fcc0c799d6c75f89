import type { RiverStatus } from '../../api/replies.ts';
import { ActionButton } from '../../components/action-button.tsx';
import { Progress } from '../../components/progress.tsx';
import { moment } from '../../format.ts';
import { actions } from '../../status/actions.ts';
import { workOf } from '../../status/work.ts';

/** The history has older ones. */
const END_SHOWN_MS = 3_600_000;

function RebuildEnd({ river: { rebuild, lastRebuild } }: { river: RiverStatus }) {
  if (rebuild || !lastRebuild || Date.now() - lastRebuild.endedAt > END_SHOWN_MS) return null;
  const { kind, outcome, endedAt } = lastRebuild;
  const index = kind === 'reindex' ? 'the new index' : 'the earlier index';
  return (
    <p class={`message ${outcome === 'swapped' ? 'busy' : 'idle'}`} role="status">
      {outcome === 'swapped'
        ? `The ${kind} ended at ${moment(endedAt)}. Search now uses ${index}.`
        : `The ${kind} was cancelled at ${moment(endedAt)}. Search kept its index.`}
    </p>
  );
}

export function Work({ river }: { river: RiverStatus }) {
  const bars = workOf(river).map(({ title, detail, share, rebuildKind }) => (
    <Progress key={title} title={title} detail={detail} share={share}>
      {rebuildKind && <ActionButton action={actions.cancelRebuild(river, rebuildKind)} />}
    </Progress>
  ));
  return (
    <>
      {bars.length > 0 && (
        <section class="card" aria-label="Progress">
          {bars}
        </section>
      )}
      <RebuildEnd river={river} />
    </>
  );
}
